/* A standalone executable: launches its kernel on the data that it carries, and checks them. */
#include "elements.h"
#include "npy_writer.h"
#include "regions.h"
#include "runner.h"

#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char USAGE[] = "usage: %s [--repeat N] [--threads N] [--print] [--save FOLDER]\n"
                            "Runs the kernel %s, compiled for %s, and checks its outputs.\n"
                            "  --repeat N     time N further launches\n"
                            "  --threads N    default: TRITON_RISCV_THREADS, or the usable cores\n"
                            "  --print        print each buffer after the launch\n"
                            "  --save FOLDER  write each buffer as FOLDER/NAME.npy\n";

static const char CHECK_HINT[] = "Build it with TRITON_RISCV_CHECK=bounds to learn the line.\n";

static triton_riscv_program *const program = &triton_riscv_this_program;

struct options {
  int repeat;
  bool print;
  const char *folder;
};

static struct options parse_options(int argc, char **argv) {
  static const struct option known[] = {
      {"repeat", required_argument, NULL, 'r'}, {"threads", required_argument, NULL, 't'},
      {"print", no_argument, NULL, 'p'},        {"save", required_argument, NULL, 's'},
      {"help", no_argument, NULL, 'h'},         {NULL, 0, NULL, 0}};
  struct options options = {.repeat = program->repeat};
  const char *threads = NULL;
  for (int letter; (letter = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
    if (letter == 'r') {
      options.repeat = whole_number("--repeat", optarg, 1, MAX_REPEAT);
    } else if (letter == 't') {
      threads = optarg;
    } else if (letter == 'p') {
      options.print = true;
    } else if (letter == 's') {
      options.folder = optarg;
    } else {
      fprintf(letter == 'h' ? stdout : stderr, USAGE, argv[0], program->name, program->cpu);
      exit(letter == 'h' ? 0 : BAD_USAGE);
    }
  }
  if (optind < argc)
    quit(BAD_USAGE, "unexpected argument '%s'; try --help", argv[optind]);
  choose_threads(threads);
  return options;
}

/* The faulting thread is in the kernel, so it holds none of stdio's locks. */
static void on_crash(int signal, siginfo_t *info, void *context) {
  flockfile(stderr); /* If several threads crash, one reports. */
  fprintf(stderr, "error: kernel %s crashed: %s", program->name, strsignal(signal));
  if (signal == SIGILL)
    fprintf(stderr, "; it needs a CPU that can run %s", program->cpu);
  for (int i = 0; signal == SIGSEGV && i < program->buffer_count; i++)
    if (region_is_beside(program->buffers[i].region, info->si_addr))
      fprintf(stderr, ", just outside the buffer %s", program->buffers[i].name);
  fputc('\n', stderr);
  if (signal == SIGSEGV && !program->storages)
    fputs(CHECK_HINT, stderr);
  _exit(128 + signal);
}

static void point_at_buffers(void) {
  for (int i = 0; i < program->buffer_count; i++) {
    const triton_riscv_buffer *buffer = &program->buffers[i];
    uintptr_t start = (uintptr_t)buffer->region->memory;
    program->arguments[buffer->slot] = start + buffer->offset;
    if (!program->storages)
      continue;
    triton_riscv_storage *storage = &program->storages[i];
    *storage = (triton_riscv_storage){start, start + buffer->region->bytes, start + buffer->offset,
                                      buffer->slot, ""};
    snprintf(storage->name, sizeof storage->name, "%s", buffer->name);
  }
  if (program->storages)
    program->arguments[program->storages_slot] = (uintptr_t)program->storages;
}

static bool stayed_inside(const triton_riscv_buffer *buffer) {
  const char *stray = find_stray_store(buffer->region);
  if (stray)
    fprintf(stderr, "error: kernel %s wrote just outside the buffer %s, at its byte %td\n%s",
            program->name, buffer->name, stray - (buffer->region->memory + buffer->offset),
            CHECK_HINT);
  return !stray;
}

static void prepare(void) {
  for (int i = 0; i < program->buffer_count; i++) {
    const triton_riscv_buffer *buffer = &program->buffers[i];
    if (!buffer->region->memory && !map_region(buffer->region))
      quit(FAILED, "no memory for the buffer %s", buffer->name);
  }
  point_at_buffers();
  struct sigaction action = {.sa_sigaction = on_crash, .sa_flags = SA_SIGINFO};
  sigaction(SIGSEGV, &action, NULL);
  sigaction(SIGBUS, &action, NULL);
  sigaction(SIGILL, &action, NULL);
}

/* Returns its duration in seconds. */
static double launch(void) {
  int threads = triton_riscv_threads();
  double start = triton_riscv_seconds();
  triton_riscv_status status =
      triton_riscv_launch(&program->function, program->arguments, program->grid, threads);
  double end = triton_riscv_seconds();
  if (status) {
    const char *what = status == TRITON_RISCV_ASSERTION_FAILED ? "device_assert failed in"
                       : status == TRITON_RISCV_OUT_OF_BOUNDS  ? "out of bounds in"
                       : status == TRITON_RISCV_TOO_MANY_WAIT  ? "cannot finish"
                                                               : "cannot launch";
    quit(FAILED, "%s kernel %s: %s", what, program->name, triton_riscv_error());
  }
  return end - start;
}

/* Each launch meets the same data: what the first one changed is put back, off the clock. */
static void time_launches(int count) {
  double *times = allocate(count, sizeof *times);
  bool changed[program->region_count + 1];
  for (int i = 0; i < program->region_count; i++) {
    changed[i] = region_has_changed(&program->regions[i]);
    align_region(&program->regions[i]);
  }
  point_at_buffers();
  for (int done = 0; done < count; done++) {
    for (int i = 0; i < program->region_count; i++)
      if (changed[i])
        reset_region(&program->regions[i]);
    times[done] = launch();
  }
  report_times(program->name, times, count);
  free(times);
}

int main(int argc, char **argv) {
  struct options options = parse_options(argc, argv);
  if (options.folder && !make_folders(options.folder))
    return FAILED;
  triton_riscv_own_all_memory();
  prepare();
  launch();
  bool passed = true;
  for (int i = 0; i < program->buffer_count; i++) {
    const triton_riscv_buffer *buffer = &program->buffers[i];
    if (options.print)
      print_buffer(buffer);
    passed &= stayed_inside(buffer);
    passed &= verify_buffer(buffer, program->atol, program->rtol);
  }
  if (options.folder)
    passed &= save_buffers(program->buffers, program->buffer_count, options.folder);
  if (!passed)
    return FAILED;
  if (options.repeat)
    time_launches(options.repeat);
  puts("PASS");
  flush_output();
  return 0;
}
