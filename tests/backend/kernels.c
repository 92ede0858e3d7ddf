/* Kernels written straight to the ABI, to try the runtime apart from the compiler. */
#include "triton_riscv/abi.h"

#include <time.h>

#define KERNEL(name)                                                                               \
  static void name(const uint64_t *, void *, int64_t, int32_t, int32_t, int32_t);                  \
  void name##_programs(const uint64_t *arguments, void *arena, const int32_t *grid, int32_t x,     \
                       int32_t x_end, int32_t y, int32_t z) {                                      \
    for (; x < x_end; x++)                                                                         \
      name(arguments, arena, x + (int64_t)grid[0] * (y + (int64_t)grid[1] * z), x, y, z);          \
  }                                                                                                \
  static void name(const uint64_t *arguments, void *arena, int64_t index, int32_t x, int32_t y,    \
                   int32_t z)

KERNEL(visit) { __atomic_fetch_add((int32_t *)arguments[0] + index, 1, __ATOMIC_RELAXED); }

/* Records how many calls the runtime makes, and their lengths. */
void calls_programs(const uint64_t *arguments, void *arena, const int32_t *grid, int32_t x,
                    int32_t x_end, int32_t y, int32_t z) {
  int32_t *log = (int32_t *)arguments[0];
  log[++log[0]] = x_end - x;
}

/* Each program waits, for up to ten seconds, until the counter reaches the given value. */
KERNEL(meet) {
  int32_t *counter = (int32_t *)arguments[0];
  time_t deadline = time(0) + 10;
  __atomic_fetch_add(counter, 1, __ATOMIC_SEQ_CST);
  while (__atomic_load_n(counter, __ATOMIC_SEQ_CST) < (int32_t)arguments[1]) {
    if (time(0) > deadline)
      triton_riscv_assert_fail("nobody came", x, y, z);
    nanosleep(&(struct timespec){.tv_nsec = 100000}, 0);
  }
  ((uint64_t *)arguments[2])[index] = (uint64_t)arena;
}

/* As `meet`, but records how many programs began before this one. */
KERNEL(queue) {
  uint64_t place = __atomic_fetch_add((int32_t *)arguments[0] + 1, 1, __ATOMIC_SEQ_CST);
  meet(arguments, arena, index, x, y, z);
  ((uint64_t *)arguments[2])[index] = place;
}

KERNEL(fill_arena) {
  for (uint64_t i = 0; i < arguments[0]; i++)
    ((volatile char *)arena)[i] = 1;
}

KERNEL(first_argument) { *(uint64_t *)arguments[1] = arguments[0]; }

/* Increments the byte at each address of a table. */
KERNEL(follow) { ++*(uint8_t *)triton_riscv_board_address(((uint64_t *)arguments[0])[index]); }

KERNEL(fail_at) {
  if (index == (int32_t)arguments[0])
    triton_riscv_assert_fail("as asked", x, y, z);
}

KERNEL(nap) { nanosleep(&(struct timespec){.tv_sec = (int32_t)arguments[0]}, 0); }

KERNEL(say) { triton_riscv_print("program %d says %.2f", x, x * 0.25); }

KERNEL(trap) {
  *(int32_t *)arguments[0] = 1;
  __builtin_trap();
}

KERNEL(forever) {
  triton_riscv_print("spinning");
  while (*(volatile int32_t *)arguments[0] == 0) {
  }
}

/* Never ends in the programs from the given one on. The others wait until one of those has begun.
 */
KERNEL(stuck_from) {
  volatile int32_t *state = (int32_t *)arguments[0];
  if (index < (int32_t)arguments[1]) {
    while (!state[0]) {
    }
    return;
  }
  for (state[0] = 1;;)
    if (arguments[2])
      triton_riscv_print("still here");
}

/* Waits for the flag, and then reports what became of a mark in its arena. */
KERNEL(keep_mark) {
  volatile int32_t *state = (int32_t *)arguments[0];
  *(volatile char *)arena = 77;
  for (state[0] = 1; !state[1];) {
  }
  state[2] = *(volatile char *)arena;
}
