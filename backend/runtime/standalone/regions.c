/* The memory behind a standalone program's buffers. */
#include "regions.h"

#include <string.h>
#include <sys/mman.h>

enum { ALIGNMENT = 64, PAGE = 1 << 16 /* A multiple of every page size. */ };

static uint64_t round_up(uint64_t bytes, uint64_t unit) { return (bytes + unit - 1) / unit * unit; }

static char *first_page(const triton_riscv_region *region) {
  return region->memory - ((uintptr_t)region->memory & (PAGE - 1));
}

/* It differs from place to place, so that a copy from beside one buffer to beside another shows. */
static char pattern_at(const char *place) { return (uintptr_t)place * 0x9E3779B97F4A7C15 >> 56; }

bool map_region(triton_riscv_region *region) {
  uint64_t usable = round_up(region->bytes, PAGE);
  char *base = mmap(NULL, usable + 3 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (base == MAP_FAILED)
    return false;
  char *start = (char *)round_up((uintptr_t)base + PAGE, PAGE), *end = start + usable;
  if (usable && mprotect(start, usable, PROT_READ | PROT_WRITE))
    return false;
  /* Overruns are the commoner fault, so the slack goes in front. */
  region->memory = end - round_up(region->bytes, region->alignment);
  for (char *place = start; place < region->memory; place++)
    *place = pattern_at(place);
  for (char *place = region->memory + region->bytes; place < end; place++)
    *place = pattern_at(place);
  if (region->initial)
    reset_region(region);
  return true;
}

const char *find_stray_store(const triton_riscv_region *region) {
  const char *start = first_page(region), *end = start + round_up(region->bytes, PAGE);
  for (const char *place = region->memory + region->bytes; place < end; place++)
    if (*place != pattern_at(place))
      return place;
  for (const char *place = region->memory; place-- > start;)
    if (*place != pattern_at(place))
      return place;
  return NULL;
}

void align_region(triton_riscv_region *region) {
  region->memory -= (uintptr_t)region->memory % ALIGNMENT;
  reset_region(region);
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
  uintptr_t start = (uintptr_t)first_page(region), end = start + round_up(region->bytes, PAGE);
  return (uintptr_t)address - end < PAGE || start - 1 - (uintptr_t)address < PAGE;
}
