/* What a tokeniser does to text before it splits it: some steps, one after another. */
#ifndef TRITON_RISCV_NORMALIZER_H
#define TRITON_RISCV_NORMALIZER_H

#include "regex.h"

struct normalizer_step {
  enum {
    MAP,         /* Changes each character by itself: `dropped`, `padded`, `mapped` and `text`. */
    ORDER_MARKS, /* By their `classes`, as every normal form does. */
    COMPOSE,     /* As the normal forms C and KC do: `classes` and `compositions`. */
    REPLACE,     /* Puts `text` in the place of each match of `pattern`. */
    PREPEND,     /* Puts `text` before a text that is not empty. */
    STRIP_START, /* Takes the `dropped` characters from that end. */
    STRIP_END,
    PRECOMPILED, /* SentencePiece's own rules: `trie` and `replacements`. */
  } kind;
  struct span dropped, padded; /* Sets. A padded character gets a space on each side. */
  struct span mapped;          /* A character, and where its result starts and ends in `text`. */
  struct span text;
  struct span classes;      /* A character, and its combining class. */
  struct span compositions; /* Two characters, and the one that they make. */
  const struct regex_step *pattern;
  int step_count;
  struct span trie;         /* A double array, whose leaves are places in `replacements`. */
  const char *replacements; /* UTF-8, each with a zero at its end. */
  size_t replacement_bytes;
};

struct normalizer {
  const struct normalizer_step *steps;
  int count;
};

struct list normalize(struct normalizer normalizer, struct span text);

/* The step PRECOMPILED. */
struct list apply_precompiled(const struct normalizer_step *step, struct span text);

#endif
