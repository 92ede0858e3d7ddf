/* Finds the pieces that a text starts with. Sorted pieces serve as a trie. */
#include "models.h"

static size_t length_of(const struct lexicon *lexicon, size_t piece) {
  return lexicon->starts.at[piece + 1] - lexicon->starts.at[piece];
}

/* The first of the prefix's pieces that goes on with at least this byte. */
static size_t first_from(const struct lexicon *lexicon, struct prefix prefix, int byte) {
  while (prefix.first < prefix.end) {
    size_t middle = (prefix.first + prefix.end) / 2;
    if (length_of(lexicon, middle) == prefix.length ||
        lexicon->bytes[lexicon->starts.at[middle] + prefix.length] < byte)
      prefix.first = middle + 1;
    else
      prefix.end = middle;
  }
  return prefix.first;
}

bool extend_prefix(const struct tokenizer *tokenizer, struct prefix *prefix, unsigned char byte) {
  prefix->first = first_from(&tokenizer->lexicon, *prefix, byte);
  prefix->end = first_from(&tokenizer->lexicon, *prefix, byte + 1);
  prefix->length++;
  return prefix->first < prefix->end;
}

uint32_t token_of(const struct tokenizer *tokenizer, struct prefix prefix) {
  const struct lexicon *lexicon = &tokenizer->lexicon;
  if (prefix.first == prefix.end || length_of(lexicon, prefix.first) != prefix.length)
    return NO_TOKEN;
  uint32_t token = lexicon->tokens.at[prefix.first];
  return is_banned(tokenizer, token) ? NO_TOKEN : token;
}
