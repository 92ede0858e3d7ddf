/* The files that a user names. `-` is standard input. A failure ends the program. */
#ifndef TRITON_RISCV_INPUT_H
#define TRITON_RISCV_INPUT_H

#include <stdbool.h>
#include <stddef.h>

/* A file that has more than `most` bytes is refused, and `why` follows that in the message. */
struct limit {
  size_t most;
  const char *why;
};

/* It lasts as long as the program. */
const void *map_file(const char *path, struct limit limit, size_t *bytes);

/* UTF-8, less an editor's byte order mark and carriage returns. The caller frees it. */
char *read_text(const char *path, struct limit limit);

/* In place. */
char *without_editors_marks(char *text);

#endif
