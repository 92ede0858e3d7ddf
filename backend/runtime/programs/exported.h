/* What the programs of an export share. */
#ifndef TRITON_RISCV_EXPORTED_H
#define TRITON_RISCV_EXPORTED_H

#include "model/plan.h"
#include "runner.h"

/* The export's plan, by a name that is the same for every model. */
extern const struct plan *const this_plan;

/* Call it just before opening the model. It chooses the threads, and returns the path of the
 * weights. Either option may be NULL, for the default. */
const char *prepare_model(const char *weights_option, const char *threads_option);

/* The times of a model's launches, for --profile. */
struct profile {
  struct profile_row *rows;
  size_t count;
};

void start_profile(struct profile *profile, triton_riscv_model *model);

/* To standard error, by launch and then by module. It frees the rows. */
void print_profile(struct profile *profile);

#endif
