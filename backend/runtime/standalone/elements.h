#ifndef TRITON_RISCV_ELEMENTS_H
#define TRITON_RISCV_ELEMENTS_H

#include "triton_riscv/standalone.h"

#include <stdbool.h>

/* Reports the first wrong element on standard error. */
bool verify_buffer(const triton_riscv_buffer *buffer, double atol, double rtol);

void print_buffer(const triton_riscv_buffer *buffer);

/* Writes FOLDER/NAME.npy, or says why it cannot. */
bool save_buffers(const triton_riscv_buffer *buffers, int count, const char *folder);

#endif
