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

/* The options that each task's program has, for its usage and for getopt_long. */
#define COMMON_USAGE                                                                               \
  "  --threads N       default: TRITON_RISCV_THREADS, or the usable cores\n"                       \
  "  --weights FILE    default: weights.bin beside this program\n"
#define PROFILE_USAGE "  --profile         time each launch of a kernel\n"
/* clang-format off */
#define COMMON_OPTIONS {"threads", 1, NULL, 't'}, {"weights", 1, NULL, 'w'}, {"help", 0, NULL, 'h'}, {0}
#define PROFILE_OPTION {"profile", 0, NULL, 'r'}
/* clang-format on */

struct common_options {
  const char *threads, *weights;
  bool profiles;
};

/* Takes a letter of getopt_long that the program has no use for. With --help, or an unknown option,
 * it ends the program. The usage has a %s for the program, the model's name and its CPU. */
void take_common_option(struct common_options *options, int letter, const char *usage,
                        const char *model);

/* With --profile, it reports as the program ends. */
void profile_if_asked(struct common_options options, triton_riscv_model *model);

triton_riscv_model *open_model(struct common_options options);

/* The times of a model's launches, for --profile. */
struct profile {
  struct profile_row *rows;
  size_t count;
};

void start_profile(struct profile *profile, triton_riscv_model *model);

/* To standard error, by launch and then by module. It frees the rows. */
void print_profile(struct profile *profile);

#endif
