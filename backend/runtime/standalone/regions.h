#ifndef TRITON_RISCV_REGIONS_H
#define TRITON_RISCV_REGIONS_H

#include "triton_riscv/standalone.h"

#include <stdbool.h>

/* Allocates and fills the region. It ends where a page that cannot be touched begins, as nearly as
 * its alignment allows, and a pattern fills the room back to another such page. */
bool map_region(triton_riscv_region *region);

/* A byte of that pattern that has changed, or NULL. */
const char *find_stray_store(const triton_riscv_region *region);

/* Moves it to the start of a cache line, where a program's own buffers would be, and resets it. */
void align_region(triton_riscv_region *region);

bool region_has_changed(const triton_riscv_region *region);
void reset_region(const triton_riscv_region *region);

/* Whether `address` is in one of those two pages. */
bool region_is_beside(const triton_riscv_region *region, const void *address);

#endif
