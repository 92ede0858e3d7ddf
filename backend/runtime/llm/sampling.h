/* From a model's logits to its next token. */
#ifndef TRITON_RISCV_SAMPLING_H
#define TRITON_RISCV_SAMPLING_H

#include "logits_processors.h"
#include "session.h"

struct sampler {
  triton_riscv_generation_config config; /* Its seed moves on with each draw. */
  int count;                             /* Of the logits. */
  float *logits;
  bool *flags;
  struct candidate *candidates;
};

/* False if memory runs out. It must be freed even then. */
bool make_sampler(struct sampler *sampler, int count);
void free_sampler(struct sampler *sampler);

/* False if the model's logits are not finite. */
bool choose_token(struct sampler *sampler, const struct logits_processors *processors,
                  const float *logits, struct sequence sequence, uint32_t *token);

/* NaN if the logits are not finite. */
double log_probability(const float *logits, int count, uint32_t token);

#endif
