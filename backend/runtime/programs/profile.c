#include "exported.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct profile_row {
  triton_riscv_launch_time total;
  long calls;
};

typedef bool row_test(const triton_riscv_launch_time *, const triton_riscv_launch_time *);

static bool is_same_launch(const triton_riscv_launch_time *a, const triton_riscv_launch_time *b) {
  return a->index == b->index && a->function == b->function;
}

static bool is_same_module(const triton_riscv_launch_time *a, const triton_riscv_launch_time *b) {
  return !strcmp(a->module, b->module);
}

static void add(struct profile *profile, struct profile_row added, row_test *is_same) {
  for (struct profile_row *row = profile->rows; row < profile->rows + profile->count; row++) {
    if (is_same(&row->total, &added.total)) {
      row->total.seconds += added.total.seconds;
      row->calls += added.calls;
      return;
    }
  }
  profile->rows[profile->count++] = added;
}

static void observe(void *profile, const triton_riscv_launch_time *launch) {
  add(profile, (struct profile_row){.total = *launch, .calls = 1}, is_same_launch);
}

static size_t count_launches(const struct function *functions, int count) {
  size_t total = 0;
  for (int i = 0; i < count; i++) {
    const struct segment *last = &functions[i].segments[functions[i].segment_count - 1];
    total += last->first_launch + last->launch_count;
    total += count_launches(functions[i].variants, functions[i].variant_count);
  }
  return total;
}

void start_profile(struct profile *profile, triton_riscv_model *model) {
  size_t most = count_launches(this_plan->functions, this_plan->function_count);
  *profile = (struct profile){.rows = allocate(most, sizeof *profile->rows)};
  triton_riscv_model_observe(model, observe, profile);
}

static int slowest_first(const void *left, const void *right) {
  double a = ((const struct profile_row *)left)->total.seconds;
  double b = ((const struct profile_row *)right)->total.seconds;
  return (a < b) - (a > b);
}

static void print_table(struct profile *profile, bool by_launch) {
  qsort(profile->rows, profile->count, sizeof *profile->rows, slowest_first);
  double all = 0;
  for (size_t i = 0; i < profile->count; i++)
    all += profile->rows[i].total.seconds;
  fprintf(stderr, "\n%12s %6s %8s  %s\n", "ms", "%", "launches",
          by_launch ? "launch, kernel and module" : "module");
  for (size_t i = 0; i < profile->count; i++) {
    const triton_riscv_launch_time *total = &profile->rows[i].total;
    fprintf(stderr, "%12.3f %6.1f %8ld  ", total->seconds * 1e3,
            all ? 100 * total->seconds / all : 0, profile->rows[i].calls);
    if (by_launch)
      fprintf(stderr, "%s:%d  %s  ", total->function, total->index, total->kernel);
    fprintf(stderr, "%s\n", *total->module ? total->module : "(root)");
  }
}

void print_profile(struct profile *profile) {
  struct profile modules = {.rows = allocate(profile->count, sizeof *modules.rows)};
  for (size_t i = 0; i < profile->count; i++)
    add(&modules, profile->rows[i], is_same_module);
  print_table(profile, true);
  print_table(&modules, false);
  free(modules.rows);
  free(profile->rows);
}
