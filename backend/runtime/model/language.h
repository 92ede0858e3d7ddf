/* What the program `generate` knows of its model, and the parts of that program. */
#ifndef TRITON_RISCV_LANGUAGE_H
#define TRITON_RISCV_LANGUAGE_H

#include "chat.h"
#include "sampling.h"
#include "stopping_criteria.h"
#include "tokenizer.h"

/* The plan's functions. Both take tokens and their positions, and give the last one's logits.
 * With LongRoPE they also take the whole text's length. */
enum { PREFILL, DECODE };

struct language_model {
  const char *name;
  int vocabulary, context, batch;
  int refills_cache_after; /* A text that outgrows this length is fed again. 0 means never. */
  struct span end_tokens;
  struct sampling_settings sampling;
  struct stopping_criteria stopping;
  const struct tokenizer *tokenizer; /* Or NULL, for the reason below. */
  const char *why_no_tokenizer;
  const struct chat *chat; /* Or NULL, for the reason below. */
  const char *why_no_chat;
};

extern const struct language_model this_model;

/* One of the first three is given. */
struct prompt {
  const char *text, *file, *ids, *system;
  bool is_chat, sanitizes;
};

struct list prompt_tokens(struct prompt prompt);

#endif
