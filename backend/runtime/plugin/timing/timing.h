/* The timing model: each thread of the guest is one core of the description. */
#ifndef TRITON_RISCV_PLUGIN_TIMING_TIMING_H
#define TRITON_RISCV_PLUGIN_TIMING_TIMING_H

#include "../cache.h"
#include "../qemu.h"

#include <stdbool.h>

/* With `by_site`, each instruction's cycles and misses go to sites.h too. */
void watch_timing(struct tb *block, const uint32_t *words, bool by_site);

/* The guest's monotonic clock shows modelled time. By the host's, which runs a thousand times as
 * fast, no thread would spin for as long as it means to, and every launch would seem long. */
void before_system_call(int64_t number, uint64_t first, uint64_t second);
void after_system_call(int64_t result);

struct elapsed {
  uint64_t cycles, l1_misses, l2_misses;
};

/* Until the last of all threads' instructions so far is done. */
struct elapsed elapsed(void);

void reset_timing(void);

#endif
