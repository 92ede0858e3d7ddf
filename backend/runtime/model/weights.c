/* Maps a weights file, and checks that it is whole and the model's own. docs/export.md has the
 * format. */
#include "plan.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FORMAT = 1 };

struct header {
  char magic[8];
  uint64_t format, bytes, checksum[2], zeros[3];
};

static bool is_intact(const struct header *header) {
  const uint32_t *words = (const uint32_t *)(header + 1);
  uint64_t count = (header->bytes - sizeof *header) / sizeof *words, sum = 0, sum_of_sums = 0;
#pragma GCC unroll 16
  for (uint64_t i = 0; i < count; i++) {
    sum += words[i];
    sum_of_sums += sum;
  }
  return sum == header->checksum[0] && sum_of_sums == header->checksum[1] &&
         !(header->zeros[0] | header->zeros[1] | header->zeros[2]);
}

static bool check(const struct plan *plan, const char *path, const struct header *header,
                  uint64_t bytes) {
  if (memcmp(header->magic, "TRVMODEL", sizeof header->magic) != 0)
    return triton_riscv_model_fail("%s is not a weights file, or its start is damaged", path);
  if (header->format != FORMAT)
    return triton_riscv_model_fail("the weights file %s has the format version %" PRIu64
                                   ", but this program reads version %d",
                                   path, header->format, FORMAT);
  if (header->bytes != bytes)
    return triton_riscv_model_fail("the weights file %s is damaged: it has %" PRIu64
                                   " bytes, and should have %" PRIu64 "; copy it again",
                                   path, bytes, header->bytes);
  if (!is_intact(header))
    return triton_riscv_model_fail(
        "the weights file %s is damaged: its checksum is wrong; copy it again", path);
  if (bytes != plan->weights_bytes ||
      memcmp(header->checksum, plan->weights_checksum, sizeof header->checksum) != 0)
    return triton_riscv_model_fail("the weights file %s belongs to another export", path);
  return true;
}

/* A small page holds a few rows of weights, and a core knows the places of only some hundreds.
 * Linux gives a file huge pages on few file systems, so a copy is the sure way; but no process
 * shares it. */
static void *in_huge_pages(void *file, size_t bytes) {
  enum { HUGE_PAGE = 2 << 20 };
  triton_riscv_huge_pages wanted = triton_riscv_huge_pages_wanted();
  if (wanted == TRITON_RISCV_NO_HUGE_PAGES)
    return file;
  char *room = wanted == TRITON_RISCV_COPY_TO_HUGE_PAGES
                   ? mmap(NULL, bytes + HUGE_PAGE, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                   : MAP_FAILED;
  if (room == MAP_FAILED) {
    madvise(file, bytes, MADV_HUGEPAGE);
    return file;
  }
  size_t page = sysconf(_SC_PAGESIZE), before = -(uintptr_t)room % HUGE_PAGE;
  char *copy = room + before;
  if (before)
    munmap(room, before);
  munmap(copy + (bytes + page - 1) / page * page, HUGE_PAGE - before);
  madvise(copy, bytes, MADV_HUGEPAGE);
  memcpy(copy, file, bytes);
  mprotect(copy, bytes, PROT_READ);
  munmap(file, bytes);
  return copy;
}

static void *map_whole(int file, size_t bytes, const char *path) {
  void *start = mmap(NULL, bytes, PROT_READ, MAP_PRIVATE, file, 0);
  if (start == MAP_FAILED)
    triton_riscv_model_fail("cannot map the weights file %s: %s", path, strerror(errno));
  return start;
}

void *triton_riscv_map_weights(const struct plan *plan, const char *path) {
  if (triton_riscv_wrong_tuning()) {
    triton_riscv_model_fail("%s", triton_riscv_wrong_tuning());
    return NULL;
  }
  void *start = MAP_FAILED;
  struct stat status;
  int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0 || fstat(file, &status))
    triton_riscv_model_fail("cannot open the weights file %s: %s", path, strerror(errno));
  else if (!S_ISREG(status.st_mode))
    triton_riscv_model_fail("the weights file %s is not a regular file", path);
  else if (status.st_size < (off_t)sizeof(struct header))
    triton_riscv_model_fail("the weights file %s is damaged: it has only %d bytes; copy it again",
                            path, (int)status.st_size);
  else
    start = map_whole(file, status.st_size, path);
  if (file >= 0)
    close(file);
  if (start == MAP_FAILED)
    return NULL;
  start = in_huge_pages(start, status.st_size);
  if (check(plan, path, start, status.st_size))
    return start;
  munmap(start, status.st_size);
  return NULL;
}
