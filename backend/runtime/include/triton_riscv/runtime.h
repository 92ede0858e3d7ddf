/* Runs a compiled kernel over its grid. Every function may be called from any thread. */
#ifndef TRITON_RISCV_RUNTIME_H
#define TRITON_RISCV_RUNTIME_H

#include "triton_riscv/abi.h"

#include <stddef.h>

typedef struct {
  triton_riscv_kernel *programs;
  uint64_t arena_bytes;
  /* What the runtime learns: one program's duration, how many times longer it takes on a core
   * without the matrix unit, and that no program waits for another. Start them at 0. */
  uint32_t program_nanoseconds, matrix_gain, never_waits;
} triton_riscv_function;

typedef enum {
  TRITON_RISCV_OK,
  TRITON_RISCV_ASSERTION_FAILED,
  TRITON_RISCV_OUT_OF_MEMORY,
  TRITON_RISCV_BAD_GRID,
  TRITON_RISCV_INTERRUPTED, /* Only in a launch from Python. */
  TRITON_RISCV_OUT_OF_BOUNDS,
  TRITON_RISCV_TOO_MANY_WAIT,
  TRITON_RISCV_NO_MATRIX_UNIT,
} triton_riscv_status;

/* Programs of one launch that can wait for each other. */
enum { TRITON_RISCV_MOST_WAITING = 1024 };

/* Returns when all programs have ended. At most `threads` run them, the caller among them. */
triton_riscv_status triton_riscv_launch(triton_riscv_function *function, const uint64_t *arguments,
                                        const int32_t grid[3], int32_t threads);

/* Why the calling thread's last failed launch failed. */
const char *triton_riscv_error(void);

/* The cores that this process may run on, or fewer if a control group has a CPU quota. */
int triton_riscv_usable_cores(void);

/* The cores that the quotas alone allow the process of a folder in /proc, or INT_MAX. */
int triton_riscv_cores_of_quota(const char *process_folder);

/* Sorts `cores` by what a folder such as /sys/devices/system/cpu says of their capacity, and then
 * of their clock, the fastest first. Returns how many are as fast as that one. */
int triton_riscv_rank_cores(const char *folder, int *cores, int count);

/* What is wrong with a variable that tunes the run time, which then has its default; or NULL. */
const char *triton_riscv_wrong_tuning(void);

typedef enum {
  TRITON_RISCV_ADVISE_HUGE_PAGES,
  TRITON_RISCV_COPY_TO_HUGE_PAGES,
  TRITON_RISCV_NO_HUGE_PAGES,
} triton_riscv_huge_pages;

/* For a model's weights, by TRITON_RISCV_HUGE_PAGES. */
triton_riscv_huge_pages triton_riscv_huge_pages_wanted(void);

/* Sends the lines that kernels print to `printer` instead of standard output. */
void triton_riscv_set_printer(void (*printer)(const char *line, size_t length));

/* Whether waiting threads spin for a moment before they sleep. They do by default. */
void triton_riscv_set_spinning(int enabled);

/* Promises that only this runtime's launches update what kernels use atomics on: no other process,
 * and no other code. A block of atomics then runs as vector code, under a lock. */
void triton_riscv_own_all_memory(void);

#endif
