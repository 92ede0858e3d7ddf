/* A BPE tokeniser, with the stages of Hugging Face's. An export makes the tables. */
#ifndef TRITON_RISCV_TOKENIZER_H
#define TRITON_RISCV_TOKENIZER_H

#include "text.h"

/* A token that is found in the text before it is cut into words. */
struct added_token {
  uint32_t id;
  struct span text;
  bool is_normalized, takes_spaces_before, takes_spaces_after;
};

/* Cuts each piece of the text again. */
struct cut {
  const struct step *pattern; /* NULL if it leaves the piece whole. */
  /* Which pieces get a space in front: the second and third, only if they have none. */
  enum { NO_PIECE, ANY_PIECE, FIRST_PIECE, EVERY_PIECE } adds_space;
  bool drops_gaps;
};

struct tokenizer {
  int added_count, cut_count;
  const struct added_token *added; /* The longest first. */
  struct span spaces;
  const struct normal_form *normal_form; /* Or NULL. */
  const struct cut *cuts;
  struct span whole_words;   /* Tokens that need no merges, sorted by their bytes. */
  struct span letter_tokens; /* A character and its token. Others start as their bytes. */
  struct span byte_tokens;   /* A byte and its token. Other bytes are dropped. */
  uint32_t space_sign;       /* A character that counts as a space. */
  struct span merges;        /* Two tokens, the merge's rank and its result. */
  /* A token's bytes run from its start to the next one's. Special tokens have none. */
  struct span starts;
  const unsigned char *bytes;
  size_t longest_token;
  struct span tokens_before, tokens_after; /* Around a prompt that is no chat. */
};

struct list tokenize(const struct tokenizer *tokenizer, struct span text);

void write_token(const struct tokenizer *tokenizer, uint32_t token, struct utf8_writer *writer);

#endif
