/* Reads tensors from NumPy's .npy files. A failure ends the program. */
#ifndef TRITON_RISCV_NPY_READER_H
#define TRITON_RISCV_NPY_READER_H

#include "model/model.h"

/* `wanted` only says whether a file of uint16 holds the bits of bfloat16. */
triton_riscv_tensor read_npy(const char *path, triton_riscv_dtype wanted);

#endif
