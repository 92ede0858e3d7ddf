/* Unigram: the pieces whose scores have the highest sum, by Viterbi's algorithm. */
#include "models.h"

#include <stdlib.h>

/* The best way to a place in the word. */
struct path {
  double score;
  size_t start; /* Of its last piece. */
  size_t next;  /* Once the whole path is known, where the piece that starts here ends. */
  uint32_t token;
  bool exists;
};

static void offer(struct path *paths, size_t start, size_t end, uint32_t token, double score) {
  score += paths[start].score;
  if (!paths[end].exists || score > paths[end].score)
    paths[end] = (struct path){.score = score, .start = start, .token = token, .exists = true};
}

static size_t end_of_character(struct word word, size_t start) {
  size_t end = start + 1;
  while (end < word.count && is_continuation(word.bytes[end]))
    end++;
  return end;
}

static void offer_pieces(struct word word, struct path *paths, size_t start) {
  const struct tokenizer *tokenizer = word.tokenizer;
  size_t after_one = end_of_character(word, start);
  bool is_known = false;
  struct prefix prefix = empty_prefix(tokenizer);
  for (size_t at = start; at < word.count && extend_prefix(tokenizer, &prefix, word.bytes[at]);
       at++) {
    uint32_t token = token_of(tokenizer, prefix);
    if (token == NO_TOKEN)
      continue;
    offer(paths, start, at + 1, token, tokenizer->scores[token]);
    is_known |= at + 1 == after_one;
  }
  if (!is_known)
    offer(paths, start, after_one, tokenizer->unknown, tokenizer->unknown_score);
}

/* A run of unknown characters is one token, unless each of its bytes has a token. */
static void append_unknown(struct word word, size_t start, size_t end, struct list *tokens) {
  const struct tokenizer *tokenizer = word.tokenizer;
  struct prefix prefix = empty_prefix(tokenizer);
  size_t earlier = tokens->count;
  bool has_bytes = true;
  for (size_t at = start; at < end; at++) {
    uint32_t byte = word.bytes[at];
    extend_prefix(tokenizer, &prefix, byte);
    const uint32_t *row = find_row(tokenizer->byte_tokens, 2, (struct span){&byte, 1});
    has_bytes = has_bytes && row;
    if (has_bytes)
      append(tokens, row[1]);
  }
  uint32_t whole = token_of(tokenizer, prefix);
  if (has_bytes && whole == NO_TOKEN)
    return;
  tokens->count = earlier;
  append(tokens, whole == NO_TOKEN ? tokenizer->unknown : whole);
}

void tokenize_likeliest(struct word word, struct list *tokens) {
  struct path *paths = calloc(word.count + 1, sizeof *paths);
  if (!paths) {
    tokens->has_failed = true;
    return;
  }
  for (size_t start = 0; start < word.count; start = end_of_character(word, start))
    offer_pieces(word, paths, start);
  for (size_t end = word.count; end; end = paths[end].start)
    paths[paths[end].start].next = end;
  uint32_t unknown = word.tokenizer->unknown;
  for (size_t start = 0; start < word.count;) {
    size_t end = paths[start].next;
    if (paths[end].token == unknown) {
      while (end < word.count && paths[paths[end].next].token == unknown)
        end = paths[end].next;
      append_unknown(word, start, end, tokens);
    } else {
      append(tokens, paths[end].token);
    }
    start = end;
  }
  free(paths);
}
