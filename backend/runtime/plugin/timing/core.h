/* A core's description (native/cores), as the plugin's arguments give it. docs/cores.md explains
 * each figure. Times are cycles. */
#ifndef TRITON_RISCV_PLUGIN_TIMING_CORE_H
#define TRITON_RISCV_PLUGIN_TIMING_CORE_H

#include <stdbool.h>

/* clang-format off */
#define SCALAR_KINDS(X) \
  X(INTEGER, integer) X(MULTIPLY, multiply) X(DIVIDE, divide) X(FLOAT, float) \
  X(FLOAT_DIVIDE, float_divide) X(LOAD, load) X(STORE, store) X(ATOMIC, atomic) \
  X(CONFIGURE, configure) X(CONTROL_REGISTER, control_register)

#define VECTOR_KINDS(X) \
  X(ADD, add) X(MULTIPLY, multiply) X(MULTIPLY_64, multiply_64) X(WIDENING, widening) \
  X(MATRIX, matrix) X(FLOAT, float) X(FLOAT_WIDENING, float_widening) \
  X(LOGIC, logic) X(SHIFT, shift) X(MOVE, move) X(COPY, copy) X(COMPARE, compare) \
  X(CONVERT, convert) X(RESIZE, resize) X(ESTIMATE, estimate) X(INDEX, index) \
  X(SLIDE_UP, slide_up) X(SLIDE_DOWN, slide_down) X(GATHER, gather) X(COMPRESS, compress) \
  X(MASK, mask) X(TO_SCALAR, to_scalar) X(COUNT, count) X(FROM_SCALAR, from_scalar) \
  X(REDUCE, reduce) X(FLOAT_REDUCE, float_reduce) X(ORDERED_REDUCE, ordered_reduce) \
  X(DIVIDE, divide) X(FLOAT_DIVIDE, float_divide) \
  X(FLOAT_DIVIDE_BY_SCALAR, float_divide_by_scalar) X(SQUARE_ROOT, square_root) \
  X(LOAD, load) X(STORE, store) X(FIRST_FAULT_LOAD, first_fault_load) \
  X(STRIDED_LOAD, strided_load) X(STRIDED_STORE, strided_store) \
  X(SEGMENT_LOAD, segment_load) X(SEGMENT_STORE, segment_store)

#define PIPELINE_FIGURES(X) \
  X(issue_width) X(window) X(vector_queue) X(taken_branch) X(misprediction) X(least_store) \
  X(store_drain)

#define MEMORY_FIGURES(X) \
  X(l1_bytes) X(l1_ways) X(l2_bytes) X(l2_ways) X(cores_per_l2) X(l2_latency) X(l2_read) \
  X(l2_write) X(l2_shared) X(latency) X(read) X(write) X(turnaround) X(shared_read) \
  X(outstanding_misses) X(streams) X(longest_stride) X(l1_lines_ahead) X(l2_lines_ahead)

#define AS_SCALAR_KIND(kind, name) S_##kind,
#define AS_VECTOR_KIND(kind, name) V_##kind,
#define AS_FIGURE(name) double name;
enum scalar_kind { SCALAR_KINDS(AS_SCALAR_KIND) SCALAR_KIND_COUNT };
enum vector_kind { VECTOR_KINDS(AS_VECTOR_KIND) VECTOR_KIND_COUNT };
/* clang-format on */

/* Half a register, and 1, 2, 4 and 8. */
enum { GROUP_SIZES = 5 };
/* The most that `window`, `vector_queue`, `outstanding_misses` and `streams` may be. */
enum { LONGEST_QUEUE = 512 };

struct core {
  double vlen, megahertz;
  struct {
    PIPELINE_FIGURES(AS_FIGURE)
  } pipeline;
  struct scalar_cost {
    double cycles, latency;
  } scalar[SCALAR_KIND_COUNT];
  struct vector_cost {
    double cycles[GROUP_SIZES], units, latency;
  } vector[VECTOR_KIND_COUNT];
  struct {
    MEMORY_FIGURES(AS_FIGURE)
  } memory;
};

extern struct core core;

/* Takes an argument such as "core.vector.add.cycles=1:1:2:4:8", or says that it is none. */
bool take_core_figure(const char *argument);

/* Whether any was taken. */
bool has_core(void);

/* The name of a figure that is missing or cannot be used, or NULL. */
const char *wrong_core_figure(void);

static inline double later(double a, double b) { return a > b ? a : b; }

/* The times of the last few entries of a queue. */
struct ring {
  double times[LONGEST_QUEUE];
  unsigned next;
};

/* When the entry that the next one replaces is done. */
static inline double oldest(const struct ring *ring) { return ring->times[ring->next]; }

static inline void push(struct ring *ring, double length, double time) {
  ring->times[ring->next] = time;
  if (++ring->next >= length)
    ring->next = 0;
}

#endif
