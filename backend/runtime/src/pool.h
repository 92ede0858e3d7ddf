#ifndef TRITON_RISCV_POOL_H
#define TRITON_RISCV_POOL_H

#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

/* Takes a helper out of its kernel. A process ignores it by default, and debuggers pass it on. */
enum { STOP_SIGNAL = SIGURG };

#pragma GCC visibility push(hidden)

/* Calls `work` on the calling thread and on up to `helpers` others, and waits for those that began.
 * A helper may come late or never, so each call must take work until none is left. If helpers are
 * lacking, it starts all of `pool_size`, since that number decides where each is placed. */
void triton_riscv_share(void (*work)(void *), void *data, int helpers, int pool_size);

/* Gives up after a moment. */
void triton_riscv_spin_until(atomic_int *count, bool nonzero);

#pragma GCC visibility pop

static inline uint64_t nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

#endif
