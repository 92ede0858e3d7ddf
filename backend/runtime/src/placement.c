/* Which core each helper thread runs on. The thread that launches is the application's, and is
 * never moved. */
#include "triton_riscv/runtime.h"
#include "tuning.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char SYSTEM_CORES[] = "/sys/devices/system/cpu";

/* 0 if Linux has no such measure. */
static double speed_of(const char *folder, int core, const char *measure) {
  char path[4096], text[32] = "";
  snprintf(path, sizeof path, "%s/cpu%d/%s", folder, core, measure);
  FILE *file = fopen(path, "re");
  if (!file)
    return 0;
  bool is_read = fgets(text, sizeof text, file);
  fclose(file);
  return is_read ? strtod(text, NULL) : 0;
}

int triton_riscv_rank_cores(const char *folder, int *cores, int count) {
  double capacities[count], clocks[count];
  for (int sorted = 0; sorted < count; sorted++) {
    int core = cores[sorted], at = sorted;
    double capacity = speed_of(folder, core, "cpu_capacity");
    double clock = speed_of(folder, core, "cpufreq/cpuinfo_max_freq");
    for (; at && (capacities[at - 1] != capacity ? capacities[at - 1] < capacity
                                                 : clocks[at - 1] < clock);
         at--) {
      cores[at] = cores[at - 1];
      capacities[at] = capacities[at - 1];
      clocks[at] = clocks[at - 1];
    }
    cores[at] = core;
    capacities[at] = capacity;
    clocks[at] = clock;
  }
  int fastest = 0;
  while (fastest < count && capacities[fastest] == capacities[0] && clocks[fastest] == clocks[0])
    fastest++;
  return fastest;
}

/* Those of the calling thread's mask that TRITON_RISCV_CORES chooses; `ranked`, the fastest first.
 */
static int list_cores(int cores[CPU_SETSIZE], bool ranked) {
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof mask, &mask))
    return 0;
  int count = 0;
  for (int core = 0; core < CPU_SETSIZE; core++)
    if (CPU_ISSET(core, &mask))
      cores[count++] = core;
  bool only_fastest = triton_riscv_tuning()->cores == CORES_FASTEST;
  int fastest = ranked || only_fastest ? triton_riscv_rank_cores(SYSTEM_CORES, cores, count) : 0;
  return only_fastest ? fastest : count;
}

int triton_riscv_chosen_cores(void) {
  int cores[CPU_SETSIZE];
  return list_cores(cores, false);
}

/* RISC-V chips have four cores to an L2. Of more than two clusters, every other one is far. */
static bool are_far(int core, int other) { return (core / 4 + other / 4) % 2; }

bool triton_riscv_place_helper(int helper, int helpers, int busy) {
  const struct tuning *tuning = triton_riscv_tuning();
  bool is_far = are_far(helper + 1, 0); /* A guess, unless it is pinned. */
#if defined(__riscv)
  bool may_pin = tuning->pin != PIN_OFF;
#else
  bool may_pin = tuning->pin == PIN_ON;
#endif
  if (!may_pin && tuning->cores == CORES_ALL)
    return is_far;
  int cores[CPU_SETSIZE], count = list_cores(cores, true);
  /* With cores to spare, two processes would each pin their threads to the same few. */
  bool pins = may_pin && (tuning->pin == PIN_ON ? helpers < count : helpers + 1 == count);
  cpu_set_t mask;
  CPU_ZERO(&mask);
  for (int i = 0, others = 0; i < count; i++) {
    bool is_own = pins && cores[i] != busy && others++ == helper;
    if (is_own || !pins)
      CPU_SET(cores[i], &mask);
    if (is_own)
      is_far = are_far(cores[i], busy);
  }
  if (CPU_COUNT(&mask))
    sched_setaffinity(0, sizeof mask, &mask);
  return is_far;
}
