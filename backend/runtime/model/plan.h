/* A model as tables, which an export writes and model.c follows. */
#ifndef TRITON_RISCV_PLAN_H
#define TRITON_RISCV_PLAN_H

#include "model.h"
#include "triton_riscv/standalone.h"

#include <math.h>
#include <stdbool.h>

/* A call's bases start with these. Then come its inputs, and then its slots of scratch memory. */
enum { BASE_NONE, BASE_WEIGHTS, BASE_STATE, BASE_INPUTS };

/* An address or a number: bases[base] + sizes[size] + plus. Size 0 is 0, and the next ones are the
 * function's symbols. */
struct term {
  uint32_t base, size;
  uint64_t plus;
};

/* An input or an output. */
struct port {
  const char *name;
  triton_riscv_dtype dtype;
  int rank;
  bool is_written; /* An input that a call changes. */
  struct term data, shape[TRITON_RISCV_MAX_RANK];
};

/* A free size. That axis of that input is scale * symbol + plus, and lies from least to most.
 * The function's variants take sizes down to the smallest. */
struct symbol {
  int input, axis;
  int64_t scale, plus, least, most, smallest;
};

/* What the sizes must satisfy: it holds if its term is not 0. */
struct condition {
  struct term holds;
  const char *text;
};

struct launch {
  const char *kernel, *module;
  triton_riscv_function function;
  int argument_count;
  const struct term *terms; /* The grid's three extents, then the arguments. */
};

/* The first segment depends only on the inputs' shapes. A later one may first read a number that a
 * kernel wrote, and has memory of its own for the slots whose sizes follow from that. */
struct segment {
  struct term when; /* If this is 0, the segment is in a branch that was not taken. */
  int read;         /* The size that gets the number, or 0.  */
  struct port source;
  int back; /* At the end of a loop, how many segments before this one it begins. */
  int first_slot, first_launch, condition_count, slot_count, launch_count;
  const struct condition *conditions;
  const struct term *slot_bytes;
  struct launch *launches;
};

struct function {
  const char *name;
  int input_count, output_count, symbol_count, slot_count, segment_count, variant_count;
  int size_count; /* Enough for each variant too. */
  const struct port *inputs, *outputs;
  const struct symbol *symbols;
  void (*derive_sizes)(int64_t *sizes);
  const struct segment *segments;
  const struct function *variants; /* In each, some of the symbols are fixed at 0 or 1. */
};

/* State that does not start as zeros is copied from the weights. */
struct initial_state {
  uint64_t state_offset, weights_offset, bytes;
};

struct plan {
  const char *cpu;
  uint64_t weights_bytes, weights_checksum[2], state_bytes, scratch_bytes;
  int segment_count, initial_state_count, function_count;
  const struct initial_state *initial_state;
  const struct function *functions;
};

triton_riscv_model *triton_riscv_model_open(const struct plan *plan, const char *weights);
int triton_riscv_model_call(triton_riscv_model *model, const struct function *function,
                            const triton_riscv_tensor *inputs, triton_riscv_tensor *outputs);

/* Calls the plan's first function, and copies its one result, which must be finite floats. */
triton_riscv_task_status triton_riscv_call_for_floats(triton_riscv_model *model,
                                                      const struct plan *plan,
                                                      triton_riscv_tensor input, float *result);

/* Checks the file against the plan. Returns its start, or NULL after a failure. */
void *triton_riscv_map_weights(const struct plan *plan, const char *path);

/* Finds the sizes of a call. Returns the function or its variant that the inputs suit, or NULL. */
const struct function *triton_riscv_bind_sizes(const struct function *function,
                                               const triton_riscv_tensor *inputs, int64_t *sizes);

/* As a size holds it. */
int64_t triton_riscv_read_number(triton_riscv_dtype dtype, const void *element);

/* Sets the text of triton_riscv_model_error, and returns false. */
__attribute__((format(printf, 1, 2))) bool triton_riscv_model_fail(const char *format, ...);

struct dtype {
  const char *name, *npy;
  int bytes;
};
enum { DTYPE_COUNT = TRITON_RISCV_FLOAT64 + 1 };
extern const struct dtype triton_riscv_dtypes[DTYPE_COUNT];

/* As Python writes a tuple. */
struct shape_text {
  char text[24 * TRITON_RISCV_MAX_RANK];
};
struct shape_text triton_riscv_shape_text(const triton_riscv_tensor *tensor);

static inline int64_t number_of(struct term term, const int64_t *sizes) {
  return sizes[term.size] + term.plus;
}

/* For derive_sizes. Division rounds down, as Python's does. */
static inline int64_t size_min(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t size_max(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t size_div(int64_t a, int64_t b) {
  return b ? a / b - (a % b && (a < 0) != (b < 0)) : 0;
}
static inline int64_t size_mod(int64_t a, int64_t b) { return a - size_div(a, b) * b; }

/* A size holds a float as its bits. */
union bits {
  int64_t of64;
  uint32_t of32;
  double wide;
  float single;
};
static inline double double_of(int64_t bits) { return (union bits){.of64 = bits}.wide; }
static inline int64_t bits64_of(double x) { return (union bits){.wide = x}.of64; }
static inline int64_t bits32_of(float x) { return (union bits){.single = x}.of32; }

#endif
