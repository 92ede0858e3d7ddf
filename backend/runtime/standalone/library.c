/* What a generated launch function needs, beside triton_riscv_launch. */
#include "triton_riscv/standalone.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MAX_THREADS = 1024 };

static _Atomic int chosen_threads;

/* Not strtol: new glibc headers rename it, and the archive must link with older ones too. */
static int threads_from_environment(void) {
  const char *text = getenv("TRITON_RISCV_THREADS");
  int threads = 0;
  for (; text && *text; text++) {
    if (*text < '0' || *text > '9' || threads > MAX_THREADS)
      return 0;
    threads = 10 * threads + *text - '0';
  }
  return threads;
}

void triton_riscv_set_threads(int threads) {
  if (threads < 1)
    threads = threads_from_environment();
  if (threads < 1)
    threads = triton_riscv_usable_cores();
  chosen_threads = threads < MAX_THREADS ? threads : MAX_THREADS;
}

int triton_riscv_threads(void) {
  if (!chosen_threads)
    triton_riscv_set_threads(0);
  return chosen_threads;
}

double triton_riscv_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec + now.tv_nsec * 1e-9;
}

static uint32_t bits_of(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

static uint32_t shift_to_nearest_even(uint32_t bits, int count) {
  return (bits + (1u << (count - 1)) - 1 + (bits >> count & 1)) >> count;
}

uint16_t triton_riscv_to_bf16(float value) {
  return value != value ? 0x7fc0 : shift_to_nearest_even(bits_of(value), 16);
}

/* Not a cast to _Float16, whose support routines older compilers lack. */
uint16_t triton_riscv_to_fp16(float value) {
  uint16_t sign = bits_of(value) >> 16 & 0x8000;
  float size = sign ? -value : value;
  if (!(size < 65520))
    return sign | (size != size ? 0x7e00 : 0x7c00);
  if (size < 0x1p-14f) /* One unit in the last place of a half is one subnormal step. */
    return sign | (bits_of(size + 0.5f) - bits_of(0.5f));
  return sign | shift_to_nearest_even(bits_of(size) - ((127 - 15) << 23), 13);
}
