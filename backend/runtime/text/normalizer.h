/* What a tokeniser does to text before it splits it. */
#ifndef TRITON_RISCV_NORMALIZER_H
#define TRITON_RISCV_NORMALIZER_H

#include "text.h"

/* How SentencePiece spells a space. */
enum { SPACE_SIGN = 0x2581 };

/* Unicode's normal form C. */
struct normal_form {
  struct span decompositions; /* A character, and up to four that it is made of. */
  struct span classes;        /* A character, and its combining class. */
  struct span compositions;   /* Two characters, and the one that they make. */
};

struct normalizer {
  const struct normal_form *form; /* Or NULL. It does not go with the other two. */
  bool prepends_sign, replaces_spaces;
};

struct list normalize(struct normalizer normalizer, struct span text);

#endif
