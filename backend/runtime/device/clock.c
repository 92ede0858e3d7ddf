#include <stdint.h>
#include <time.h>

/* The clock that tl.atomic_poll's timeout runs on. */
uint64_t triton_riscv_nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}
