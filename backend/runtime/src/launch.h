/* What the shared library offers to Python and to the emulator's guest, beyond runtime.h. */
#ifndef TRITON_RISCV_LAUNCH_H
#define TRITON_RISCV_LAUNCH_H

#include "triton_riscv/runtime.h"

#include <stdbool.h>

/* A launch in one piece, as Python packs it for either target. */
struct packed_launch {
  triton_riscv_function *function;
  int32_t grid[3];
  int32_t threads;
  uint64_t arguments[];
};

triton_riscv_status triton_riscv_launch_packed(const struct packed_launch *launch);

/* Runs `work` on another library's team of threads, or declines. */
typedef bool triton_riscv_team(void (*work)(void *), void *data, int threads);
void triton_riscv_set_team(triton_riscv_team *team);

/* The IMA_EXT_0 bits of riscv_hwprobe that hold on all cores, or -1 if they cannot be had. */
int64_t triton_riscv_probe_extensions(void);

#endif
