/* What Hugging Face calls a tokeniser's model: from one word to its tokens. */
#ifndef TRITON_RISCV_TOKENIZER_MODELS_H
#define TRITON_RISCV_TOKENIZER_MODELS_H

#include "text/tokenizer.h"

struct word {
  const struct tokenizer *tokenizer;
  struct span text;
  const unsigned char *bytes; /* The text in UTF-8, with the tokeniser's sign for a space. */
  size_t count;
};

typedef void word_tokenizer(struct word word, struct list *tokens);
word_tokenizer tokenize_by_merges, tokenize_greedily, tokenize_likeliest;

static inline bool is_special(const struct tokenizer *tokenizer, uint32_t token) {
  return find_row(tokenizer->special_tokens, 1, (struct span){.at = &token, .count = 1});
}

static inline bool is_banned(const struct tokenizer *tokenizer, uint32_t token) {
  return tokenizer->bans_special && is_special(tokenizer, token);
}

static const uint32_t NO_TOKEN = UINT32_MAX;

/* The lexicon's pieces from `first` to before `end`, which share their first `length` bytes. */
struct prefix {
  size_t first, end, length;
};

static inline struct prefix empty_prefix(const struct tokenizer *tokenizer) {
  return (struct prefix){.end = tokenizer->lexicon.tokens.count};
}

/* False if no piece goes on with that byte. */
bool extend_prefix(const struct tokenizer *tokenizer, struct prefix *prefix, unsigned char byte);

/* The token of the piece that is the prefix itself, or NO_TOKEN. */
uint32_t token_of(const struct tokenizer *tokenizer, struct prefix prefix);

#endif
