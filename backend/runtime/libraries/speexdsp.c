#include "libraries/speexdsp.h"

#include <stddef.h>

#define RESAMPLE_FULL_SINC_TABLE /* It takes a quarter of the multiplications. */
#define OVERRIDE_INNER_PRODUCT_SINGLE

/* Its own has one sum, for which an in-order core waits. A filter's length is a multiple of 8. */
static float inner_product_single(const float *taps, const float *samples, unsigned count) {
  enum { CHAINS = 8 };
  float sums[CHAINS] = {0};
  for (size_t first = 0; first < count; first += CHAINS)
    for (size_t i = 0; i < CHAINS; i++)
      sums[i] += taps[first + i] * samples[first + i];
  return ((sums[0] + sums[1]) + (sums[2] + sums[3])) + ((sums[4] + sums[5]) + (sums[6] + sums[7]));
}

#include <resample.c> /* NOLINT(bugprone-suspicious-include) */
