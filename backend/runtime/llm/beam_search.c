/* Beam search, as transformers'. There is one KV cache, so each beam in turn feeds again the tokens
 * in which it differs from the one before. */
#include "internal.h"

#include <stdlib.h>
#include <string.h>

struct beam {
  float score; /* The sum of its log-probabilities. */
  uint32_t *tokens;
  size_t count;
};

struct continuation {
  float score;
  int beam;
  uint32_t token;
};

struct search {
  triton_riscv_session *session;
  const triton_riscv_generation_config *config;
  const struct logits_processors *processors;
  struct sequence sequence; /* Its tokens are the session's text, as long as each beam. */
  size_t longest;
  struct beam running[TRITON_RISCV_MOST_BEAMS], spare[TRITON_RISCV_MOST_BEAMS];
  int running_count;
  struct continuation *best; /* Enough that the beams go on, however many of these end. */
  int best_count, best_room;
  float ended[TRITON_RISCV_MOST_BEAMS + 1]; /* Their scores with the length penalty, descending. */
  int ended_count;
  struct beam winner;
};

static void offer(struct search *search, struct continuation offered) {
  int at = search->best_count;
  for (; at && search->best[at - 1].score < offered.score; at--)
    search->best[at] = search->best[at - 1];
  search->best[at] = offered;
  search->best_count += search->best_count < search->best_room;
}

/* The beam's tokens are the session's text. */
static bool offer_continuations(struct search *search, int beam, float *logits) {
  struct scores *scores = &search->session->scores;
  struct log_softmax softmax = log_softmax_of(logits, scores->count);
  if (isnan(softmax.log_total))
    return false;
  for (int token = 0; token < scores->count; token++)
    scores->work[token] = logits[token] - softmax.most - (float)softmax.log_total;
  process_logits(search->processors, scores->work, scores->flags, scores->count, search->sequence);
  for (int token = 0; token < scores->count; token++) {
    float score = search->running[beam].score + scores->work[token];
    bool is_full = search->best_count == search->best_room;
    if (score > (is_full ? search->best[search->best_count - 1].score : -INFINITY))
      offer(search, (struct continuation){.score = score, .beam = beam, .token = token});
  }
  return true;
}

static float with_length_penalty(const struct search *search, float score, size_t length) {
  double penalty = search->session->llm->tables->beams.length_penalty;
  return score / (float)pow((double)(length - search->sequence.prompt_count), penalty);
}

static void note_end(struct search *search, struct beam beam) {
  float score = with_length_penalty(search, beam.score, beam.count);
  int at = search->ended_count;
  for (; at && search->ended[at - 1] < score; at--)
    search->ended[at] = search->ended[at - 1];
  search->ended[at] = score;
  search->ended_count += search->ended_count < search->config->beams;
  if (at)
    return;
  memcpy(search->winner.tokens, beam.tokens, beam.count * sizeof *beam.tokens);
  search->winner.count = beam.count;
}

/* The best continuations become the running beams, in the order of their scores. */
static void advance(struct search *search) {
  int beams = search->config->beams;
  size_t length = ++search->sequence.tokens.count;
  int kept = 0;
  for (int i = 0; i < search->best_count && kept < beams; i++) {
    struct continuation each = search->best[i];
    struct beam *beam = &search->spare[kept];
    memcpy(beam->tokens, search->running[each.beam].tokens, (length - 1) * sizeof *beam->tokens);
    beam->tokens[length - 1] = each.token;
    beam->count = length;
    beam->score = each.score;
    struct span text = {.at = beam->tokens, .count = length};
    bool has_ended = length == search->longest ||
                     (!search->config->ignore_eos && ends_text(search->session, text));
    if (!has_ended)
      kept++;
    else if (i < beams)
      note_end(search, *beam);
  }
  for (int i = 0; i < beams; i++) {
    struct beam old = search->running[i];
    search->running[i] = search->spare[i];
    search->spare[i] = old;
  }
  search->running_count = kept;
  search->best_count = 0;
}

static bool may_improve(const struct search *search) {
  struct beam_settings settings = search->session->llm->tables->beams;
  if (!search->running_count)
    return false;
  if (search->ended_count < search->config->beams)
    return true;
  bool gains_by_length = settings.early_stopping == WHEN_SURE && settings.length_penalty > 0;
  size_t length = gains_by_length ? search->longest : search->sequence.tokens.count;
  return settings.early_stopping != WHEN_ALL_HAVE_ENDED &&
         with_length_penalty(search, search->running[0].score, length) >
             search->ended[search->ended_count - 1];
}

static int compare_beams(const void *left, const void *right) {
  const struct beam *first = left;
  const struct beam *second = right;
  return compare_spans((struct span){.at = first->tokens, .count = first->count},
                       (struct span){.at = second->tokens, .count = second->count});
}

static triton_riscv_llm_status run(struct search *search, float *logits) {
  triton_riscv_session *session = search->session;
  if (!offer_continuations(search, 0, logits))
    return not_finite(session);
  for (advance(search); may_improve(search); advance(search)) {
    /* Neighbours then share the most. */
    qsort(search->running, search->running_count, sizeof *search->running, compare_beams);
    for (int beam = 0; beam < search->running_count; beam++) {
      size_t length = search->sequence.tokens.count;
      memcpy(session->text, search->running[beam].tokens, length * sizeof *session->text);
      keep_shared_start(&session->network, search->sequence.tokens);
      triton_riscv_llm_status status = feed_text(session, length, length, &logits);
      if (!logits)
        return status;
      if (!offer_continuations(search, beam, logits))
        return not_finite(session);
    }
  }
  return search->ended_count ? TRITON_RISCV_LLM_OK
                             : session_fail(session, TRITON_RISCV_LLM_MODEL_FAILED,
                                            "the model's settings have banned every token");
}

triton_riscv_llm_status search_beams(triton_riscv_session *session,
                                     const triton_riscv_generation_config *config,
                                     const struct logits_processors *processors,
                                     struct sequence sequence, float *logits, size_t *length) {
  size_t beams = config->beams;
  size_t longest =
      size_min((int64_t)sequence.prompt_count + config->max_tokens, session->llm->context + 1);
  int room = config->beams * (int)size_max(2, 1 + (int64_t)session->llm->tables->end_tokens.count);
  uint32_t *tokens = calloc((2 * beams + 1) * longest, sizeof *tokens);
  struct search search = {.session = session,
                          .config = config,
                          .processors = processors,
                          .sequence = sequence,
                          .longest = longest,
                          .best = calloc(room + 1, sizeof *search.best),
                          .best_room = room,
                          .winner.tokens = tokens};
  triton_riscv_llm_status status = tokens && search.best ? TRITON_RISCV_LLM_OK : no_memory(session);
  if (tokens && search.best) {
    for (size_t i = 0; i < beams; i++) {
      search.running[i].tokens = tokens + (2 * i + 1) * longest;
      search.spare[i].tokens = tokens + (2 * i + 2) * longest;
    }
    memcpy(search.running[0].tokens, session->text, sequence.prompt_count * sizeof *tokens);
    status = run(&search, logits);
    memcpy(session->text, tokens, search.winner.count * sizeof *tokens);
  }
  *length = search.winner.count;
  free(search.best);
  free(tokens);
  return status;
}
