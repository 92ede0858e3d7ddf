/* From logits to a token. Temperature, top-k and top-p apply in Hugging Face's order. */
#include "sampling.h"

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

bool make_sampler(struct sampler *sampler, int count) {
  *sampler = (struct sampler){.count = count,
                              .logits = calloc(count, sizeof *sampler->logits),
                              .flags = calloc(count, sizeof *sampler->flags),
                              .candidates = calloc(count, sizeof *sampler->candidates)};
  return sampler->logits && sampler->flags && sampler->candidates;
}

void free_sampler(struct sampler *sampler) {
  free(sampler->logits);
  free(sampler->flags);
  free(sampler->candidates);
}

static uint32_t sample(struct sampler *sampler, uint32_t best) {
  const triton_riscv_generation_config *settings = &sampler->config;
  const float *logits = sampler->logits;
  int count = sampler->count;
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
  double rest = uniform(&sampler->config.seed) * total_weight(first, end - first);
  for (; first < end; first++)
    if ((rest -= first->weight) < 0)
      return first->token;
  return best;
}

bool choose_token(struct sampler *sampler, const struct logits_processors *processors,
                  const float *model_logits, struct sequence sequence, uint32_t *token) {
  int count = sampler->count;
  float *logits = memcpy(sampler->logits, model_logits, count * sizeof *logits);
  process_logits(processors, logits, sampler->flags, count, sequence);
  *token = likeliest(logits, count);
  /* If the model is sound, its settings have banned every token, or made one certain. */
  if (!isfinite(logits[*token]))
    return isfinite(model_logits[likeliest(model_logits, count)]);
  if (sampler->config.temperature > 0)
    *token = sample(sampler, *token);
  return true;
}

double log_probability(const float *logits, int count, uint32_t token) {
  float most = logits[likeliest(logits, count)];
  if (!isfinite(most))
    return NAN;
  double total = 0;
  for (int i = 0; i < count; i++)
    total += expf(logits[i] - most);
  return logits[token] - most - log(total);
}
