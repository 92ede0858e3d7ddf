/* A BPE tokeniser, as Hugging Face's. An export makes the tables. A text goes through:
 * added tokens, the normaliser, added tokens again, the pre-tokenisers, and the merges. */
#ifndef TRITON_RISCV_TOKENIZER_H
#define TRITON_RISCV_TOKENIZER_H

#include "normalizer.h"
#include "regex.h"

/* A token that is found in the text before it is split into words. */
struct added_token {
  uint32_t id;
  struct span text;
  bool takes_spaces_before, takes_spaces_after, is_whole_word;
  bool stays_text; /* A special token, with split_special_tokens. It still hides shorter ones. */
};

/* Sorted by their texts, which all differ. */
struct added_tokens {
  const struct added_token *at;
  size_t count;
};

/* Splits each piece of the text into smaller ones. The last one's pieces are the words. */
struct pre_tokenizer {
  const struct regex_step *pattern; /* NULL if it leaves the piece whole. */
  int step_count;
  /* Which pieces get a space in front, if they have none. */
  enum { NO_PIECE, ANY_PIECE, FIRST_PIECE } adds_space;
  bool drops_gaps;
};

struct tokenizer {
  /* The first are sought in the text as it came, the others in what is left, once normalised. */
  struct added_tokens raw_added, normalized_added;
  struct span spaces, word_characters;
  struct normalizer normalizer;
  int pre_tokenizer_count;
  const struct pre_tokenizer *pre_tokenizers;
  struct span whole_words;   /* Tokens that need no merges, sorted by their bytes. */
  struct span letter_tokens; /* A character and its token. Others start as their bytes. */
  struct span byte_tokens;   /* A byte and its token. Other bytes are dropped. */
  uint32_t space_sign;       /* A character that counts as a space. */
  struct span merges;        /* Two tokens, the merge's rank and its result. */
  /* A token's bytes run from its start to the next one's. */
  struct span starts;
  const unsigned char *bytes;
  struct span special_tokens; /* Sorted. They are not written. */
  size_t longest_token;
  struct span tokens_before, tokens_after; /* Around a prompt that is no chat. */
};

/* The longest of them that `text` starts with, or NULL. */
const struct added_token *added_token_at(struct added_tokens added, struct span text);

struct list tokenize(const struct tokenizer *tokenizer, struct span text);

void write_token(const struct tokenizer *tokenizer, uint32_t token, struct utf8_writer *writer);

#endif
