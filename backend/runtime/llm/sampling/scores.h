/* Logits after the model's generation settings, of which only the likely ones are computed.
 *
 * A cheap output layer gives an upper bound for each logit. To *settle* a token is to replace its
 * bound with its logit. Once all are settled whose bound reaches some floor, no other token can
 * score that much, so a choice among those above the floor is the whole layer's.
 */
#ifndef TRITON_RISCV_SCORES_H
#define TRITON_RISCV_SCORES_H

#include "logits_processors.h"

/* What a model says of the next token. */
struct logits {
  float *values;
  /* Unless this is NULL, the values are upper bounds. It replaces those of some tokens with their
   * logits, and is false if the model failed. */
  bool (*refine)(void *context, const int64_t *tokens, int count, float *values);
  void *context;
};

struct candidate {
  float weight; /* Its score, until the sampler weighs it. */
  uint32_t token;
};

struct scores {
  int count;
  float *values; /* A score if the token is settled, and otherwise no less. */
  bool *is_settled;
  struct candidate *settled; /* In no order. */
  int settled_count;
  bool has_failed;

  struct logits logits;
  const struct logits_processors *processors;
  struct sequence sequence;
  float *peaks; /* Of each run of values, so that a search passes over most. */
  float *work;
  bool *flags;
  int64_t *tokens;
};

/* False if memory runs out. They must be freed even then. */
bool make_scores(struct scores *scores, int count);
void free_scores(struct scores *scores);

/* Forgets the last token's scores. Returns the highest value, or NaN if it cannot tell. */
float start_scores(struct scores *scores, struct logits logits,
                   const struct logits_processors *processors, struct sequence sequence);

/* Settles each token whose value is not below `floor`. */
void settle_from(struct scores *scores, float floor);
void settle_token(struct scores *scores, uint32_t token);

/* As for torch's argmax, the first of equals is taken, and a NaN is the greatest. */
uint32_t highest(const float *values, int count);

#endif
