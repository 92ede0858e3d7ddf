#include "tokenizer.h"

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
    for (int at = 0; at < count; at++) {
      uint32_t byte = bytes[at];
      row = find_row(tokenizer->byte_tokens, 2, (struct span){&byte, 1});
      if (row)
        append(&tokens, row[1]);
    }
  }
  return tokens;
}

static void merge_pieces(struct span merges, struct span smallest, struct piece *pieces,
                         struct queue queue, struct list *tokens) {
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
    merge_pieces(tokenizer->merges, span_of(smallest), pieces, queue, tokens);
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

static void tokenize_word(const struct tokenizer *tokenizer, struct span text,
                          struct list *tokens) {
  unsigned char *bytes = calloc(text.count, 4);
  if (!bytes) {
    tokens->has_failed = true;
    return;
  }
  struct word word = {.tokenizer = tokenizer, .bytes = bytes};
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
    if (!added || added->stays_text ||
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

void write_token(const struct tokenizer *tokenizer, uint32_t token, struct utf8_writer *writer) {
  if (token + 1 >= tokenizer->starts.count) /* A model may have spare rows. */
    return;
  if (find_row(tokenizer->special_tokens, 1, (struct span){&token, 1}))
    return;
  for (uint32_t at = tokenizer->starts.at[token]; at < tokenizer->starts.at[token + 1]; at++)
    write_byte(writer, tokenizer->bytes[at]);
}
