#include "input.h"

#include "programs/runner.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <utf8proc.h>

/* What is not a file on disk must be held in memory. */
enum { MOST_PIPED_BYTES = 1 << 29 };

static _Noreturn void cannot_read(const char *path) {
  quit(FAILED, "cannot read %s: %s", path, strerror(errno));
}

static void check_size(const char *path, size_t bytes, struct limit limit) {
  if (bytes > limit.most)
    quit(FAILED, "%s has more than %zu bytes, %s", path, limit.most, limit.why);
}

static FILE *open_file(const char *path) {
  FILE *file = strcmp(path, "-") ? fopen(path, "rb") : stdin;
  if (!file)
    cannot_read(path);
  return file;
}

/* With a zero after it. Pages that are not written cost nothing. */
static char *read_whole(FILE *file, const char *path, struct limit limit, size_t *bytes) {
  char *content = allocate(limit.most + 1, 1);
  *bytes = fread(content, 1, limit.most + 1, file);
  if (ferror(file))
    cannot_read(path);
  check_size(path, *bytes, limit);
  fclose(file);
  return content;
}

const void *map_file(const char *path, struct limit limit, size_t *bytes) {
  FILE *file = open_file(path);
  struct stat status;
  if (file == stdin || fstat(fileno(file), &status) || !S_ISREG(status.st_mode) ||
      !status.st_size) {
    if (limit.most > MOST_PIPED_BYTES)
      limit = (struct limit){.most = MOST_PIPED_BYTES, .why = "the limit for a pipe; give a file"};
    return read_whole(file, path, limit, bytes);
  }
  *bytes = status.st_size;
  check_size(path, *bytes, limit);
  const void *content = mmap(NULL, *bytes, PROT_READ, MAP_PRIVATE, fileno(file), 0);
  if (content == MAP_FAILED)
    cannot_read(path);
  fclose(file);
  return content;
}

/* An editor's byte order mark and line ends are no part of what its user wrote. */
char *without_editors_marks(char *text) {
  static const char byte_order_mark[] = "\xef\xbb\xbf";
  const char *from = text;
  if (!strncmp(from, byte_order_mark, strlen(byte_order_mark)))
    from += strlen(byte_order_mark);
  char *to = text;
  for (; *from; from++)
    if (from[0] != '\r' || from[1] != '\n')
      *to++ = *from;
  *to = 0;
  return text;
}

char *read_text(const char *path, struct limit limit) {
  size_t bytes;
  char *text = read_whole(open_file(path), path, limit, &bytes);
  if (strlen(text) < bytes)
    quit(FAILED, "%s has a zero byte at offset %zu, as UTF-16 has; save it as UTF-8", path,
         strlen(text));
  for (size_t at = 0; at < bytes;) {
    utf8proc_int32_t character;
    ptrdiff_t length =
        utf8proc_iterate((const utf8proc_uint8_t *)text + at, (ptrdiff_t)(bytes - at), &character);
    if (length < 0)
      quit(FAILED, "%s is not UTF-8: see the byte 0x%02x at offset %zu", path,
           (unsigned char)text[at], at);
    at += length;
  }
  return without_editors_marks(text);
}
