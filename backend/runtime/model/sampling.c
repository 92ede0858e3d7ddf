/* From logits to a token. Temperature, top-k and top-p apply in Hugging Face's order. */
#include "sampling.h"

#include "command.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct candidate {
  float weight; /* Its logit, until the top k are known. */
  uint32_t token;
};

/* As for torch's argmax, a NaN is the greatest. */
static uint32_t likeliest(const float *logits, int count) {
  uint32_t best = 0;
  float most = -INFINITY;
#pragma GCC unroll 16
  for (int token = 0; token < count; token++) {
    if (__builtin_expect(logits[token] <= most, 1))
      continue;
    if (isnan(logits[token]))
      return token;
    best = token;
    most = logits[token];
  }
  return best;
}

static void require_finite(float greatest_logit) {
  if (!isfinite(greatest_logit))
    quit(FAILED, "the model's logits are not finite; try an export with --weights f32");
}

/* SplitMix64, in [0, 1). */
static double uniform(uint64_t *state) {
  uint64_t bits = *state += 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return ((bits ^ bits >> 31) >> 11) * 0x1p-53;
}

static void sift_down(struct candidate *heap, int count, int at) {
  struct candidate moved = heap[at];
  for (int child; (child = 2 * at + 1) < count; at = child) {
    child += child + 1 < count && heap[child + 1].weight > heap[child].weight;
    if (moved.weight >= heap[child].weight)
      break;
    heap[at] = heap[child];
  }
  heap[at] = moved;
}

/* Moves the likeliest to the end, until `most` are there or they weigh `enough`. Returns how many.
 * Few are wanted of tens of thousands, so this is a heap sort that stops early. */
static int take_likeliest(struct candidate *all, int count, int most, double enough) {
  for (int at = count / 2; at--;)
    sift_down(all, count, at);
  int left = count;
  for (double weight = 0; count - left < most && weight < enough;) {
    struct candidate best = all[0];
    all[0] = all[--left];
    sift_down(all, left, 0);
    all[left] = best;
    weight += best.weight;
  }
  return count - left;
}

static double total_weight(const struct candidate *candidates, int count) {
  double total = 0;
  for (int i = 0; i < count; i++)
    total += candidates[i].weight;
  return total;
}

uint32_t choose_token(struct sampler *sampler, const float *model_logits, int count,
                      struct sequence sequence) {
  const struct sampling_settings *settings = &sampler->settings;
  if (!sampler->processed_logits)
    sampler->processed_logits = allocate(count, sizeof *sampler->processed_logits);
  float *logits = memcpy(sampler->processed_logits, model_logits, count * sizeof *logits);
  process_logits(&settings->processors, logits, count, sequence);
  uint32_t best = likeliest(logits, count);
  if (!isfinite(logits[best])) {
    /* If the model is sound, its settings have banned every token, or made one certain. */
    require_finite(model_logits[likeliest(model_logits, count)]);
    return best;
  }
  if (!settings->samples || !settings->temperature)
    return best;
  if (!sampler->candidates)
    sampler->candidates = allocate(count, sizeof *sampler->candidates);
  struct candidate *first = sampler->candidates, *end = first + count;
  for (int token = 0; token < count; token++)
    first[token] = (struct candidate){logits[token], token};
  if (settings->top_k && settings->top_k < count)
    first = end - take_likeliest(first, count, settings->top_k, INFINITY);
  for (struct candidate *each = first; each < end; each++)
    each->weight = expf((each->weight - logits[best]) / settings->temperature);
  if (settings->top_p < 1) {
    double enough = settings->top_p * total_weight(first, end - first);
    first = end - take_likeliest(first, end - first, end - first, enough);
  }
  double rest = uniform(&sampler->random) * total_weight(first, end - first);
  for (; first < end; first++)
    if ((rest -= first->weight) < 0)
      return first->token;
  return best;
}

void free_sampler(struct sampler *sampler) {
  free(sampler->processed_logits);
  free(sampler->candidates);
}

double log_probability(const float *logits, int count, uint32_t token) {
  float most = logits[likeliest(logits, count)];
  require_finite(most);
  double total = 0;
  for (int i = 0; i < count; i++)
    total += expf(logits[i] - most);
  return logits[token] - most - log(total);
}
