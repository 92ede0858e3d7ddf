#include "command.h"

#include "triton_riscv/outputs.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { MAX_THREADS = 1024 };

void quit(int status, const char *format, ...) {
  va_list values;
  va_start(values, format);
  fputs("error: ", stderr);
  vfprintf(stderr, format, values);
  fputc('\n', stderr);
  va_end(values);
  exit(status);
}

void *allocate(size_t count, size_t bytes) {
  void *memory = calloc(count + 1, bytes);
  if (!memory)
    quit(FAILED, "out of memory");
  return memory;
}

char *read_file(const char *path, size_t most, size_t *bytes) {
  FILE *file = strcmp(path, "-") ? fopen(path, "rb") : stdin;
  char *text = allocate(most, 1);
  if (file)
    *bytes = fread(text, 1, most, file);
  if (!file || ferror(file))
    quit(FAILED, "cannot read %s: %s", path, strerror(errno));
  fclose(file);
  return text;
}

int64_t whole_number(const char *name, const char *text, int64_t least, int64_t most) {
  char *end;
  errno = 0;
  long long number = strtoll(text, &end, 10);
  if (errno || end == text || *end || number < least || number > most)
    quit(BAD_USAGE, "%s is '%s', but must be a whole number from %" PRId64 " to %" PRId64, name,
         text, least, most);
  return number;
}

static const char *weights_beside_program(void) {
  static const char name[] = "weights.bin";
  static char path[PATH_MAX + sizeof name];
  if (readlink("/proc/self/exe", path, PATH_MAX) < 0)
    quit(FAILED, "cannot find this program's folder: %s; pass --weights", strerror(errno));
  strcpy(strrchr(path, '/') + 1, name);
  return path;
}

/* The faulting thread is in a kernel, so it holds none of stdio's locks. */
static void on_illegal_instruction(int signal) {
  flockfile(stderr); /* If several threads meet one, one reports. */
  fprintf(stderr, "error: illegal instruction; the model needs a CPU that can run %s\n",
          this_plan->cpu);
  _exit(128 + signal);
}

triton_riscv_model *open_model(const char *weights, const char *threads) {
  const char *variable = getenv("TRITON_RISCV_THREADS");
  if (threads)
    triton_riscv_set_threads(whole_number("--threads", threads, 1, MAX_THREADS));
  else if (variable && *variable)
    triton_riscv_set_threads(whole_number("TRITON_RISCV_THREADS", variable, 1, MAX_THREADS));
  signal(SIGILL, on_illegal_instruction);
  triton_riscv_model *model =
      triton_riscv_model_open(this_plan, weights ? weights : weights_beside_program());
  if (!model)
    quit(FAILED, "%s", triton_riscv_model_error());
  return model;
}

void call_model(triton_riscv_model *model, int function, const triton_riscv_tensor *inputs,
                triton_riscv_tensor *outputs) {
  if (triton_riscv_model_call(model, &this_plan->functions[function], inputs, outputs))
    quit(FAILED, "%s", triton_riscv_model_error());
}

void flush_output(void) {
  if (!triton_riscv_flush_output())
    exit(FAILED);
}

double seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec + now.tv_nsec * 1e-9;
}
