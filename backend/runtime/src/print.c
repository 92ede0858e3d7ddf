/* tl.device_print. A line is written in one piece, so that threads do not mix theirs. */
#include "job.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static void print_to_stdout(const char *line, size_t length) {
  fwrite(line, 1, length, stdout);
  fflush(stdout);
}

static void (*_Atomic current_printer)(const char *, size_t) = print_to_stdout;

void triton_riscv_set_printer(void (*printer)(const char *, size_t)) { current_printer = printer; }

static void print_line(const char *format, va_list values) {
  char *line;
  int length = vasprintf(&line, format, values);
  if (length < 0)
    return;
  if (length == 0 || line[length - 1] != '\n')
    line[length++] = '\n'; /* In place of the terminator. */
  current_printer(line, length);
  free(line);
}

void triton_riscv_print(const char *format, ...) {
  struct thread *thread = &triton_riscv_this_thread;
  thread->in_kernel = false; /* The C library takes locks. */
  va_list values;
  va_start(values, format);
  print_line(format, values);
  va_end(values);
  if (!enter_kernel(thread))
    _longjmp(thread->escape, 1);
}
