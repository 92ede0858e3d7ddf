/* Gives many files to an export's readers, in one process, and prints a line for each.
 *
 *     read_files npy FILE...        "DTYPE SHAPE HEX", or "refused"
 *     read_files weights FILE...    "accepted", or "refused"
 *
 * The first weights file is the model's own. It is linked with --wrap=exit. */
#include "model/plan.h"
#include "programs/npy_reader.h"

#include <setjmp.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static jmp_buf refusal;

void __wrap_exit(int status) { longjmp(refusal, 1); }

static void show_npy(const char *path) {
  triton_riscv_tensor tensor = read_npy(path, TRITON_RISCV_FLOAT32);
  printf("%s %s ", triton_riscv_dtypes[tensor.dtype].npy, triton_riscv_shape_text(&tensor).text);
  size_t bytes = triton_riscv_dtypes[tensor.dtype].bytes;
  for (int axis = 0; axis < tensor.rank; axis++)
    bytes *= tensor.shape[axis];
  for (size_t i = 0; i < bytes; i++)
    printf("%02x", ((unsigned char *)tensor.data)[i]);
  putchar('\n');
}

static void try_npy(const char *path) {
  int free_descriptor = dup(0);
  close(free_descriptor);
  if (setjmp(refusal)) {
    puts("refused");
    close(free_descriptor); /* The reader leaves its file to the program's end. */
  } else {
    show_npy(path);
  }
}

static struct plan plan_of(const char *path) {
  uint64_t header[5] = {0};
  FILE *file = fopen(path, "rb");
  fread(header, sizeof header, 1, file);
  fclose(file);
  return (struct plan){.weights_bytes = header[2], .weights_checksum = {header[3], header[4]}};
}

static void try_weights(const struct plan *plan, const char *path) {
  void *start = triton_riscv_map_weights(plan, path);
  puts(start ? "accepted" : "refused");
  if (start)
    munmap(start, plan->weights_bytes);
}

int main(int argc, char **argv) {
  struct plan plan = plan_of(argv[2]);
  for (int i = 2; i < argc; i++) {
    if (strcmp(argv[1], "npy"))
      try_weights(&plan, argv[i]);
    else
      try_npy(argv[i]);
  }
  return 0;
}
