#ifndef TRITON_RISCV_PLUGIN_SITES_H
#define TRITON_RISCV_PLUGIN_SITES_H

#include "caches.h"
#include "qemu.h"

#include <stdbool.h>
#include <stdio.h>

/* Counts what each instruction of the block costs, if its file's path matches `pattern`. */
void watch_sites(struct tb *block, const uint32_t *words, const char *pattern);

/* Charges them to the instruction that this thread is executing. */
void charge_misses(struct misses misses);

void reset_sites(void);

/* One line for each instruction that ran:
 * "ADDRESS INSTRUCTIONS BEATS VECTOR_INSTRUCTIONS VECTOR_BEATS [L1_MISSES L2_MISSES] PATH". */
void write_sites(FILE *out, bool with_misses);

#endif
