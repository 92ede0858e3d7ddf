/* The interface between compiled kernels and the runtime. */
#ifndef TRITON_RISCV_ABI_H
#define TRITON_RISCV_ABI_H

#include <stdint.h>

enum { TRITON_RISCV_ARENA_ALIGNMENT = 64 };

/* The symbol NAME_programs of a kernel: runs programs (x, y, z) for x_begin <= x < x_end.
 *
 * arguments: one 8-byte slot for each run-time argument, the value in its low bytes.
 * arena:     scratch memory of the size in the kernel's metadata, private to this thread.
 * grid:      the three extents of the whole launch.
 */
typedef void triton_riscv_kernel(const uint64_t *arguments, void *arena, const int32_t *grid,
                                 int32_t x_begin, int32_t x_end, int32_t y, int32_t z);

/* tl.device_print: one whole line for each call, with printf's formats. */
void triton_riscv_print(const char *format, ...);

/* A failed tl.device_assert: abandons the launch and reports the message to its caller. */
_Noreturn void triton_riscv_assert_fail(const char *message, int32_t x, int32_t y, int32_t z);

#endif
