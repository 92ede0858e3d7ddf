/* The regular expressions that split a text into words. */
#ifndef TRITON_RISCV_REGEX_H
#define TRITON_RISCV_REGEX_H

#include "text.h"

/* A pattern is a program with no loops but those over one set of characters. */
struct regex_step {
  enum { REPEAT, REPEAT_POSSESSIVE, EITHER, SKIP, AHEAD, NOT_AHEAD, MATCH } kind;
  int distance; /* To the other choice, or to what follows the part that looks ahead. */
  struct span set;
  uint32_t least, most; /* UINT32_MAX is no limit. */
};

/* Positions, from `start` to before `end`, at which a step is known to fail. */
struct failures {
  size_t start, end;
};

/* Where a match of the steps from `step` on ends, or -1. `failures` has one for each step. They
 * start as zeros and are kept for the same text, so that no run is read again at each `start`. */
ptrdiff_t regex_match(const struct regex_step *step, struct failures *failures, struct span text,
                      size_t start);

#endif
