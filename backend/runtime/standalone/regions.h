#ifndef TRITON_RISCV_REGIONS_H
#define TRITON_RISCV_REGIONS_H

#include "triton_riscv/standalone.h"

#include <stdbool.h>

/* Allocates and fills the region, between two pages that cannot be touched. */
bool map_region(triton_riscv_region *region);

bool region_has_changed(const triton_riscv_region *region);
void reset_region(const triton_riscv_region *region);

/* Whether `address` is in one of those two pages. */
bool region_is_beside(const triton_riscv_region *region, const void *address);

#endif
