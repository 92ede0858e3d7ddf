/* One model's compiled functions and KV cache: the session's own, or its draft model's. */
#ifndef TRITON_RISCV_NETWORK_H
#define TRITON_RISCV_NETWORK_H

#include "model/plan.h"
#include "sampling/scores.h"

/* In the plan's order. The first three take tokens and their positions, and with LongRoPE the whole
 * text's length, or with an encoder that of its result. PREFILL and DECODE give the last token's
 * logits.
 *
 * STEP gives each token's logits, and they are the same bits however many tokens it takes. With a
 * cheap output layer they are upper bounds, and it also gives that layer's inputs. Then REFINE
 * takes one of those and some tokens, and gives their logits. */
enum { PREFILL, DECODE, STEP, REFINE };

struct network_tables {
  int first_function;
  int context, batch;         /* The most tokens in a text, and in one call of PREFILL. */
  int step;                   /* The most in one call of STEP. */
  int hidden;                 /* The inputs of a cheap output layer, or 0. */
  int refills_cache_after;    /* A text that outgrows this length is fed again. 0 means never. */
  struct span switch_lengths; /* With LongRoPE, a longer text than one of these is rotated anew. */
  int encoder; /* The function that takes a source, and caches its keys and values; or 0. */
};

struct network {
  const struct network_tables *tables;
  const struct function *functions;
  triton_riscv_model *model;
  int vocabulary;
  uint32_t *tokens; /* Those in the KV cache. */
  size_t cached;
  int64_t source_length;  /* Of the encoder's last result, or 0. */
  float *logits, *hidden; /* The last step's, as REFINE would overwrite them. */
  int row;                /* The step's token that network_logits last gave. */
};

/* False if memory runs out. It must be freed even then. */
bool make_network(struct network *network, const struct plan *plan,
                  const struct network_tables *tables, int vocabulary);
void free_network(struct network *network);

/* Starts a new text, from that input to the encoder. False if the model failed. */
bool encode(struct network *network, triton_riscv_tensor source);
bool encode_tokens(struct network *network, struct span source);

/* Keeps in the KV cache what the text starts with, but never its last token. */
void keep_shared_start(struct network *network, struct span text);

/* Feeds a batch of the text's tokens that the cache lacks. The whole text has `length` tokens.
 * Gives the logits after the batch, which last until the next call, or NULL if the model failed. */
float *prefill(struct network *network, struct span text, size_t length);

/* How many tokens one step may take, if the first is the last of a text of `length`. */
int longest_step(const struct network *network, size_t length);

/* Feeds all the text's tokens that the cache lacks. False if the model failed. */
bool step(struct network *network, struct span text);

/* What follows the last step's token number `row`. */
struct logits network_logits(struct network *network, int row);

#endif
