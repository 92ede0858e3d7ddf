#include "tokenizer.h"

#include "command.h"

#include <stdlib.h>
#include <string.h>

enum { GONE = UINT32_MAX };

/* A word's tokens as a linked list, which starts and ends with one that is GONE. */
struct piece {
  uint32_t token, previous, next;
};

struct word {
  const struct tokenizer *tokenizer;
  const unsigned char *bytes;
  size_t count;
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
  uint64_t first = queue->at[0], last = queue->at[--queue->count];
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
    for (int at = 0; at < count; at++)
      if ((row = find_row(tokenizer->byte_tokens, 2, (struct span){&(uint32_t){bytes[at]}, 1})))
        append(&tokens, row[1]);
  }
  return tokens;
}

static void merge_word(const struct tokenizer *tokenizer, struct span text, struct list *tokens) {
  struct span merges = tokenizer->merges;
  struct list smallest = smallest_tokens(tokenizer, text);
  uint32_t end = smallest.count + 1;
  struct piece *pieces = allocate(end + 1, sizeof *pieces);
  struct queue queue = {allocate(3 * smallest.count, sizeof *queue.at), 0};
  for (uint32_t at = 1; at < end; at++)
    pieces[at] = (struct piece){smallest.at[at - 1], at - 1, at + 1};
  free(smallest.at);
  pieces[0] = pieces[end] = (struct piece){.token = GONE, .next = 1};
  for (uint32_t at = 1; at < end; at++)
    offer(&queue, merges, pieces, at);

  while (queue.count) {
    uint64_t entry = pop(&queue);
    uint32_t at = entry, next = pieces[at].next;
    const uint32_t *merge = merge_at(merges, pieces, at);
    if (!merge || merge[2] != entry >> 32) /* One of the two has been merged since. */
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
  free(queue.at);
  free(pieces);
}

static int compare_word(const void *key, const void *token) {
  const struct word *word = key;
  const uint32_t *start = word->tokenizer->starts.at + *(const uint32_t *)token;
  size_t count = start[1] - start[0], common = count < word->count ? count : word->count;
  int order = memcmp(word->bytes, word->tokenizer->bytes + *start, common);
  return order ? order : (word->count > count) - (word->count < count);
}

static void tokenize_word(const struct tokenizer *tokenizer, struct span text,
                          struct list *tokens) {
  unsigned char *bytes = allocate(text.count, 4);
  struct word word = {tokenizer, bytes, 0};
  for (size_t i = 0; i < text.count; i++)
    word.count += encode_utf8(text.at[i], bytes + word.count);
  struct span whole = tokenizer->whole_words;
  const uint32_t *token = bsearch(&word, whole.at, whole.count, sizeof *whole.at, compare_word);
  if (token)
    append(tokens, *token);
  else
    merge_word(tokenizer, text, tokens);
  free(bytes);
}

static void cut_into_words(const struct tokenizer *tokenizer, int stage, struct span text,
                           struct list *tokens) {
  if (!text.count)
    return;
  if (stage == tokenizer->cut_count) {
    tokenize_word(tokenizer, text, tokens);
    return;
  }
  struct cut cut = tokenizer->cuts[stage];
  struct list spaced = {0};
  bool has_space = *text.at == ' ' || *text.at == tokenizer->space_sign;
  bool wants_space =
      cut.adds_space == ANY_PIECE || (cut.adds_space == FIRST_PIECE && !tokens->count);
  if (cut.adds_space == EVERY_PIECE || (wants_space && !has_space)) {
    append(&spaced, ' ');
    extend(&spaced, text);
    text = span_of(spaced);
  }
  size_t gap = 0;
  for (size_t at = 0; cut.pattern && at < text.count;) {
    ptrdiff_t end = match(cut.pattern, text, at);
    if (end <= (ptrdiff_t)at) {
      at++;
      continue;
    }
    if (!cut.drops_gaps)
      cut_into_words(tokenizer, stage + 1, part_of(text, gap, at), tokens);
    cut_into_words(tokenizer, stage + 1, part_of(text, at, end), tokens);
    gap = at = end;
  }
  if (!cut.drops_gaps)
    cut_into_words(tokenizer, stage + 1, part_of(text, gap, text.count), tokens);
  free(spaced.at);
}

static const struct added_token *added_at(const struct tokenizer *tokenizer, bool is_normalized,
                                          struct span text, size_t at) {
  for (int i = 0; i < tokenizer->added_count; i++) {
    const struct added_token *added = &tokenizer->added[i];
    if (added->is_normalized == is_normalized && added->text.count <= text.count - at &&
        !memcmp(added->text.at, text.at + at, added->text.count * sizeof *text.at))
      return added;
  }
  return NULL;
}

static void find_added(const struct tokenizer *tokenizer, bool is_normalized, struct span text,
                       struct list *tokens);

static void tokenize_gap(const struct tokenizer *tokenizer, bool is_normalized, struct span text,
                         struct list *tokens) {
  if (is_normalized) {
    cut_into_words(tokenizer, 0, text, tokens);
  } else if (tokenizer->normal_form) {
    struct list normalized = normalize(tokenizer->normal_form, text);
    find_added(tokenizer, true, span_of(normalized), tokens);
    free(normalized.at);
  } else {
    find_added(tokenizer, true, text, tokens);
  }
}

/* Some tokens are sought in the text as it came, the others in what is left, once normalised. */
static void find_added(const struct tokenizer *tokenizer, bool is_normalized, struct span text,
                       struct list *tokens) {
  size_t gap = 0;
  for (size_t at = 0; at < text.count;) {
    const struct added_token *added = added_at(tokenizer, is_normalized, text, at);
    if (!added) {
      at++;
      continue;
    }
    size_t next = at + added->text.count, end = next;
    while (added->takes_spaces_before && at > gap && is_member(tokenizer->spaces, text.at[at - 1]))
      at--;
    while (added->takes_spaces_after && end < text.count &&
           is_member(tokenizer->spaces, text.at[end]))
      end++;
    if (gap < at)
      tokenize_gap(tokenizer, is_normalized, part_of(text, gap, at), tokens);
    append(tokens, added->id);
    gap = end, at = next; /* Hugging Face's also finds a token among the spaces that were taken. */
  }
  tokenize_gap(tokenizer, is_normalized, part_of(text, gap, text.count), tokens);
}

struct list tokenize(const struct tokenizer *tokenizer, struct span text) {
  struct list tokens = {0};
  find_added(tokenizer, false, text, &tokens);
  return tokens;
}

void write_token(const struct tokenizer *tokenizer, uint32_t token, struct utf8_writer *writer) {
  if (token + 1 >= tokenizer->starts.count) /* A model may have spare rows. */
    return;
  for (uint32_t at = tokenizer->starts.at[token]; at < tokenizer->starts.at[token + 1]; at++)
    write_byte(writer, tokenizer->bytes[at]);
}
