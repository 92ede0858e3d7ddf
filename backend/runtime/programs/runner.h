/* What all our programs share: standalone executables, and those of an export. Whatever fails here
 * ends the program. */
#ifndef TRITON_RISCV_RUNNER_H
#define TRITON_RISCV_RUNNER_H

#include <stddef.h>
#include <stdint.h>

enum { FAILED = 1, BAD_USAGE = 2, MAX_REPEAT = 10000000 };

__attribute__((format(printf, 2, 3))) _Noreturn void quit(int status, const char *format, ...);

/* Zeros, with room for one element more. */
void *allocate(size_t count, size_t bytes);

int64_t whole_number(const char *name, const char *text, int64_t least, int64_t most);

/* From the value of --threads, or if that is NULL, from TRITON_RISCV_THREADS. */
void choose_threads(const char *option);

/* Prints the least, the median and the greatest of some durations in seconds, which it sorts. */
void report_times(const char *what, double *times, int count);

/* Fails unless all that was printed has reached standard output. */
void flush_output(void);

#endif
