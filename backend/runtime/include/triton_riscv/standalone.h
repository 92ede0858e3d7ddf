/* What the C that triton_riscv.deploy generates is written against. */
#ifndef TRITON_RISCV_STANDALONE_H
#define TRITON_RISCV_STANDALONE_H

#include "triton_riscv/runtime.h"

/* Below 1, the default returns: TRITON_RISCV_THREADS, or else the usable cores. */
void triton_riscv_set_threads(int threads);
int triton_riscv_threads(void);

/* On a clock that never goes back. */
double triton_riscv_seconds(void);

/* The bits of the nearest fp16 and bf16. */
uint16_t triton_riscv_to_fp16(float value);
uint16_t triton_riscv_to_bf16(float value);

/* One allocation. Buffers that overlapped in Python share one. */
typedef struct {
  const void *initial; /* NULL for zeros. */
  uint64_t bytes;
  uint64_t alignment; /* The least that the kernel needs. */
  char *memory;
} triton_riscv_region;

typedef enum {
  TRITON_RISCV_UNSIGNED,
  TRITON_RISCV_SIGNED,
  TRITON_RISCV_FLOAT,
  TRITON_RISCV_BFLOAT,
} triton_riscv_kind;

typedef struct {
  const char *name;
  int slot;
  triton_riscv_region *region;
  uint64_t offset, count;
  triton_riscv_kind kind;
  int element_bytes;
  const float *fp8_values; /* The value of each of the 256 codes. */
  const void *expected;    /* NULL if it is not checked. */
  const char *npy_dictionary;
} triton_riscv_buffer;

typedef struct {
  const char *name, *cpu;
  triton_riscv_function function;
  int32_t grid[3];
  uint64_t *arguments;
  triton_riscv_region *regions;
  const triton_riscv_buffer *buffers;
  int region_count, buffer_count, repeat;
  double atol, rtol;
  /* If the kernel checks its bounds: room for an entry more than there are buffers. */
  triton_riscv_storage *storages;
  int storages_slot;
} triton_riscv_program;

/* Each executable defines this, and standalone/main.c runs it. */
extern triton_riscv_program triton_riscv_this_program;

#endif
