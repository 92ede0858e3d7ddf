/* The memory behind a standalone program's buffers. */
#include "regions.h"

#include <string.h>
#include <sys/mman.h>

enum { ALIGNMENT = 64, PAGE = 1 << 16 /* A multiple of every page size. */ };

static uint64_t round_up(uint64_t bytes, uint64_t unit) { return (bytes + unit - 1) / unit * unit; }

bool map_region(triton_riscv_region *region) {
  uint64_t usable = round_up(region->bytes, PAGE);
  char *base = mmap(NULL, usable + 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (base == MAP_FAILED || (usable && mprotect(base + PAGE, usable, PROT_READ | PROT_WRITE)))
    return false;
  /* Overruns are the commoner fault, so the slack goes in front. */
  region->memory = base + PAGE + usable - round_up(region->bytes, ALIGNMENT);
  if (region->initial)
    reset_region(region);
  return true;
}

bool region_has_changed(const triton_riscv_region *region) {
  const char *memory = region->memory;
  if (region->initial)
    return memcmp(memory, region->initial, region->bytes);
  return region->bytes && (memory[0] || memcmp(memory, memory + 1, region->bytes - 1));
}

void reset_region(const triton_riscv_region *region) {
  if (region->initial)
    memcpy(region->memory, region->initial, region->bytes);
  else
    memset(region->memory, 0, region->bytes);
}

bool region_is_beside(const triton_riscv_region *region, const void *address) {
  uintptr_t end = (uintptr_t)region->memory + round_up(region->bytes, ALIGNMENT);
  uintptr_t start = end - round_up(region->bytes, PAGE);
  return (uintptr_t)address - end < PAGE || start - 1 - (uintptr_t)address < PAGE;
}
