/* Takes a session's text through the model: to continue it, or to score it. */
#include "internal.h"
#include "speculation.h"
#include "text_stream.h"

#include <stdlib.h>
#include <string.h>

enum { DEFAULT_MAX_TOKENS = 128 };

/* One call of triton_riscv_session_generate. */
struct generation {
  triton_riscv_session *session;
  triton_riscv_generation_config config; /* With a definite max_tokens and beams. */
  struct logits_processors processors;
  struct sequence sequence;
  struct speculation speculation;
  triton_riscv_token_callback *callback;
  void *context;
  struct text_stream stream;
  triton_riscv_generation_result result;
};

triton_riscv_generation_config triton_riscv_default_generation_config(void) {
  return (triton_riscv_generation_config){
      .max_tokens = -1, .top_p = 1, .speculate = TRITON_RISCV_MOST_GUESSES};
}

static triton_riscv_llm_status begin(triton_riscv_session *session, triton_riscv_tokens prompt) {
  triton_riscv_llm_status status = triton_riscv_session_check_prompt(session, prompt);
  if (status)
    return status;
  if (session->llm->tables->takes_audio)
    return session_fail(session, TRITON_RISCV_LLM_UNSUPPORTED, "this model takes only audio");
  /* With LongRoPE, a cached key depends on how long its text was. */
  if (session->network.tables->switch_lengths.count)
    triton_riscv_session_reset(session);
  session->is_stopped = false;
  return require_weights(session);
}

/* Makes the prompt the session's text, or with an encoder its source. What the session has computed
 * of it stays, but for the text's last token, which gives the logits. */
static struct sequence take_prompt(triton_riscv_session *session, triton_riscv_tokens prompt) {
  bool has_encoder = session->llm->has_encoder;
  uint32_t *source = has_encoder ? session->text - prompt.count : session->text;
  size_t bytes = prompt.count * sizeof *prompt.ids;
  if (has_encoder) {
    if ((size_t)session->network.source_length != prompt.count ||
        memcmp(source, prompt.ids, bytes) != 0)
      triton_riscv_session_reset(session);
    session->text[0] = session->llm->tables->start_token;
  }
  memcpy(source, prompt.ids, bytes);
  struct span text = {.at = session->text, .count = has_encoder ? 1 : prompt.count};
  keep_shared_start(&session->network, text);
  return (struct sequence){
      .source = {.at = source, .count = prompt.count}, .tokens = text, .prompt_count = text.count};
}

triton_riscv_llm_status triton_riscv_session_score(triton_riscv_session *session,
                                                   triton_riscv_tokens text,
                                                   triton_riscv_score_callback *callback,
                                                   void *context) {
  triton_riscv_llm_status status = begin(session, text);
  if (status)
    return status;
  if (session->llm->has_encoder)
    return session_fail(session, TRITON_RISCV_LLM_UNSUPPORTED,
                        "a model with an encoder gives its prompt no probability");
  take_prompt(session, text);
  triton_riscv_session_reset(session);
  for (size_t i = 1; i < text.count; i++) {
    float *logits;
    status = feed_text(session, i, text.count, &logits);
    if (!logits)
      return status;
    struct log_softmax softmax = log_softmax_of(logits, session->llm->vocabulary);
    double value = logits[session->text[i]] - softmax.most - softmax.log_total;
    if (isnan(value))
      return not_finite(session);
    callback(context, session->text[i], value);
  }
  return TRITON_RISCV_LLM_OK;
}

static triton_riscv_llm_status check_config(triton_riscv_session *session,
                                            const triton_riscv_generation_config *config) {
  const struct {
    bool holds;
    const char *rule;
  } rules[] = {
      {config->max_tokens >= -1, "max_tokens must be -1 or more"},
      {config->temperature >= 0 && isfinite(config->temperature), "temperature must be 0 or more"},
      {config->top_k >= 0 && config->speculate >= 0, "top_k and speculate must be 0 or more"},
      {config->top_p > 0 && config->top_p <= 1, "top_p must be above 0, up to 1"},
      {config->min_p >= 0 && config->min_p <= 1, "min_p must be from 0 to 1"},
      {!config->repetition_penalty ||
           (config->repetition_penalty >= 0.01 && config->repetition_penalty <= 100),
       "repetition_penalty must be from 0.01 to 100"},
      {fabs(config->presence_penalty) <= 2 && fabs(config->frequency_penalty) <= 2,
       "presence_penalty and frequency_penalty must be from -2 to 2"},
      {config->beams >= 0 && config->beams <= TRITON_RISCV_MOST_BEAMS,
       "beams must be from 0 to 64"},
      {config->beams <= 1 || !config->temperature, "beam search does not go with sampling"},
      {config->beams <= 1 || !session->network.tables->switch_lengths.count,
       "beam search does not go with LongRoPE; give --beams 1, or beams in C"},
      {!config->stop_count || session->llm->tables->tokenizer, "a stop string needs a tokeniser"},
  };
  for (size_t i = 0; i < sizeof rules / sizeof *rules; i++)
    if (!rules[i].holds)
      return session_fail(session, TRITON_RISCV_LLM_BAD_ARGUMENT, "%s", rules[i].rule);
  triton_riscv_llm_status status = TRITON_RISCV_LLM_OK;
  for (size_t i = 0; !status && i < config->stop_count; i++)
    status = *config->stop[i]
                 ? triton_riscv_session_check_text(session, config->stop[i], "a stop string")
                 : session_fail(session, TRITON_RISCV_LLM_BAD_ARGUMENT, "a stop string is empty");
  return status;
}

/* Fills in what the caller has left to the model. */
static triton_riscv_llm_status configure(struct generation *generation) {
  triton_riscv_session *session = generation->session;
  const struct triton_riscv_llm_tables *tables = session->llm->tables;
  triton_riscv_generation_config *config = &generation->config;
  if (!config->beams && !config->temperature)
    config->beams = tables->beams.count;
  triton_riscv_llm_status status = check_config(session, config);
  if (status)
    return status;
  size_t prompt_count = generation->sequence.prompt_count;
  const struct stopping_criteria *limits = &tables->stopping;
  if (config->max_tokens < 0 && limits->max_new_tokens) {
    config->max_tokens = limits->max_new_tokens;
  } else if (config->max_tokens < 0 && limits->max_length) {
    config->max_tokens = limits->max_length - (int)prompt_count;
    if (config->max_tokens <= 0)
      return session_fail(session, TRITON_RISCV_LLM_BAD_ARGUMENT,
                          "the prompt has %zu tokens, and the model's max_length is %d; give "
                          "--tokens, or max_tokens in C",
                          prompt_count, limits->max_length);
  } else if (config->max_tokens < 0) {
    config->max_tokens = DEFAULT_MAX_TOKENS;
  }
  generation->sequence.most_new_tokens = config->max_tokens;
  generation->processors = tables->processors;
  if (config->repetition_penalty)
    generation->processors.repetition_penalty = (float)config->repetition_penalty;
  generation->processors.presence_penalty = (float)config->presence_penalty;
  generation->processors.frequency_penalty = (float)config->frequency_penalty;
  const struct tokenizer *tokenizer = tables->tokenizer;
  generation->stream = (struct text_stream){
      .tokenizer = tokenizer,
      .stop = config->stop,
      .stop_count = config->stop_count,
      .drops_first_space = session->llm->has_encoder && tokenizer && tokenizer->drops_first_space};
  return TRITON_RISCV_LLM_OK;
}

/* Reports the token after the text's end. The finish reason stays "stopped" if more may follow. */
static triton_riscv_llm_status accept_token(struct generation *generation) {
  triton_riscv_session *session = generation->session;
  triton_riscv_generation_result *result = &generation->result;
  struct span *text = &generation->sequence.tokens;
  uint32_t token = session->text[text->count++];
  result->new_tokens++;
  /* Half a character is the model's fault only if it chose to end there. Otherwise leave it out. */
  bool is_end = !generation->config.ignore_eos && ends_text(session, *text);
  if (!add_to_stream(&generation->stream, token, is_end))
    return no_memory(session);
  if (is_end || generation->stream.has_met_stop)
    result->finish_reason = TRITON_RISCV_FINISH_END;
  else if (result->new_tokens == (size_t)generation->config.max_tokens)
    result->finish_reason = TRITON_RISCV_FINISH_LENGTH;
  else if (text->count > (size_t)session->llm->context)
    result->finish_reason = TRITON_RISCV_FINISH_CONTEXT;
  size_t bytes;
  const char *written =
      take_text(&generation->stream, result->finish_reason != TRITON_RISCV_FINISH_STOPPED, &bytes);
  generation->callback(generation->context, token, written, bytes);
  return TRITON_RISCV_LLM_OK;
}

static triton_riscv_llm_status add_token(struct generation *generation, struct logits logits) {
  triton_riscv_session *session = generation->session;
  uint32_t *token = &session->text[generation->sequence.tokens.count];
  enum choice choice = choose_token(&session->scores, &generation->config, &generation->processors,
                                    logits, generation->sequence, token);
  if (choice != CHOSEN)
    return choice == LOGITS_NOT_FINITE ? not_finite(session) : model_failed(session);
  triton_riscv_llm_status status = accept_token(generation);
  if (generation->config.speculate)
    note_token(&generation->speculation, with_source(generation->sequence));
  return status;
}

static bool goes_on(const struct generation *generation) {
  return generation->result.finish_reason == TRITON_RISCV_FINISH_STOPPED &&
         !generation->session->is_stopped;
}

/* Feeds the text's last token and some guesses. Adds a token, and one more for each right guess. */
static triton_riscv_llm_status add_by_step(struct generation *generation) {
  triton_riscv_session *session = generation->session;
  struct network *network = &session->network;
  size_t length = generation->sequence.tokens.count;
  int64_t wanted = generation->config.max_tokens - (int64_t)generation->result.new_tokens;
  int64_t most = size_min(size_min(wanted, longest_step(network, length)) - 1,
                          size_min(generation->config.speculate, TRITON_RISCV_MOST_GUESSES));
  int guesses = guess(&generation->speculation, &session->scores, &generation->processors,
                      generation->sequence, session->text + length, (int)most);
  if (!step(network, (struct span){.at = session->text, .count = length + guesses}))
    return model_failed(session);
  generation->result.passes[guesses]++;
  for (int row = 0;; row++) {
    network->cached = length + row;
    triton_riscv_llm_status status = add_token(generation, network_logits(network, row));
    if (status || row == guesses || !goes_on(generation))
      return status;
    bool was_right = session->text[length + row] == network->tokens[length + row];
    judge_guess(&generation->speculation, was_right);
    if (!was_right)
      return status;
  }
}

static triton_riscv_llm_status add_by_refilling(struct generation *generation) {
  size_t length = generation->sequence.tokens.count;
  float *logits;
  generation->session->network.cached = 0;
  triton_riscv_llm_status status = feed_text(generation->session, length, length, &logits);
  if (!logits)
    return status;
  generation->result.passes[0]++;
  return add_token(generation, (struct logits){.values = logits});
}

/* No token is known until the search has ended. */
static triton_riscv_llm_status add_best_beam(struct generation *generation, float *logits) {
  size_t length;
  triton_riscv_llm_status status =
      search_beams(generation->session, &generation->config, &generation->processors,
                   generation->sequence, logits, &length);
  while (!status && goes_on(generation) && generation->sequence.tokens.count < length)
    status = accept_token(generation);
  return status;
}

/* Adds tokens to the text, from the logits that follow the prompt. */
static triton_riscv_llm_status decode(struct generation *generation, struct logits logits) {
  triton_riscv_session *session = generation->session;
  const struct triton_riscv_llm_tables *tables = session->llm->tables;
  if (generation->config.beams > 1)
    return add_best_beam(generation, logits.values);
  start_speculation(&generation->speculation, tables->draft ? &session->draft : NULL,
                    tables->draft_cost);
  triton_riscv_llm_status status = add_token(generation, logits);
  while (!status && goes_on(generation)) {
    bool refills = session->network.cached == (size_t)tables->network->refills_cache_after;
    status = refills ? add_by_refilling(generation) : add_by_step(generation);
  }
  return status;
}

static triton_riscv_llm_status continue_prompt(struct generation *generation) {
  triton_riscv_session *session = generation->session;
  triton_riscv_generation_result *result = &generation->result;
  result->cached_tokens = session->network.cached + session->network.source_length;
  if (!generation->config.max_tokens) {
    result->finish_reason = TRITON_RISCV_FINISH_LENGTH;
    return TRITON_RISCV_LLM_OK;
  }
  double start = triton_riscv_seconds();
  size_t length = generation->sequence.prompt_count;
  if (session->llm->has_encoder && !session->network.source_length &&
      !encode_tokens(&session->network, generation->sequence.source))
    return model_failed(session);
  float *logits;
  triton_riscv_llm_status status = feed_text(session, length, length, &logits);
  double prompted = triton_riscv_seconds();
  if (logits)
    status = decode(generation, (struct logits){.values = logits});
  result->prompt_seconds = prompted - start;
  result->decoding_seconds = triton_riscv_seconds() - prompted;
  return status;
}

triton_riscv_llm_status triton_riscv_session_generate(triton_riscv_session *session,
                                                      triton_riscv_tokens prompt,
                                                      const triton_riscv_generation_config *config,
                                                      triton_riscv_token_callback *callback,
                                                      void *context,
                                                      triton_riscv_generation_result *result) {
  triton_riscv_llm_status status = begin(session, prompt);
  if (status)
    return status;
  struct generation generation = {.session = session,
                                  .config = *config,
                                  .sequence = take_prompt(session, prompt),
                                  .callback = callback,
                                  .context = context,
                                  .result.finish_reason = TRITON_RISCV_FINISH_STOPPED};
  status = configure(&generation);
  if (status)
    return status;
  if (!open_stream(&generation.stream))
    return no_memory(session);
  status = continue_prompt(&generation);
  close_stream(&generation.stream);
  if (result)
    *result = generation.result;
  return status;
}
