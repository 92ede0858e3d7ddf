#include "npy.h"

#include "command.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_HEADER_BYTES = 65535, HEADER_ALIGNMENT = 64 };

static const char MAGIC[] = "\x93NUMPY";

struct layout {
  bool is_big_endian, is_column_major;
};

static void read_exactly(FILE *file, const char *path, void *to, size_t bytes) {
  if (fread(to, 1, bytes, file) != bytes)
    quit(FAILED, "cannot read %s: %s", path, ferror(file) ? strerror(errno) : "it is cut short");
}

static char *read_header(FILE *file, const char *path) {
  unsigned char start[8] = {0};
  if (fread(start, 1, sizeof start, file) != sizeof start && ferror(file))
    quit(FAILED, "cannot read %s: %s", path, strerror(errno));
  if (memcmp(start, MAGIC, strlen(MAGIC)))
    quit(FAILED, "%s is not a .npy file; write one array with numpy.save", path);
  uint32_t bytes = 0;
  read_exactly(file, path, &bytes, start[6] == 1 ? 2 : 4);
  if (start[6] < 1 || start[6] > 3 || bytes > MAX_HEADER_BYTES)
    quit(FAILED, "%s has a damaged header, or a .npy version after 3", path);
  char *header = allocate(bytes, 1);
  read_exactly(file, path, header, bytes);
  return header;
}

/* The header is a Python dict. Returns the value, past its opening quote or bracket. */
static const char *value_of(const char *header, const char *key, const char *path) {
  const char *at = strstr(header, key);
  if (!at || !(at = strchr(at, ':')))
    quit(FAILED, "%s has a damaged header: it lacks %s", path, key);
  return at + strspn(at, ": '\"(");
}

static triton_riscv_dtype parse_dtype(const char *descr, triton_riscv_dtype wanted,
                                      const char *path) {
  const char *code = descr + strspn(descr, "<>|=");
  if (strcspn(code, "'\"") == 2) {
    if (!strncmp(code, triton_riscv_dtypes[wanted].npy, 2))
      return wanted;
    for (int dtype = 0; dtype < DTYPE_COUNT; dtype++)
      if (!strncmp(code, triton_riscv_dtypes[dtype].npy, 2))
        return dtype;
  }
  quit(FAILED, "%s has the dtype '%.*s', but must have %s", path, (int)strcspn(descr, "'\""), descr,
       triton_riscv_dtypes[wanted].name);
}

static void parse_shape(const char *at, triton_riscv_tensor *tensor, const char *path) {
  for (char *end; *at != ')'; at = end + strspn(end, ", ")) {
    if (tensor->rank == TRITON_RISCV_MAX_RANK)
      quit(FAILED, "%s has more than %d dimensions", path, TRITON_RISCV_MAX_RANK);
    if ((tensor->shape[tensor->rank++] = strtoll(at, &end, 10)) < 0 || end == at)
      quit(FAILED, "%s has a damaged header: its shape cannot be read", path);
  }
}

static size_t bytes_of(const triton_riscv_tensor *tensor, const char *path) {
  int64_t bytes = triton_riscv_dtypes[tensor->dtype].bytes;
  for (int axis = 0; axis < tensor->rank; axis++)
    if (__builtin_mul_overflow(bytes, tensor->shape[axis], &bytes))
      quit(FAILED, "%s has a damaged header: its shape is too large", path);
  return bytes;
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
  char *header = read_header(file, path);
  const char *descr = value_of(header, "descr", path);
  struct layout layout = {*descr == '>', *value_of(header, "fortran_order", path) == 'T'};
  triton_riscv_tensor tensor = {.dtype = parse_dtype(descr, wanted, path)};
  parse_shape(value_of(header, "shape", path), &tensor, path);
  size_t bytes = bytes_of(&tensor, path);
  if (!(tensor.data = malloc(bytes + 1)))
    quit(FAILED, "no memory for %s, of the shape %s", path, triton_riscv_shape_text(&tensor).text);
  read_exactly(file, path, tensor.data, bytes);
  if (layout.is_big_endian || layout.is_column_major)
    straighten(&tensor, bytes, layout);
  free(header);
  fclose(file);
  return tensor;
}

void write_npy(const char *path, const triton_riscv_tensor *tensor) {
  enum { START_BYTES = 10 };
  char header[512];
  int length =
      sprintf(header, "{'descr': '<%s', 'fortran_order': False, 'shape': %s}",
              triton_riscv_dtypes[tensor->dtype].npy, triton_riscv_shape_text(tensor).text);
  int padded = ((START_BYTES + length + HEADER_ALIGNMENT) & -HEADER_ALIGNMENT) - START_BYTES;
  FILE *file = fopen(path, "wb");
  if (file) {
    fprintf(file, "%s%c%c%c%c%-*s\n", MAGIC, 1, 0, padded % 256, padded / 256, padded - 1, header);
    fwrite(tensor->data, 1, bytes_of(tensor, path), file);
  }
  if (!file || ferror(file) || fclose(file))
    quit(FAILED, "cannot write %s: %s", path, strerror(errno));
}
