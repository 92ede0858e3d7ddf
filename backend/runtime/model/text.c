#include "text.h"

#include "command.h"

#include <stdlib.h>

void append(struct list *list, uint32_t value) {
  if (list->count == list->room) {
    list->room = 2 * list->room + 16;
    if (!(list->at = realloc(list->at, list->room * sizeof value)))
      quit(FAILED, "out of memory");
  }
  list->at[list->count++] = value;
}

void extend(struct list *list, struct span values) {
  for (size_t i = 0; i < values.count; i++)
    append(list, values.at[i]);
}

static int compare_key(const void *key, const void *row) {
  const struct span *wanted = key;
  const uint32_t *found = row;
  for (size_t i = 0; i < wanted->count; i++)
    if (wanted->at[i] != found[i])
      return wanted->at[i] < found[i] ? -1 : 1;
  return 0;
}

const uint32_t *find_row(struct span table, size_t width, struct span key) {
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
static int length_of(unsigned char first) {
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

struct list decode_utf8(const char *bytes, size_t count, const char *what) {
  struct list text = {0};
  for (size_t at = 0; at < count;) {
    unsigned char first = bytes[at];
    int length = length_of(first), good = 1;
    uint32_t character = length == 1 ? first : first & 0x7f >> length;
    for (; good < length && at + good < count && continues(first, good, bytes[at + good]); good++)
      character = character << 6 | (bytes[at + good] & 0x3f);
    if (good != length)
      quit(FAILED, "%s is not UTF-8: see the byte 0x%02x at offset %zu", what, first, at);
    append(&text, character);
    at += length;
  }
  return text;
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
  if (!length_of(writer->held[0])) {
    drop_held_bytes(writer);
  } else if (writer->count == length_of(writer->held[0])) {
    fwrite(writer->held, 1, writer->count, writer->out);
    writer->count = 0;
  }
}

ptrdiff_t match(const struct step *step, struct span text, size_t start) {
  ptrdiff_t end;
  size_t count = 0;
  switch (step->kind) {
  case REPEAT:
  case REPEAT_FOR_GOOD:
    while (count < step->most && start + count < text.count &&
           is_member(step->set, text.at[start + count]))
      count++;
    for (; count >= step->least; count--)
      if ((end = match(step + 1, text, start + count)) >= 0 || !count || step->kind != REPEAT)
        return end;
    return -1;
  case EITHER:
    end = match(step + 1, text, start);
    return end >= 0 ? end : match(step + step->distance, text, start);
  case SKIP:
    return match(step + step->distance, text, start);
  case AHEAD:
  case NOT_AHEAD:
    if ((match(step + 1, text, start) >= 0) != (step->kind == AHEAD))
      return -1;
    return match(step + step->distance, text, start);
  case MATCH:
    break;
  }
  return start;
}

static uint32_t class_of(const struct normal_form *form, uint32_t character) {
  const uint32_t *row = find_row(form->classes, 2, (struct span){&character, 1});
  return row ? row[1] : 0;
}

static void append_in_order(const struct normal_form *form, struct list *text, uint32_t character) {
  uint32_t class = class_of(form, character);
  size_t at = text->count;
  append(text, character);
  for (; class && at && class_of(form, text->at[at - 1]) > class; at--)
    text->at[at] = text->at[at - 1];
  text->at[at] = character;
}

/* A character joins the last one of class 0, unless one of its class or above lies between. */
static void compose(const struct normal_form *form, struct list *text) {
  uint32_t *base = NULL, *end = text->at;
  for (size_t i = 0; i < text->count; i++) {
    uint32_t character = text->at[i], class = class_of(form, character);
    const uint32_t *row = NULL;
    if (base && (base == end - 1 || class_of(form, end[-1]) < class))
      row = find_row(form->compositions, 3, (struct span){(uint32_t[]){*base, character}, 2});
    if (row) {
      *base = row[2];
      continue;
    }
    base = class ? base : end;
    *end++ = character;
  }
  text->count = end - text->at;
}

struct list normalize(const struct normal_form *form, struct span text) {
  struct list result = {0};
  for (size_t i = 0; i < text.count; i++) {
    const uint32_t *row = find_row(form->decompositions, 5, part_of(text, i, i + 1));
    if (!row)
      append_in_order(form, &result, text.at[i]);
    for (int part = 1; row && part < 5 && row[part]; part++)
      append_in_order(form, &result, row[part]);
  }
  compose(form, &result);
  return result;
}
