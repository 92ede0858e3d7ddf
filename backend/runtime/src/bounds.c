/* TRITON_RISCV_CHECK=bounds: looks an address up among the launch's storages. */
#include "job.h"

#include <inttypes.h>
#include <stdio.h>

static uint64_t distance(const triton_riscv_storage *storage, uint64_t address) {
  return address < storage->start ? storage->start - address
         : address > storage->end ? address - storage->end
                                  : 0;
}

/* Where the address is, in elements of the access from the argument's pointer. */
static void locate(char *text, size_t room, const triton_riscv_storage *storage, uint64_t address,
                   int64_t bytes) {
  int64_t offset = address - storage->pointer;
  int64_t first = -((int64_t)(storage->pointer - storage->start) / bytes);
  int64_t last = (int64_t)(storage->end - storage->pointer) / bytes - 1;
  int used = snprintf(text, room, "offset %" PRId64 " of %s, whose storage ",
                      offset / bytes - (offset % bytes < 0), storage->name);
  if (last < first)
    snprintf(text + used, room - used, "holds no element");
  else
    snprintf(text + used, room - used, "has the offsets %" PRId64 " to %" PRId64, first, last);
}

uint64_t triton_riscv_check_access(const char *access, int32_t x, int32_t y, int32_t z,
                                   const triton_riscv_storage *table, uint64_t address,
                                   uint64_t bytes, int64_t slot) {
  if (address == UINT64_MAX)
    return 0;
  const triton_riscv_storage *nearest = NULL, *origin = NULL;
  for (const triton_riscv_storage *storage = table; storage->name[0]; storage++) {
    if (storage->start <= address && address < storage->end && bytes <= storage->end - address)
      return storage->end - bytes + 1;
    if (slot >= 0 && storage->slot == slot)
      origin = storage;
    if (!nearest || distance(storage, address) < distance(nearest, address))
      nearest = storage;
  }

  struct thread *thread = &triton_riscv_this_thread;
  thread->in_kernel = false;
  char place[256], other[256] = "";
  if (nearest)
    locate(place, sizeof place, origin ? origin : nearest, address, bytes);
  else
    snprintf(place, sizeof place, "address %#" PRIx64 ", and no argument is a tensor", address);
  if (origin && distance(nearest, address) < distance(origin, address))
    locate(other, sizeof other, nearest, address, bytes);
  triton_riscv_fail(thread->job, TRITON_RISCV_OUT_OF_BOUNDS, "program (%d, %d, %d): %s at %s%s%s",
                    x, y, z, access, place, *other ? "; the nearest argument has it at " : "",
                    other);
  _longjmp(thread->escape, 1);
}
