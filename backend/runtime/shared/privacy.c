/* Asks Linux whether another process could have a tensor's memory mapped. */
#include "../src/launch.h"

#include <fcntl.h>
#include <unistd.h>

enum { PRESENT = 63, FILE_OR_SHARED = 61 }; /* Bits of an entry in the page map. */

static bool is_anonymous_and_private(uint64_t address) {
  /* Opened anew each time, as a descriptor would go on describing the parent after a fork. */
  int map = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
  if (map < 0)
    return false;
  uint64_t entry;
  ssize_t length = pread(map, &entry, sizeof entry, address / getpagesize() * sizeof entry);
  close(map);
  return length == sizeof entry && entry >> PRESENT && !(entry >> FILE_OR_SHARED & 1);
}

__attribute__((constructor)) static void ask_the_page_map(void) {
  triton_riscv_set_privacy(is_anonymous_and_private);
}
