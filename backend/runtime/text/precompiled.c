/* SentencePiece's normalisation rules, as Hugging Face's library applies them: by graphemes. */
#include "normalizer.h"

#include <string.h>
#include <utf8proc.h>

/* In bytes. The characters of a longer grapheme are looked up one by one. */
enum { LONGEST_GRAPHEME = 5 };

/* The fields of a unit of the trie. */
static size_t offset_of(uint32_t unit) { return (size_t)(unit >> 10) << (unit & 0x200 ? 8 : 0); }
static uint32_t label_of(uint32_t unit) { return unit & 0x800000ff; }
static uint32_t value_of(uint32_t unit) { return unit & 0x7fffffff; }
static bool has_leaf(uint32_t unit) { return unit & 0x100; }

/* The replacement of the shortest rule that these bytes start with, or NULL. */
static const char *find_rule(const struct normalizer_step *step, const unsigned char *bytes,
                             int count) {
  struct span trie = step->trie;
  size_t node = offset_of(trie.at[0]);
  for (int i = 0; i < count && bytes[i]; i++) {
    node ^= bytes[i];
    if (node >= trie.count || label_of(trie.at[node]) != bytes[i])
      return NULL;
    uint32_t unit = trie.at[node];
    node ^= offset_of(unit);
    if (has_leaf(unit) && node < trie.count && value_of(trie.at[node]) < step->replacement_bytes)
      return step->replacements + value_of(trie.at[node]);
  }
  return NULL;
}

static bool replace_whole(const struct normalizer_step *step, struct span text,
                          struct list *result) {
  unsigned char bytes[LONGEST_GRAPHEME + 4];
  int count = 0;
  for (size_t i = 0; i < text.count && count <= LONGEST_GRAPHEME; i++)
    count += encode_utf8(text.at[i], bytes + count);
  const char *replacement = count <= LONGEST_GRAPHEME ? find_rule(step, bytes, count) : NULL;
  if (replacement)
    decode_utf8(replacement, strlen(replacement), result);
  return replacement;
}

struct list apply_precompiled(const struct normalizer_step *step, struct span text) {
  struct list result = {0};
  utf8proc_int32_t state = 0;
  size_t start = 0;
  for (size_t end = 1; end <= text.count; end++) {
    if (end < text.count &&
        !utf8proc_grapheme_break_stateful((int32_t)text.at[end - 1], (int32_t)text.at[end], &state))
      continue;
    if (!replace_whole(step, part_of(text, start, end), &result))
      for (size_t at = start; at < end; at++)
        if (!replace_whole(step, part_of(text, at, at + 1), &result))
          append(&result, text.at[at]);
    start = end;
  }
  return result;
}
