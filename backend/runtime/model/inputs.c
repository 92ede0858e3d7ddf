/* Checks a call's inputs, and takes its sizes from their shapes or from data. */
#include "plan.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* NumPy has no bfloat16, so its files hold the bits. */
const struct dtype triton_riscv_dtypes[DTYPE_COUNT] = {
    {"bool", "b1", 1},    {"int8", "i1", 1},    {"int16", "i2", 2},    {"int32", "i4", 4},
    {"int64", "i8", 8},   {"uint8", "u1", 1},   {"uint16", "u2", 2},   {"uint32", "u4", 4},
    {"uint64", "u8", 8},  {"float16", "f2", 2}, {"bfloat16", "u2", 2}, {"float32", "f4", 4},
    {"float64", "f8", 8},
};

struct shape_text triton_riscv_shape_text(const triton_riscv_tensor *tensor) {
  struct shape_text shape = {"("};
  char *end = shape.text + 1;
  for (int axis = 0; axis < tensor->rank; axis++)
    end += sprintf(end, "%s%" PRId64, axis ? ", " : "", tensor->shape[axis]);
  sprintf(end, tensor->rank == 1 ? ",)" : ")");
  return shape;
}

static bool check_type(int index, const struct port *port, const triton_riscv_tensor *input) {
  if (input->dtype != port->dtype) {
    bool is_known = (unsigned)input->dtype < DTYPE_COUNT;
    return triton_riscv_model_fail("input %d (%s) has the dtype %s, but must have %s", index,
                                   port->name,
                                   is_known ? triton_riscv_dtypes[input->dtype].name : "(unknown)",
                                   triton_riscv_dtypes[port->dtype].name);
  }
  if (input->rank != port->rank) {
    bool is_shown = (unsigned)input->rank <= TRITON_RISCV_MAX_RANK;
    return triton_riscv_model_fail(
        "input %d (%s) has the shape %s, of rank %d, but its rank must be %d", index, port->name,
        is_shown ? triton_riscv_shape_text(input).text : "(...)", input->rank, port->rank);
  }
  bool is_empty = false;
  for (int axis = 0; axis < input->rank; axis++)
    is_empty |= !input->shape[axis];
  if (!is_empty &&
      (!input->data || (uintptr_t)input->data % triton_riscv_dtypes[port->dtype].bytes))
    return triton_riscv_model_fail("the data of input %d (%s) are %s", index, port->name,
                                   input->data ? "not aligned for their dtype" : "NULL");
  return true;
}

static bool refuse_shape(const struct function *function, const triton_riscv_tensor *inputs,
                         int index, int axis, const char *relation, int64_t size) {
  return triton_riscv_model_fail(
      "input %d (%s) has the shape %s, but its dimension %d must be %s%" PRId64, index,
      function->inputs[index].name, triton_riscv_shape_text(&inputs[index]).text, axis, relation,
      size);
}

/* Whether the symbols that the variant has fixed have those values in the call. */
static bool fits(const struct function *function, const struct function *variant,
                 const triton_riscv_tensor *inputs) {
  for (int i = 0; i < function->symbol_count; i++) {
    struct symbol symbol = function->symbols[i];
    struct term size = variant->inputs[symbol.input].shape[symbol.axis];
    if (!size.size && (int64_t)size.plus != inputs[symbol.input].shape[symbol.axis])
      return false;
  }
  return true;
}

static const struct function *choose_variant(const struct function *function,
                                             const triton_riscv_tensor *inputs) {
  for (int i = 0; i < function->variant_count; i++)
    if (fits(function, &function->variants[i], inputs))
      return &function->variants[i];
  return function;
}

static bool find_sizes(const struct function *function, const triton_riscv_tensor *inputs,
                       int64_t *sizes) {
  memset(sizes, 0, function->size_count * sizeof *sizes);
  for (int i = 0; i < function->symbol_count; i++) {
    struct symbol symbol = function->symbols[i];
    int64_t size = inputs[symbol.input].shape[symbol.axis];
    int64_t least = size < symbol.smallest ? symbol.smallest : symbol.least;
    if (size < least)
      return refuse_shape(function, inputs, symbol.input, symbol.axis, "at least ", least);
    if (size > symbol.most)
      return refuse_shape(function, inputs, symbol.input, symbol.axis, "at most ", symbol.most);
    if ((size - symbol.plus) % symbol.scale) {
      char relation[64];
      sprintf(relation, "%" PRId64 " plus a multiple of ", symbol.least);
      return refuse_shape(function, inputs, symbol.input, symbol.axis, relation, symbol.scale);
    }
    sizes[1 + i] = (size - symbol.plus) / symbol.scale;
  }
  function->derive_sizes(sizes);

  for (int i = 0; i < function->input_count; i++) {
    for (int axis = 0; axis < inputs[i].rank; axis++) {
      int64_t size = number_of(function->inputs[i].shape[axis], sizes);
      if (inputs[i].shape[axis] != size)
        return refuse_shape(function, inputs, i, axis, "", size);
    }
  }
  return true;
}

static uintptr_t end_of(const triton_riscv_tensor *tensor) {
  uintptr_t bytes = triton_riscv_dtypes[tensor->dtype].bytes;
  for (int axis = 0; axis < tensor->rank; axis++)
    bytes *= tensor->shape[axis];
  return (uintptr_t)tensor->data + bytes;
}

static bool overlap(const triton_riscv_tensor *one, const triton_riscv_tensor *other) {
  uintptr_t start = (uintptr_t)(one->data > other->data ? one->data : other->data);
  return start < end_of(one) && start < end_of(other);
}

/* The kernels were ordered as if a write to one input could change no other. */
static bool check_overlaps(const struct function *function, const triton_riscv_tensor *inputs) {
  for (int i = 0; i < function->input_count; i++)
    for (int j = 0; function->inputs[i].is_written && j < function->input_count; j++)
      if (i != j && overlap(&inputs[i], &inputs[j]))
        return triton_riscv_model_fail(
            "input %d (%s), which the call changes, shares memory with input %d (%s); pass a copy",
            i, function->inputs[i].name, j, function->inputs[j].name);
  return true;
}

const struct function *triton_riscv_bind_sizes(const struct function *function,
                                               const triton_riscv_tensor *inputs, int64_t *sizes) {
  for (int i = 0; i < function->input_count; i++)
    if (!check_type(i, &function->inputs[i], &inputs[i]))
      return NULL;
  function = choose_variant(function, inputs);
  return find_sizes(function, inputs, sizes) && check_overlaps(function, inputs) ? function : NULL;
}

int64_t triton_riscv_read_number(triton_riscv_dtype dtype, const void *element) {
  int bytes = triton_riscv_dtypes[dtype].bytes, unused = 64 - 8 * bytes;
  uint64_t bits = 0;
  if (dtype == TRITON_RISCV_FLOAT32)
    return bits64_of(*(const float *)element);
  memcpy(&bits, element, bytes);
  return *triton_riscv_dtypes[dtype].npy == 'i' ? (int64_t)(bits << unused) >> unused : bits;
}
