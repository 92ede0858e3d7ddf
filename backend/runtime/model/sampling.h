/* From a model's logits to its next token. */
#ifndef TRITON_RISCV_SAMPLING_H
#define TRITON_RISCV_SAMPLING_H

#include "logits_processors.h"

struct sampling_settings {
  bool samples; /* Otherwise it takes the likeliest token, as it does at a temperature of 0. */
  double temperature, top_p;
  int top_k; /* 0 keeps every token. */
  struct logits_processors processors;
};

struct sampler {
  struct sampling_settings settings; /* The export's, as the flags have changed them. */
  uint64_t random;
  float *processed_logits;
  struct candidate *candidates;
};

uint32_t choose_token(struct sampler *sampler, const float *logits, int count,
                      struct sequence sequence);

void free_sampler(struct sampler *sampler);

double log_probability(const float *logits, int count, uint32_t token);

#endif
