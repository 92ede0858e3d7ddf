/* What the programs `run` and `generate` share. Whatever fails here ends the program. */
#ifndef TRITON_RISCV_COMMAND_H
#define TRITON_RISCV_COMMAND_H

#include "plan.h"

enum { FAILED = 1, BAD_USAGE = 2 };

/* The export's plan, by a name that is the same for every model. */
extern const struct plan *const this_plan;

__attribute__((format(printf, 2, 3))) _Noreturn void quit(int status, const char *format, ...);

/* Zeros. */
void *allocate(size_t count, size_t bytes);

/* Reads up to `most` bytes, and puts a 0 after them. `-` is standard input. */
char *read_file(const char *path, size_t most, size_t *bytes);

int64_t whole_number(const char *name, const char *text, int64_t least, int64_t most);

/* Either may be NULL, for the default. */
triton_riscv_model *open_model(const char *weights, const char *threads);

void call_model(triton_riscv_model *model, int function, const triton_riscv_tensor *inputs,
                triton_riscv_tensor *outputs);

/* Fails unless all that was printed has reached standard output. */
void flush_output(void);

double seconds(void);

#endif
