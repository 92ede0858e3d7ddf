#include "tokenizer.h"

#include "models/models.h"

#include <stdlib.h>
#include <string.h>

static void tokenize_word(const struct tokenizer *tokenizer, struct span text,
                          struct list *tokens) {
  static word_tokenizer *const models[] = {
      [BPE] = tokenize_by_merges, [WORD_PIECE] = tokenize_greedily, [UNIGRAM] = tokenize_likeliest};
  unsigned char *bytes = calloc(text.count, 4);
  if (!bytes) {
    tokens->has_failed = true;
    return;
  }
  struct word word = {.tokenizer = tokenizer, .text = text, .bytes = bytes};
  for (size_t i = 0; i < text.count; i++) {
    uint32_t character = text.at[i] == ' ' ? tokenizer->space_sign : text.at[i];
    word.count += encode_utf8(character, bytes + word.count);
  }
  models[tokenizer->model](word, tokens);
  free(bytes);
}

static void pre_tokenize(const struct tokenizer *tokenizer, int index, struct span text,
                         struct list *tokens) {
  if (!text.count)
    return;
  if (index == tokenizer->pre_tokenizer_count) {
    tokenize_word(tokenizer, text, tokens);
    return;
  }
  struct pre_tokenizer pre_tokenizer = tokenizer->pre_tokenizers[index];
  struct list spaced = {0};
  bool has_space = *text.at == ' ' || *text.at == tokenizer->space_sign;
  bool wants_space = pre_tokenizer.adds_space == ANY_PIECE ||
                     (pre_tokenizer.adds_space == FIRST_PIECE && !tokens->count);
  if (wants_space && !has_space) {
    append(&spaced, ' ');
    extend(&spaced, text);
    text = span_of(spaced);
  }
  struct failures failures[pre_tokenizer.step_count + 1];
  memset(failures, 0, sizeof failures);
  size_t gap = 0;
  for (size_t at = 0; pre_tokenizer.pattern && at < text.count;) {
    ptrdiff_t end = regex_match(pre_tokenizer.pattern, failures, text, at);
    if (end < 0) {
      at++;
      continue;
    }
    if (!pre_tokenizer.drops_gaps)
      pre_tokenize(tokenizer, index + 1, part_of(text, gap, at), tokens);
    pre_tokenize(tokenizer, index + 1, part_of(text, at, end), tokens);
    gap = end;
    at = gap > at ? gap : at + 1; /* An empty match splits too. */
  }
  if (!pre_tokenizer.drops_gaps)
    pre_tokenize(tokenizer, index + 1, part_of(text, gap, text.count), tokens);
  finish_with(tokens, spaced);
}

/* The first of these tokens, which all go on at `position`, to have at least this character there.
 */
static size_t first_from(struct added_tokens added, size_t position, uint32_t character) {
  size_t low = 0, high = added.count;
  while (low < high) {
    size_t middle = (low + high) / 2;
    if (added.at[middle].text.at[position] < character)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

const struct added_token *added_token_at(struct added_tokens added, struct span text) {
  const struct added_token *longest = NULL;
  for (size_t i = 0; i < text.count && added.count; i++) {
    size_t first = first_from(added, i, text.at[i]), end = first_from(added, i, text.at[i] + 1);
    if (first < end && added.at[first].text.count == i + 1)
      longest = &added.at[first++];
    added = (struct added_tokens){added.at + first, end - first};
  }
  return longest;
}

static bool touches_word(const struct tokenizer *tokenizer, struct span text, size_t start,
                         size_t end) {
  return (start && is_member(tokenizer->word_characters, text.at[start - 1])) ||
         (end < text.count && is_member(tokenizer->word_characters, text.at[end]));
}

typedef void gap_tokenizer(const struct tokenizer *tokenizer, struct span text,
                           struct list *tokens);

static void find_added(const struct tokenizer *tokenizer, struct added_tokens sought,
                       gap_tokenizer *tokenize_gap, struct span text, struct list *tokens) {
  size_t gap = 0, spaces_end = 0;
  for (size_t at = 0; at < text.count;) {
    const struct added_token *added = added_token_at(sought, rest_of(text, at));
    size_t start = at;
    /* Hugging Face's goes on from here, even among the spaces that this token takes. */
    at += added ? added->text.count : 1;
    if (!added || added->stays_text || is_banned(tokenizer, added->id) ||
        (added->is_whole_word && touches_word(tokenizer, text, start, at)))
      continue;
    if (added->takes_spaces_before) {
      while (start > gap && is_member(tokenizer->spaces, text.at[start - 1]))
        start--;
      start = start < gap ? gap : start;
    }
    spaces_end = spaces_end < at ? at : spaces_end;
    while (spaces_end < text.count && is_member(tokenizer->spaces, text.at[spaces_end]))
      spaces_end++;
    if (gap < start)
      tokenize_gap(tokenizer, part_of(text, gap, start), tokens);
    gap = added->takes_spaces_after ? spaces_end : at;
    if (start < gap)
      append(tokens, added->id);
  }
  if (gap < text.count)
    tokenize_gap(tokenizer, rest_of(text, gap), tokens);
}

static void tokenize_words(const struct tokenizer *tokenizer, struct span text,
                           struct list *tokens) {
  pre_tokenize(tokenizer, 0, text, tokens);
}

static void normalize_and_tokenize(const struct tokenizer *tokenizer, struct span text,
                                   struct list *tokens) {
  struct list normalized = normalize(tokenizer->normalizer, text);
  find_added(tokenizer, tokenizer->normalized_added, tokenize_words, span_of(normalized), tokens);
  finish_with(tokens, normalized);
}

struct list tokenize(const struct tokenizer *tokenizer, struct span text) {
  struct list tokens = {0};
  find_added(tokenizer, tokenizer->raw_added, normalize_and_tokenize, text, &tokens);
  return tokens;
}

struct list tokenize_input(const struct tokenizer *tokenizer, struct span text, bool is_plain) {
  struct tokenizer chosen = *tokenizer;
  chosen.bans_special = is_plain;
  struct list own = tokenize(&chosen, text);
  struct list tokens = {0};
  extend(&tokens, tokenizer->tokens_before);
  extend(&tokens, span_of(own));
  extend(&tokens, tokenizer->tokens_after);
  finish_with(&tokens, own);
  return tokens;
}

void write_token(const struct tokenizer *tokenizer, uint32_t token, struct utf8_writer *writer) {
  if (token + 1 >= tokenizer->starts.count) /* A model may have spare rows. */
    return;
  if (is_special(tokenizer, token))
    return;
  for (uint32_t at = tokenizer->starts.at[token]; at < tokenizer->starts.at[token + 1]; at++)
    write_byte(writer, tokenizer->bytes[at]);
}
