#include "exported.h"

#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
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

/* NOLINTBEGIN(bugprone-signal-handler): the thread is in a kernel, and holds no lock of stdio. */
static void on_illegal_instruction(int signal) {
  flockfile(stderr); /* If several threads meet one, one reports. */
  fprintf(stderr, "error: illegal instruction; the model needs a CPU that can run %s\n",
          this_plan->cpu);
  _exit(128 + signal);
}
/* NOLINTEND(bugprone-signal-handler) */

const char *prepare_model(const char *weights_option, const char *threads_option) {
  choose_threads(threads_option);
  signal(SIGILL, on_illegal_instruction);
  return weights_option ? weights_option : weights_beside_program();
}

void take_common_option(struct common_options *options, int letter, const char *usage,
                        const char *model) {
  if (letter == 't') {
    options->threads = optarg;
  } else if (letter == 'w') {
    options->weights = optarg;
  } else if (letter == 'r') {
    options->profiles = true;
  } else {
    fprintf(letter == 'h' ? stdout : stderr, usage, program_invocation_name, model, this_plan->cpu);
    flush_output();
    exit(letter == 'h' ? 0 : BAD_USAGE);
  }
}

static struct profile final_profile;

static void print_final_profile(void) { print_profile(&final_profile); }

void profile_if_asked(struct common_options options, triton_riscv_model *model) {
  if (!options.profiles)
    return;
  start_profile(&final_profile, model);
  atexit(print_final_profile);
}

triton_riscv_model *open_model(struct common_options options) {
  triton_riscv_model *model =
      triton_riscv_model_open(this_plan, prepare_model(options.weights, options.threads));
  if (!model)
    quit(FAILED, "%s", triton_riscv_model_error());
  profile_if_asked(options, model);
  return model;
}
