/* What a model's generation_config.json does to its logits. The names are those of that file. */
#ifndef TRITON_RISCV_LOGITS_PROCESSORS_H
#define TRITON_RISCV_LOGITS_PROCESSORS_H

#include "text/text.h"

#include <math.h> /* An export may spell a bias as INFINITY. */

/* The text so far: the prompt's tokens, and then those that were chosen. */
struct sequence {
  struct span
      source; /* The prompt. An encoder's lies just before the text, and is no part of it. */
  struct span tokens;
  size_t prompt_count;
  int most_new_tokens;
};

static inline struct span with_source(struct sequence sequence) {
  size_t before = sequence.tokens.at - sequence.source.at;
  return (struct span){.at = sequence.source.at, .count = before + sequence.tokens.count};
}

/* It is added to the logit of `token` where the text ends in `prefix`. */
struct sequence_bias {
  struct span prefix;
  uint32_t token;
  float bias;
};

/* A field that is zero does nothing. Every token is one of the model's. */
struct logits_processors {
  const struct sequence_bias *sequence_biases; /* A bad word is one of -INFINITY. */
  size_t sequence_bias_count;
  float repetition_penalty, encoder_repetition_penalty;
  float presence_penalty, frequency_penalty; /* These two are OpenAI's. */
  size_t no_repeat_ngram_size, encoder_no_repeat_ngram_size;
  struct span eos_tokens;
  size_t min_length, min_new_tokens;
  struct span forced_bos_tokens, forced_eos_tokens;
  bool remove_invalid_values;
  size_t decay_start; /* After so many new tokens, an end grows likelier by this factor: */
  double decay_factor;
  struct span suppress_tokens, begin_suppress_tokens;
};

/* Changes the logits of the token that follows `sequence`, in Hugging Face's order.
 * `flags` is room to work in, with a false for each token before and after. */
void process_logits(const struct logits_processors *processors, float *logits, bool *flags,
                    int count, struct sequence sequence);

/* Whether a higher logit never gives a lower result. */
static inline bool keeps_upper_bounds(const struct logits_processors *processors) {
  return !processors->remove_invalid_values && !processors->decay_factor;
}

#endif
