/* The regular expressions that cut a text into words. */
#ifndef TRITON_RISCV_PATTERN_H
#define TRITON_RISCV_PATTERN_H

#include "text.h"

/* A pattern is a program with no loops but those over one set of characters. */
struct step {
  enum { REPEAT, REPEAT_FOR_GOOD, EITHER, SKIP, AHEAD, NOT_AHEAD, MATCH } kind;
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
ptrdiff_t match(const struct step *step, struct failures *failures, struct span text, size_t start);

#endif
