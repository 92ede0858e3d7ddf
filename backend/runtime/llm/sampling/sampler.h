/* From a model's logits to its next token. */
#ifndef TRITON_RISCV_SAMPLER_H
#define TRITON_RISCV_SAMPLER_H

#include "llm/session.h"
#include "scores.h"

enum choice { CHOSEN, LOGITS_NOT_FINITE, REFINING_FAILED };

/* Takes `scores` as room to work in. The configuration's seed moves on with each draw. */
enum choice choose_token(struct scores *scores, triton_riscv_generation_config *config,
                         const struct logits_processors *processors, struct logits logits,
                         struct sequence sequence, uint32_t *token);

/* A token's log-probability is its logit less both of these. */
struct log_softmax {
  float most;
  double log_total; /* NaN if the logits give no distribution. */
};

struct log_softmax log_softmax_of(const float *logits, int count);

#endif
