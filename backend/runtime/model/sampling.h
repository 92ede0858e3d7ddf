/* From a model's logits to its next token. */
#ifndef TRITON_RISCV_SAMPLING_H
#define TRITON_RISCV_SAMPLING_H

#include "text.h"

struct sampling_settings {
  bool samples; /* Otherwise it takes the likeliest token, as it does at a temperature of 0. */
  double temperature, top_p;
  int top_k; /* 0 keeps every token. */
};

struct sampler {
  struct sampling_settings settings; /* The export's, as the flags have changed them. */
  uint64_t random;
  struct candidate *candidates;
};

/* The text so far: the prompt's tokens, and then those that were chosen. */
struct sequence {
  struct span tokens;
  size_t prompt_count;
  int most_new_tokens;
};

uint32_t choose_token(struct sampler *sampler, const float *logits, int count,
                      struct sequence sequence);

void free_sampler(struct sampler *sampler);

double log_probability(const float *logits, int count, uint32_t token);

#endif
