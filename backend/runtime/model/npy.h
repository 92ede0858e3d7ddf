/* Tensors in NumPy's .npy files. A failure ends the program. */
#ifndef TRITON_RISCV_NPY_H
#define TRITON_RISCV_NPY_H

#include "model.h"

/* `wanted` only says whether a file of uint16 holds the bits of bfloat16. */
triton_riscv_tensor read_npy(const char *path, triton_riscv_dtype wanted);

/* As output0.npy, output1.npy and so on. After a failure the earlier files are as they were. */
void save_outputs(const char *folder, const triton_riscv_tensor *outputs, int count);

#endif
