/* Translates between the host's addresses and a board's, for kernels that convert pointers. */
#include "../src/launch.h"

/* A kernel may convert a pointer that lies outside its tensor, and step into the tensor later. */
static const uint64_t REACH = (uint64_t)1 << 30;

enum side { HOST, BOARD };

static const struct region *regions;
static size_t region_count;

void triton_riscv_set_regions(const struct region *mapped, size_t count) {
  regions = mapped;
  region_count = count;
}

static uint64_t start_of(const struct region *region, enum side side) {
  return side == HOST ? region->offset : region->address;
}

static uint64_t distance(const struct region *region, enum side side, uint64_t address) {
  uint64_t start = start_of(region, side), end = start + region->length;
  return address < start ? start - address : address < end ? 0 : address - end;
}

static const struct region *nearest_region(enum side side, uint64_t address) {
  size_t low = 0, high = region_count - 1;
  while (high - low > 1) {
    size_t middle = (low + high) / 2;
    if (start_of(&regions[middle], side) <= address)
      low = middle;
    else
      high = middle;
  }
  bool is_lower = distance(&regions[low], side, address) < distance(&regions[high], side, address);
  return &regions[is_lower ? low : high];
}

static uint64_t translate(uint64_t address, enum side from, enum side to) {
  if (!region_count)
    return address;
  const struct region *region = nearest_region(from, address);
  if (distance(region, from, address) > REACH)
    return address;
  return address - start_of(region, from) + start_of(region, to);
}

uint64_t triton_riscv_board_address(uint64_t host_address) {
  return translate(host_address, HOST, BOARD);
}

uint64_t triton_riscv_host_address(uint64_t board_address) {
  return translate(board_address, BOARD, HOST);
}
