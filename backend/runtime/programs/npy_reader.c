#include "npy_reader.h"

#include "model/plan.h"
#include "runner.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_HEADER_BYTES = 65535, MAX_STRING_BYTES = 64 };
enum key { DESCR, FORTRAN_ORDER, SHAPE, KEY_COUNT };

static const char MAGIC[] = "\x93NUMPY";
static const char *const KEYS[KEY_COUNT] = {"descr", "fortran_order", "shape"};

struct layout {
  bool is_big_endian, is_column_major;
};

/* A header as far as it has been parsed. */
struct header {
  const char *path, *at;
  const char *subject; /* What is being parsed, for an error. */
  triton_riscv_tensor tensor;
  struct layout layout;
};

static void read_exactly(FILE *file, const char *path, void *to, size_t bytes) {
  if (fread(to, 1, bytes, file) != bytes)
    quit(FAILED, "cannot read %s: %s", path, ferror(file) ? strerror(errno) : "it is cut short");
}

static char *read_header(FILE *file, const char *path) {
  unsigned char start[8] = {0};
  if (fread(start, 1, sizeof start, file) != sizeof start && ferror(file))
    quit(FAILED, "cannot read %s: %s", path, strerror(errno));
  if (memcmp(start, MAGIC, strlen(MAGIC)) != 0)
    quit(FAILED, "%s is not a .npy file; write one array with numpy.save", path);
  uint32_t bytes = 0;
  read_exactly(file, path, &bytes, start[6] == 1 ? 2 : 4);
  if (start[6] < 1 || start[6] > 3 || start[7] || bytes > MAX_HEADER_BYTES)
    quit(FAILED, "%s has a damaged header, or a .npy version after 3", path);
  char *header = allocate(bytes, 1);
  read_exactly(file, path, header, bytes);
  if (strlen(header) < bytes)
    quit(FAILED, "%s has a damaged header: it is not text", path);
  return header;
}

static _Noreturn void refuse_header(const struct header *header) {
  quit(FAILED, "%s has a damaged header: its %s cannot be read", header->path, header->subject);
}

static void skip_spaces(struct header *header) { header->at += strspn(header->at, " \t\r\n"); }

static bool accept(struct header *header, const char *word) {
  skip_spaces(header);
  bool is_next = !strncmp(header->at, word, strlen(word));
  if (is_next)
    header->at += strlen(word);
  return is_next;
}

static void expect(struct header *header, const char *word) {
  if (!accept(header, word))
    refuse_header(header);
}

static void parse_string(struct header *header, char text[MAX_STRING_BYTES]) {
  skip_spaces(header);
  const char *quote = *header->at == '"' ? "\"" : "'";
  expect(header, quote);
  size_t length = strcspn(header->at, quote);
  if (length >= MAX_STRING_BYTES)
    refuse_header(header);
  memcpy(text, header->at, length);
  text[length] = 0;
  header->at += length;
  expect(header, quote);
}

static void parse_dtype(struct header *header, triton_riscv_dtype wanted) {
  const char *name = triton_riscv_dtypes[wanted].name;
  if (accept(header, "["))
    quit(FAILED, "%s has a dtype with fields, but must have %s", header->path, name);
  char descr[MAX_STRING_BYTES];
  parse_string(header, descr);
  header->layout.is_big_endian = *descr == '>';
  const char *code = strspn(descr, "<>|=") ? descr + 1 : descr;
  header->tensor.dtype = wanted;
  if (!strcmp(code, triton_riscv_dtypes[wanted].npy))
    return;
  for (int dtype = 0; dtype < DTYPE_COUNT; dtype++) {
    header->tensor.dtype = dtype;
    if (!strcmp(code, triton_riscv_dtypes[dtype].npy))
      return;
  }
  quit(FAILED, "%s has the dtype '%s', but must have %s", header->path, descr, name);
}

static void parse_order(struct header *header) {
  header->layout.is_column_major = accept(header, "True");
  if (!header->layout.is_column_major)
    expect(header, "False");
}

static int64_t parse_size(struct header *header) {
  skip_spaces(header);
  size_t digits = strspn(header->at, "0123456789");
  errno = 0;
  int64_t size = strtoll(header->at, NULL, 10);
  if (!digits || errno || (size && *header->at == '0'))
    refuse_header(header);
  header->at += digits;
  return size;
}

static void parse_shape(struct header *header) {
  triton_riscv_tensor *tensor = &header->tensor;
  expect(header, "(");
  for (bool has_comma = true; !accept(header, ")");) {
    if (!has_comma)
      refuse_header(header);
    if (tensor->rank == TRITON_RISCV_MAX_RANK)
      quit(FAILED, "%s has more than %d dimensions", header->path, TRITON_RISCV_MAX_RANK);
    tensor->shape[tensor->rank++] = parse_size(header);
    has_comma = accept(header, ",");
    if (!has_comma && tensor->rank == 1) /* In Python, (3) is no tuple. */
      refuse_header(header);
  }
}

static enum key parse_key(struct header *header) {
  char text[MAX_STRING_BYTES];
  parse_string(header, text);
  expect(header, ":");
  for (enum key key = 0; key < KEY_COUNT; key++)
    if (!strcmp(text, KEYS[key]))
      return key;
  refuse_header(header);
}

/* It is a Python dict with each of the keys. A guess at a damaged one could give wrong values. */
static void parse_header(struct header *header, triton_riscv_dtype wanted) {
  bool seen[KEY_COUNT] = {false};
  expect(header, "{");
  for (bool has_comma = true; !accept(header, "}"); has_comma = accept(header, ",")) {
    enum key key = parse_key(header);
    if (!has_comma || seen[key])
      refuse_header(header);
    seen[key] = true;
    header->subject = KEYS[key];
    if (key == DESCR)
      parse_dtype(header, wanted);
    else if (key == FORTRAN_ORDER)
      parse_order(header);
    else
      parse_shape(header);
    header->subject = "dictionary";
  }
  for (enum key key = 0; key < KEY_COUNT; key++)
    if (!seen[key])
      quit(FAILED, "%s has a damaged header: it lacks %s", header->path, KEYS[key]);
  header->at += strspn(header->at, " ");
  if (header->at[strspn(header->at, "\r\n")])
    refuse_header(header);
}

static size_t bytes_of(const triton_riscv_tensor *tensor, const char *path) {
  int64_t bytes = triton_riscv_dtypes[tensor->dtype].bytes;
  bool is_empty = false;
  /* A size of 0 must not hide the others: the model's strides are products of those. */
  for (int axis = 0; axis < tensor->rank; axis++) {
    if (!tensor->shape[axis])
      is_empty = true;
    else if (__builtin_mul_overflow(bytes, tensor->shape[axis], &bytes))
      quit(FAILED, "%s has a damaged header: its shape is too large", path);
  }
  return is_empty ? 0 : bytes;
}

/* numpy.save keeps a transposed array's order, and any array's byte order. */
static void straighten(triton_riscv_tensor *tensor, size_t bytes, struct layout layout) {
  size_t width = triton_riscv_dtypes[tensor->dtype].bytes;
  char *from = tensor->data, *to = allocate(bytes, 1);
  for (size_t index = 0; index < bytes / width; index++) {
    size_t source = layout.is_column_major ? 0 : index, rest = index;
    for (int axis = tensor->rank; layout.is_column_major && axis--; rest /= tensor->shape[axis])
      source = source * tensor->shape[axis] + rest % tensor->shape[axis];
    for (size_t i = 0; i < width; i++)
      to[index * width + i] = from[source * width + (layout.is_big_endian ? width - 1 - i : i)];
  }
  free(from);
  tensor->data = to;
}

triton_riscv_tensor read_npy(const char *path, triton_riscv_dtype wanted) {
  FILE *file = fopen(path, "rb");
  if (!file)
    quit(FAILED, "cannot read %s: %s", path, strerror(errno));
  char *text = read_header(file, path);
  struct header header = {.path = path, .at = text, .subject = "dictionary"};
  parse_header(&header, wanted);
  free(text);
  triton_riscv_tensor tensor = header.tensor;
  size_t bytes = bytes_of(&tensor, path);
  tensor.data = malloc(bytes + 1);
  if (!tensor.data)
    quit(FAILED, "no memory for %s, of the shape %s", path, triton_riscv_shape_text(&tensor).text);
  read_exactly(file, path, tensor.data, bytes);
  if (header.layout.is_big_endian || header.layout.is_column_major)
    straighten(&tensor, bytes, header.layout);
  fclose(file);
  return tensor;
}
