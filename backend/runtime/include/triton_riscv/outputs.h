/* What standalone executables and exported programs write. A failure is reported on standard
 * error, and gives false. */
#ifndef TRITON_RISCV_OUTPUTS_H
#define TRITON_RISCV_OUTPUTS_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
  const char *name;       /* The file is NAME.npy. */
  const char *dictionary; /* NumPy's description of the array. */
  const void *data;
  size_t bytes;
} triton_riscv_npy_file;

/* Makes the folder and its parents, unless they are there. */
bool triton_riscv_make_folders(const char *folder);

/* No earlier file is replaced until all the new ones are whole. A link is replaced too, so what it
 * leads to never changes. */
bool triton_riscv_save_npy_files(const char *folder, const triton_riscv_npy_file *files, int count);

/* Whether all that was printed has reached standard output. */
bool triton_riscv_flush_output(void);

#endif
