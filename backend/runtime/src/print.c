/* tl.device_print. A line is written in one piece, so that threads do not mix theirs. */
#include "triton_riscv/runtime.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static void print_to_stdout(const char *line, size_t length) {
  fwrite(line, 1, length, stdout);
  fflush(stdout);
}

static void (*_Atomic current_printer)(const char *, size_t) = print_to_stdout;

void triton_riscv_set_printer(void (*printer)(const char *, size_t)) { current_printer = printer; }

void triton_riscv_print(const char *format, ...) {
  char *line;
  va_list values;
  va_start(values, format);
  int length = vasprintf(&line, format, values);
  va_end(values);
  if (length < 0)
    return;
  if (length == 0 || line[length - 1] != '\n')
    line[length++] = '\n'; /* In place of the terminator. */
  current_printer(line, length);
  free(line);
}
