/* What the peers' drivers share. Each runs in a folder that has its inputs as raw floats. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define REQUIRE(condition) ((condition) ? (void)0 : fail(#condition))

static inline void fail(const char *condition) {
  fprintf(stderr, "this does not hold: %s\n", condition);
  exit(1);
}

/* The counting plugin ends a lap at each write to standard output. */
static inline void lap(void) { REQUIRE(write(STDOUT_FILENO, "\n", 1) == 1); }

/* Aligned as our kernels' arrays are, with the spare bytes that XNNPACK may read. */
static inline float *allocate(size_t count) {
  float *array = aligned_alloc(64, (count * sizeof *array + 127) / 64 * 64);
  REQUIRE(array);
  return array;
}

static inline float *load(const char *name, size_t count) {
  float *array = allocate(count);
  FILE *file = fopen(name, "rb");
  REQUIRE(file && fread(array, sizeof *array, count, file) == count && !fclose(file));
  return array;
}

static inline void save(const float *array, size_t count) {
  FILE *file = fopen("out", "wb");
  REQUIRE(file && fwrite(array, sizeof *array, count, file) == count && !fclose(file));
}
