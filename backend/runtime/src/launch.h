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

typedef struct {
  /* Called on the launching thread after a SIGINT. It may do all that a callee of the kernel may.
   */
  bool (*should_stop)(void *data);
  void *data;
  /* Stands in for the process's SIGINT handler, where calling that would go round in a circle. */
  int (*note_signal)(int signal);
} triton_riscv_interruption;

/* As above, but Ctrl-C can end a launch of the main thread, in the middle of its programs. */
triton_riscv_status triton_riscv_launch_interruptibly(const struct packed_launch *launch,
                                                      const triton_riscv_interruption *how);

/* Runs `work` on another library's team of threads, or declines. */
typedef bool triton_riscv_team(void (*work)(void *), void *data, int threads);
void triton_riscv_set_team(triton_riscv_team *team);

/* Whether only this process can reach the tensor at `address`. With no such test, as in a C
 * library, whose program may hold another runtime, atomics always take atomic instructions. */
typedef bool triton_riscv_privacy(uint64_t address);
void triton_riscv_set_privacy(triton_riscv_privacy *test);

/* Pages of the guest's memory file, and where a kernel sees them. */
struct region {
  uint64_t address, length, offset;
};

/* On a board, an offset is the host's address. The regions are in order, and are not copied. */
void triton_riscv_set_regions(const struct region *mapped, size_t count);

/* The IMA_EXT_0 bits of riscv_hwprobe that hold on all cores, or -1 if they cannot be had. */
int64_t triton_riscv_probe_extensions(void);

/* The vector length in bits if this process can use RVV 1.0, and otherwise 0. */
int64_t triton_riscv_probe_vlen(void);

#endif
