/* Unicode text: lists of characters, sets of them, and UTF-8. */
#ifndef TRITON_RISCV_TEXT_H
#define TRITON_RISCV_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/* Code points, or tokens. */
struct span {
  const uint32_t *at;
  size_t count;
};

struct list {
  uint32_t *at;
  size_t count, room;
  bool has_failed; /* Memory ran out, so something is missing. */
};

void append(struct list *list, uint32_t value);
void extend(struct list *list, struct span values);

/* Frees a list that `result` was made from, and passes on its failure. */
void finish_with(struct list *result, struct list helper);

#define TEXT(literal) ((struct span){U"" literal, sizeof(literal) - 1})

static inline struct span span_of(struct list list) {
  return list.at ? (struct span){list.at, list.count} : TEXT("");
}

static inline struct span part_of(struct span span, size_t start, size_t end) {
  return (struct span){span.at + start, end - start};
}

static inline struct span rest_of(struct span span, size_t start) {
  return part_of(span, start, span.count);
}

bool starts_with(struct span text, struct span start);
bool has_character(struct span text, uint32_t character);
/* As strcmp. */
int compare_spans(struct span left, struct span right);

/* In a table of sorted rows, the one that starts with `key`, or NULL. */
const uint32_t *find_row(struct span table, size_t width, struct span key);

/* A set is the sorted code points at which membership changes. */
bool is_member(struct span set, uint32_t character);

/* Appends to `text`, unless that is NULL. Returns how many bytes at the start are UTF-8. */
size_t decode_utf8(const char *bytes, size_t count, struct list *text);

static inline bool is_continuation(unsigned char byte) { return (byte & 0xc0) == 0x80; }

/* Returns the number of bytes. */
int encode_utf8(uint32_t character, unsigned char bytes[4]);

/* A token may end within a character, whose bytes wait here. Bytes that make none become U+FFFD. */
struct utf8_writer {
  FILE *out;
  unsigned char held[4];
  int count;
};

void write_byte(struct utf8_writer *writer, unsigned char byte);
void drop_held_bytes(struct utf8_writer *writer);

#endif
