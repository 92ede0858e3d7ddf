/* Saves arrays as .npy files. A failure is reported on standard error, and gives false. */
#ifndef TRITON_RISCV_NPY_WRITER_H
#define TRITON_RISCV_NPY_WRITER_H

#include <stdbool.h>
#include <stddef.h>

struct npy_file {
  const char *name;       /* The file is NAME.npy. */
  const char *dictionary; /* NumPy's description of the array. */
  const void *data;
  size_t bytes;
};

/* Makes the folder and its parents, unless they are there. */
bool make_folders(const char *folder);

/* No earlier file is replaced until all the new ones are whole. A link is replaced too, so what it
 * leads to never changes. */
bool save_npy_files(const char *folder, const struct npy_file *files, int count);

#endif
