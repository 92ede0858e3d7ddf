/* A tokeniser, as Hugging Face's. An export makes the tables. A text goes through:
 * added tokens, the normaliser, added tokens again, the pre-tokenisers, and the model. */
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

/* The pieces of WordPiece or Unigram, sorted by their bytes. Each ends where the next starts. */
struct lexicon {
  struct span tokens, starts;
  const unsigned char *bytes;
};

struct tokenizer {
  /* The first are sought in the text as it came, the others in what is left, once normalised. */
  struct added_tokens raw_added, normalized_added;
  struct span spaces, word_characters;
  struct normalizer normalizer;
  int pre_tokenizer_count;
  const struct pre_tokenizer *pre_tokenizers;
  uint32_t space_sign; /* A character that counts as a space. */

  enum { BPE, WORD_PIECE, UNIGRAM } model;
  struct span byte_tokens;   /* A byte and its token. BPE drops other bytes. */
  struct span whole_words;   /* BPE's tokens that need no merges, sorted by their bytes. */
  struct span letter_tokens; /* A character and its token. BPE starts others as their bytes. */
  struct span merges;        /* Two tokens, the merge's rank and its result. */
  struct lexicon lexicon;
  uint32_t unknown;
  struct span continuing_prefix; /* The bytes before each of WordPiece's pieces but the first. */
  size_t longest_word;           /* For WordPiece, in characters. */
  const double *scores;          /* Unigram's, by token. */
  double unknown_score;

  /* A token's bytes run from its start to the next one's. */
  struct span starts;
  const unsigned char *bytes;
  struct span special_tokens; /* Sorted. They are not written. */
  bool drops_first_space;     /* Of a text that is written from its start. */
  bool bans_special;          /* No text spells a special token. */
  size_t longest_token;
  struct span tokens_before, tokens_after; /* Around a prompt that is no chat. */
};

/* The longest of them that `text` starts with, or NULL. */
const struct added_token *added_token_at(struct added_tokens added, struct span text);

struct list tokenize(const struct tokenizer *tokenizer, struct span text);

/* With the tokens that go around any text. A plain text cannot spell a special token. */
struct list tokenize_input(const struct tokenizer *tokenizer, struct span text, bool is_plain);

void write_token(const struct tokenizer *tokenizer, uint32_t token, struct utf8_writer *writer);

#endif
