#include "text.h"

#include <stdlib.h>
#include <string.h>

void append(struct list *list, uint32_t value) {
  if (list->count == list->room) {
    size_t room = 2 * list->room + 16;
    uint32_t *moved = list->has_failed ? NULL : realloc(list->at, room * sizeof value);
    if (!moved) {
      list->has_failed = true;
      return;
    }
    list->at = moved;
    list->room = room;
  }
  list->at[list->count++] = value;
}

void extend(struct list *list, struct span values) {
  for (size_t i = 0; i < values.count; i++)
    append(list, values.at[i]);
}

void finish_with(struct list *result, struct list helper) {
  result->has_failed |= helper.has_failed;
  free(helper.at);
}

bool starts_with(struct span text, struct span start) {
  return start.count <= text.count && !memcmp(text.at, start.at, start.count * sizeof *start.at);
}

bool has_character(struct span text, uint32_t character) {
  for (size_t i = 0; i < text.count; i++)
    if (text.at[i] == character)
      return true;
  return false;
}

int compare_spans(struct span left, struct span right) {
  for (size_t i = 0; i < left.count && i < right.count; i++)
    if (left.at[i] != right.at[i])
      return left.at[i] < right.at[i] ? -1 : 1;
  return (left.count > right.count) - (left.count < right.count);
}

static int compare_key(const void *key, const void *row) {
  const struct span *wanted = key;
  return compare_spans(*wanted, (struct span){row, wanted->count});
}

const uint32_t *find_row(struct span table, size_t width, struct span key) {
  if (!table.count)
    return NULL;
  return bsearch(&key, table.at, table.count / width, width * sizeof *table.at, compare_key);
}

bool is_member(struct span set, uint32_t character) {
  size_t low = 0, high = set.count;
  while (low < high) {
    size_t middle = (low + high) / 2;
    if (set.at[middle] <= character)
      low = middle + 1;
    else
      high = middle;
  }
  return low % 2;
}

/* Of the character that starts with this byte, or 0 if none does. */
static int utf8_length(unsigned char first) {
  return first < 0x80   ? 1
         : first < 0xc2 ? 0
         : first < 0xe0 ? 2
         : first < 0xf0 ? 3
                        : 4 * (first < 0xf5);
}

/* The second byte rules out long spellings, surrogates and what is past U+10FFFF. */
static bool continues(unsigned char first, int position, unsigned char byte) {
  int low = 0x80, high = 0xbf;
  if (position == 1) {
    low = first == 0xe0 ? 0xa0 : first == 0xf0 ? 0x90 : low;
    high = first == 0xed ? 0x9f : first == 0xf4 ? 0x8f : high;
  }
  return low <= byte && byte <= high;
}

size_t decode_utf8(const char *bytes, size_t count, struct list *text) {
  for (size_t at = 0; at < count;) {
    unsigned char first = bytes[at];
    int length = utf8_length(first), good = 1;
    uint32_t character = length == 1 ? first : first & 0x7f >> length;
    for (; good < length && at + good < count && continues(first, good, bytes[at + good]); good++)
      character = character << 6 | (bytes[at + good] & 0x3f);
    if (good != length)
      return at;
    if (text)
      append(text, character);
    at += length;
  }
  return count;
}

int encode_utf8(uint32_t character, unsigned char bytes[4]) {
  int length = character < 0x80 ? 1 : character < 0x800 ? 2 : character < 0x10000 ? 3 : 4;
  for (int i = length - 1; i; i--, character >>= 6)
    bytes[i] = 0x80 | (character & 0x3f);
  bytes[0] = length == 1 ? character : 0xff00 >> length | character;
  return length;
}

void drop_held_bytes(struct utf8_writer *writer) {
  if (writer->count)
    fputs("\xef\xbf\xbd", writer->out);
  writer->count = 0;
}

void write_byte(struct utf8_writer *writer, unsigned char byte) {
  if (writer->count && !continues(writer->held[0], writer->count, byte))
    drop_held_bytes(writer);
  writer->held[writer->count++] = byte;
  if (!utf8_length(writer->held[0])) {
    drop_held_bytes(writer);
  } else if (writer->count == utf8_length(writer->held[0])) {
    fwrite(writer->held, 1, writer->count, writer->out);
    writer->count = 0;
  }
}
