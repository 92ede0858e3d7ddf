/* The variables that tune the run time for a board. They are read once. docs/runtime.md has them.
 */
#ifndef TRITON_RISCV_TUNING_H
#define TRITON_RISCV_TUNING_H

#include <stdbool.h>
#include <stdint.h>

struct tuning {
  enum { PIN_AUTO, PIN_ON, PIN_OFF } pin;
  enum { CORES_ALL, CORES_FASTEST } cores;
  enum { MATRIX_AUTO, MATRIX_ON, MATRIX_OFF } matrix;
  uint64_t spin_nanoseconds;
};

#pragma GCC visibility push(hidden)

const struct tuning *triton_riscv_tuning(void);

/* Keeps the calling thread, the `helper`th of `helpers`, on a core of its own, if that is wanted.
 * `busy` is the core of the thread that launches. Returns whether they seem to be in different
 * clusters. */
bool triton_riscv_place_helper(int helper, int helpers, int busy);

/* How many cores of the affinity mask TRITON_RISCV_CORES chooses, or 0 if there is no mask. */
int triton_riscv_chosen_cores(void);

#pragma GCC visibility pop

#endif
