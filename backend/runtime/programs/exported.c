#include "exported.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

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

const char *prepare_model(const char *weights_option, const char *threads_option) {
  choose_threads(threads_option);
  signal(SIGILL, on_illegal_instruction);
  return weights_option ? weights_option : weights_beside_program();
}
