/* WordPiece: takes the longest piece again and again. If that fails, the whole word is unknown. */
#include "models.h"

/* Appends the longest piece at `start`, and returns its end, or `start` if there is none. */
static size_t take_piece(struct word word, size_t start, struct list *tokens) {
  const struct tokenizer *tokenizer = word.tokenizer;
  struct prefix prefix = empty_prefix(tokenizer);
  for (size_t i = 0; start && i < tokenizer->continuing_prefix.count; i++)
    extend_prefix(tokenizer, &prefix, tokenizer->continuing_prefix.at[i]);
  uint32_t longest = NO_TOKEN;
  size_t end = start;
  for (size_t at = start; at < word.count && extend_prefix(tokenizer, &prefix, word.bytes[at]);
       at++) {
    uint32_t token = token_of(tokenizer, prefix);
    if (token != NO_TOKEN) {
      longest = token;
      end = at + 1;
    }
  }
  append(tokens, longest);
  return end;
}

void tokenize_greedily(struct word word, struct list *tokens) {
  size_t earlier = tokens->count;
  bool is_known = word.text.count <= word.tokenizer->longest_word;
  for (size_t start = 0; is_known && start < word.count;) {
    size_t end = take_piece(word, start, tokens);
    is_known = end > start;
    start = end;
  }
  if (is_known)
    return;
  tokens->count = earlier;
  append(tokens, word.tokenizer->unknown);
}
