/* Where a model's generation_config.json ends a text, besides at an end token. */
#ifndef TRITON_RISCV_STOPPING_CRITERIA_H
#define TRITON_RISCV_STOPPING_CRITERIA_H

#include "text/text.h"

/* A field that is zero does nothing. */
struct stopping_criteria {
  int max_new_tokens, max_length;  /* The second counts the prompt too. */
  const struct span *stop_strings; /* Each element is a byte of UTF-8. */
  size_t stop_string_count;
  /* A token's bytes run from its start to the next one's. Special tokens are spelled out too. */
  struct span token_starts;
  const unsigned char *token_bytes;
};

/* Whether a stop string ends within the last token. It may begin in the prompt. */
bool completes_stop_string(const struct stopping_criteria *criteria, struct span tokens);

#endif
