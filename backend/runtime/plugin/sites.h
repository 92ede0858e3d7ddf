#ifndef TRITON_RISCV_PLUGIN_SITES_H
#define TRITON_RISCV_PLUGIN_SITES_H

#include "qemu.h"

#include <stdio.h>

/* Counts what each instruction of the block costs, if its file's path matches `pattern`. */
void watch_sites(struct tb *block, const uint32_t *words, const char *pattern);

void reset_sites(void);

/* One line for each instruction that ran:
 * "ADDRESS INSTRUCTIONS BEATS VECTOR_INSTRUCTIONS VECTOR_BEATS PATH". */
void write_sites(FILE *out);

#endif
