#include "logits_processors.h"

#include <float.h>
#include <string.h>

static bool ends_with(struct span tokens, struct span end) {
  if (!end.count)
    return true;
  return end.count <= tokens.count &&
         !memcmp(tokens.at + tokens.count - end.count, end.at, end.count * sizeof *end.at);
}

static void add_biases(const struct logits_processors *processors, float *logits,
                       struct span tokens) {
  for (size_t i = 0; i < processors->sequence_bias_count; i++) {
    struct sequence_bias each = processors->sequence_biases[i];
    if (ends_with(tokens, each.prefix))
      logits[each.token] += each.bias;
  }
}

/* A token is penalised once, however often it occurs. */
static void penalize(float *logits, bool *is_done, struct span tokens, float penalty) {
  for (size_t i = 0; i < tokens.count; i++) {
    uint32_t token = tokens.at[i];
    if (!is_done[token])
      logits[token] = logits[token] < 0 ? logits[token] * penalty : logits[token] / penalty;
    is_done[token] = true;
  }
  for (size_t i = 0; i < tokens.count; i++)
    is_done[tokens.at[i]] = false;
}

static void subtract_penalties(const struct logits_processors *processors, float *logits,
                               bool *is_done, struct span tokens) {
  for (size_t i = 0; i < tokens.count; i++) {
    uint32_t token = tokens.at[i];
    logits[token] -=
        processors->frequency_penalty + (is_done[token] ? 0 : processors->presence_penalty);
    is_done[token] = true;
  }
  for (size_t i = 0; i < tokens.count; i++)
    is_done[tokens.at[i]] = false;
}

/* Bans each token that would make `tokens` end in an n-gram of `source`. */
static void ban_ngrams(float *logits, struct span tokens, struct span source, size_t size) {
  for (size_t end = size; end <= source.count; end++)
    if (ends_with(tokens, part_of(source, end - size, end - 1)))
      logits[source.at[end - 1]] = -INFINITY;
}

static void ban(float *logits, struct span tokens) {
  for (size_t i = 0; i < tokens.count; i++)
    logits[tokens.at[i]] = -INFINITY;
}

static void force(float *logits, int count, struct span tokens) {
  if (!tokens.count)
    return;
  for (int token = 0; token < count; token++)
    logits[token] = -INFINITY;
  for (size_t i = 0; i < tokens.count; i++)
    logits[tokens.at[i]] = 0;
}

static void make_finite(float *logits, int count) {
  for (int token = 0; token < count; token++)
    logits[token] = isnan(logits[token]) ? 0 : fmaxf(-FLT_MAX, fminf(logits[token], FLT_MAX));
}

static void favour(float *logits, struct span tokens, float growth) {
  for (size_t i = 0; i < tokens.count; i++) {
    float *logit = &logits[tokens.at[i]];
    if (isfinite(*logit))
      *logit += fabsf(*logit) * growth;
  }
}

void process_logits(const struct logits_processors *processors, float *logits, bool *flags,
                    int count, struct sequence sequence) {
  struct span tokens = sequence.tokens;
  struct span prompt = part_of(tokens, 0, sequence.prompt_count);
  size_t new_count = tokens.count - prompt.count;

  add_biases(processors, logits, tokens);
  if (processors->encoder_repetition_penalty)
    penalize(logits, flags, sequence.source, 1 / processors->encoder_repetition_penalty);
  if (processors->repetition_penalty)
    penalize(logits, flags, tokens, processors->repetition_penalty);
  if (processors->presence_penalty || processors->frequency_penalty)
    subtract_penalties(processors, logits, flags, rest_of(tokens, prompt.count));
  if (processors->no_repeat_ngram_size)
    ban_ngrams(logits, tokens, tokens, processors->no_repeat_ngram_size);
  if (processors->encoder_no_repeat_ngram_size)
    ban_ngrams(logits, tokens, sequence.source, processors->encoder_no_repeat_ngram_size);
  if (tokens.count < processors->min_length || new_count < processors->min_new_tokens)
    ban(logits, processors->eos_tokens);
  if (tokens.count == 1)
    force(logits, count, processors->forced_bos_tokens);
  if (new_count + 1 == (size_t)sequence.most_new_tokens)
    force(logits, count, processors->forced_eos_tokens);
  if (processors->remove_invalid_values)
    make_finite(logits, count);
  if (processors->decay_factor && new_count > processors->decay_start) {
    double steps = (double)(new_count - processors->decay_start);
    favour(logits, processors->eos_tokens, (float)(pow(processors->decay_factor, steps) - 1));
  }
  ban(logits, processors->suppress_tokens);
  bool forced_first = prompt.count == 1 && processors->forced_bos_tokens.count;
  if (new_count == (forced_first ? 1 : 0))
    ban(logits, processors->begin_suppress_tokens);
}
