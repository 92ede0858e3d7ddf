/* Byte-pair encoding: merges neighbours, in the order in which the pairs were learnt. */
#include "models.h"

#include <stdlib.h>
#include <string.h>

enum { GONE = UINT32_MAX };

/* A word's tokens as a linked list, which starts and ends with one that is GONE. */
struct piece {
  uint32_t token, previous, next;
};

/* The merges to try, as a heap of rank << 32 | piece: the lowest rank and then the leftmost. */
struct queue {
  uint64_t *at;
  size_t count;
};

static void push(struct queue *queue, uint64_t value) {
  size_t at = queue->count++;
  for (; at && queue->at[(at - 1) / 2] > value; at = (at - 1) / 2)
    queue->at[at] = queue->at[(at - 1) / 2];
  queue->at[at] = value;
}

static uint64_t pop(struct queue *queue) {
  uint64_t first = queue->at[0];
  uint64_t last = queue->at[--queue->count];
  size_t at = 0;
  for (size_t child; (child = 2 * at + 1) < queue->count; at = child) {
    child += child + 1 < queue->count && queue->at[child + 1] < queue->at[child];
    if (last <= queue->at[child])
      break;
    queue->at[at] = queue->at[child];
  }
  queue->at[at] = last;
  return first;
}

static const uint32_t *merge_at(struct span merges, const struct piece *pieces, uint32_t at) {
  uint32_t pair[] = {pieces[at].token, pieces[pieces[at].next].token};
  return find_row(merges, 4, (struct span){pair, 2});
}

static void offer(struct queue *queue, struct span merges, const struct piece *pieces,
                  uint32_t at) {
  const uint32_t *merge = merge_at(merges, pieces, at);
  if (merge)
    push(queue, (uint64_t)merge[2] << 32 | at);
}

static struct list smallest_tokens(const struct tokenizer *tokenizer, struct span text) {
  struct list tokens = {0};
  for (size_t i = 0; i < text.count; i++) {
    const uint32_t *row = find_row(tokenizer->letter_tokens, 2, part_of(text, i, i + 1));
    unsigned char bytes[4];
    int count = row ? 0 : encode_utf8(text.at[i], bytes);
    if (row)
      append(&tokens, row[1]);
    for (int at = 0; at < count; at++) {
      uint32_t byte = bytes[at];
      row = find_row(tokenizer->byte_tokens, 2, (struct span){&byte, 1});
      if (row)
        append(&tokens, row[1]);
    }
  }
  return tokens;
}

static void merge_pieces(const struct tokenizer *tokenizer, struct span smallest,
                         struct piece *pieces, struct queue queue, struct list *tokens) {
  struct span merges = tokenizer->merges;
  uint32_t end = smallest.count + 1;
  for (uint32_t at = 1; at < end; at++)
    pieces[at] = (struct piece){.token = smallest.at[at - 1], .previous = at - 1, .next = at + 1};
  pieces[0] = pieces[end] = (struct piece){.token = GONE, .next = 1};
  for (uint32_t at = 1; at < end; at++)
    offer(&queue, merges, pieces, at);

  while (queue.count) {
    uint64_t entry = pop(&queue);
    uint32_t at = entry, next = pieces[at].next;
    const uint32_t *merge = merge_at(merges, pieces, at);
    if (!merge || merge[2] != entry >> 32) /* One of the two has been merged since. */
      continue;
    if (is_banned(tokenizer, merge[3]))
      continue;
    pieces[at].token = merge[3];
    pieces[at].next = pieces[next].next;
    pieces[pieces[next].next].previous = at;
    pieces[next].token = GONE;
    offer(&queue, merges, pieces, pieces[at].previous);
    offer(&queue, merges, pieces, at);
  }
  for (uint32_t at = 1; at != end; at = pieces[at].next)
    append(tokens, pieces[at].token);
}

static void merge_word(const struct tokenizer *tokenizer, struct span text, struct list *tokens) {
  struct list smallest = smallest_tokens(tokenizer, text);
  struct piece *pieces = calloc(smallest.count + 2, sizeof *pieces);
  /* Each piece is offered once, and each merge offers two more. */
  struct queue queue = {calloc(3 * smallest.count + 1, sizeof *queue.at), 0};
  if (pieces && queue.at)
    merge_pieces(tokenizer, span_of(smallest), pieces, queue, tokens);
  else
    tokens->has_failed = true;
  free(queue.at);
  free(pieces);
  finish_with(tokens, smallest);
}

static int compare_word(const void *key, const void *token) {
  const struct word *word = key;
  const uint32_t *start = word->tokenizer->starts.at + *(const uint32_t *)token;
  size_t count = start[1] - start[0], common = count < word->count ? count : word->count;
  int order = memcmp(word->bytes, word->tokenizer->bytes + *start, common);
  return order ? order : (word->count > count) - (word->count < count);
}

void tokenize_by_merges(struct word word, struct list *tokens) {
  struct span whole = word.tokenizer->whole_words;
  const uint32_t *token = bsearch(&word, whole.at, whole.count, sizeof *whole.at, compare_word);
  if (token && !is_banned(word.tokenizer, *token))
    append(tokens, *token);
  else
    merge_word(word.tokenizer, word.text, tokens);
}
