/* Unicode text: UTF-8, sets of characters, patterns and normal form C, from an export's tables. */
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
};

void append(struct list *list, uint32_t value);
void extend(struct list *list, struct span values);

static inline struct span span_of(struct list list) { return (struct span){list.at, list.count}; }

static inline struct span part_of(struct span span, size_t start, size_t end) {
  return (struct span){span.at + start, end - start};
}

/* In a table of sorted rows, the one that starts with `key`, or NULL. */
const uint32_t *find_row(struct span table, size_t width, struct span key);

/* A set is the sorted code points at which membership changes. */
bool is_member(struct span set, uint32_t character);

/* Ends the program if the bytes, which are the `what`, are not UTF-8. */
struct list decode_utf8(const char *bytes, size_t count, const char *what);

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

/* A regular expression, as a program with no loops but those over one set. */
struct step {
  enum { REPEAT, REPEAT_FOR_GOOD, EITHER, SKIP, AHEAD, NOT_AHEAD, MATCH } kind;
  int distance; /* To the other choice, or to what follows the part that looks ahead. */
  struct span set;
  uint32_t least, most;
};

/* Where a match that starts at `start` ends, or -1. */
ptrdiff_t match(const struct step *pattern, struct span text, size_t start);

struct normal_form {
  struct span decompositions; /* A character, and up to four that it is made of. */
  struct span classes;        /* A character, and its combining class. */
  struct span compositions;   /* Two characters, and the one that they make. */
};

struct list normalize(const struct normal_form *form, struct span text);

#endif
