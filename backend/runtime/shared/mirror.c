/* The host's half of a launch under the emulator: what is too slow in Python. */
#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* No page is smaller, so one write shows that the whole block can be written. */
enum { BLOCK = 4096 };
enum { FIXED_NOREPLACE = 0x100000 }; /* Older headers lack it. */

static void write_changes(volatile char *home, const char *before, const char *after) {
  for (size_t i = 0; i < BLOCK; i++)
    if (before[i] != after[i])
      home[i] = after[i];
}

/* Compares `length` bytes of `file` at `offset` with `before`, and stores those that differ at
 * `home`. Its other bytes are not touched: they may belong to objects that other threads use.
 * Returns the address that could not be written, or 0. */
uintptr_t triton_riscv_write_back(char *home, const char *before, size_t length, int file,
                                  int64_t offset) {
  char after[BLOCK];
  for (size_t block = 0; block < length; block += BLOCK) {
    if (pread(file, after, BLOCK, offset + block) != BLOCK)
      return (uintptr_t)(home + block);
    if (memcmp(before + block, after, BLOCK) == 0)
      continue;
    size_t first = block;
    while (before[first] == after[first - block])
      first++;
    /* A system call reports a read-only page, where a store would end the process. */
    if (pread(file, home + first, 1, offset + first) != 1)
      return (uintptr_t)(home + first);
    write_changes(home + block, before + block, after);
  }
  return 0;
}

/* Whether this process has anything mapped in the range. */
bool triton_riscv_has_memory_in(void *start, size_t length) {
  int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | FIXED_NOREPLACE;
  void *placed = mmap(start, length, PROT_NONE, flags, -1, 0);
  if (placed == MAP_FAILED)
    return errno == EEXIST;
  munmap(placed, length);
  return placed != start;
}
