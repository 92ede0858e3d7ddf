#include "scores.h"

#include <stdlib.h>
#include <string.h>

enum { RUN = 128 };

static int runs_of(const struct scores *scores) { return (scores->count + RUN - 1) / RUN; }

static int end_of_run(const struct scores *scores, int run) {
  return run + 1 < runs_of(scores) ? (run + 1) * RUN : scores->count;
}

uint32_t highest(const float *values, int count) {
  uint32_t best = 0;
  float most = -INFINITY;
#pragma GCC unroll 16
  for (int at = 0; at < count; at++) {
    if (__builtin_expect(values[at] <= most, 1))
      continue;
    if (isnan(values[at]))
      return at;
    best = at;
    most = values[at];
  }
  return best;
}

/* NaN if a value is, or if there are infinities of both signs. It has several chains and no branch,
 * as a core that issues in order would wait for each comparison. */
static float peak_of_run(const float *values) {
  enum { CHAINS = 4 };
  float peaks[CHAINS] = {-INFINITY, -INFINITY, -INFINITY, -INFINITY};
  float sums[CHAINS] = {0};
  for (int first = 0; first < RUN; first += CHAINS) {
    float some[CHAINS];
    for (int i = 0; i < CHAINS; i++)
      some[i] = values[first + i];
    for (int i = 0; i < CHAINS; i++) {
      peaks[i] = fmaxf(peaks[i], some[i]);
      sums[i] += some[i];
    }
  }
  return isnan(sums[0] + sums[1] + sums[2] + sums[3]) ? NAN : peaks[highest(peaks, CHAINS)];
}

bool make_scores(struct scores *scores, int count) {
  *scores = (struct scores){.count = count,
                            .values = calloc(count, sizeof *scores->values),
                            .is_settled = calloc(count, sizeof *scores->is_settled),
                            .settled = calloc(count, sizeof *scores->settled),
                            .peaks = calloc(count / RUN + 1, sizeof *scores->peaks),
                            .work = calloc(count, sizeof *scores->work),
                            .flags = calloc(count, sizeof *scores->flags),
                            .tokens = calloc(count, sizeof *scores->tokens)};
  return scores->values && scores->is_settled && scores->settled && scores->peaks && scores->work &&
         scores->flags && scores->tokens;
}

void free_scores(struct scores *scores) {
  free(scores->values);
  free(scores->is_settled);
  free(scores->settled);
  free(scores->peaks);
  free(scores->work);
  free(scores->flags);
  free(scores->tokens);
}

static void refine(struct scores *scores, int count) {
  struct logits logits = scores->logits;
  if (!scores->has_failed)
    scores->has_failed = !logits.refine(logits.context, scores->tokens, count, logits.values);
}

float start_scores(struct scores *scores, struct logits logits,
                   const struct logits_processors *processors, struct sequence sequence) {
  for (int i = 0; i < scores->settled_count; i++)
    scores->is_settled[scores->settled[i].token] = false;
  scores->settled_count = 0;
  scores->has_failed = false;
  scores->logits = logits;
  scores->processors = processors;
  scores->sequence = sequence;
  if (logits.refine && !keeps_upper_bounds(processors)) {
    for (int token = 0; token < scores->count; token++)
      scores->tokens[token] = token;
    refine(scores, scores->count);
    scores->logits.refine = NULL;
  }
  memcpy(scores->values, logits.values, scores->count * sizeof *scores->values);
  process_logits(processors, scores->values, scores->flags, scores->count, sequence);
  for (int run = 0; run < runs_of(scores); run++) {
    int first = run * RUN;
    const float *values = scores->values + first;
    int count = end_of_run(scores, run) - first;
    scores->peaks[run] = count == RUN ? peak_of_run(values) : values[highest(values, count)];
  }
  return scores->peaks[highest(scores->peaks, runs_of(scores))];
}

/* The first `count` of scores->tokens. A processor treats each token by itself, so it does no harm
 * that the rest of `work` holds no logits. */
static void settle(struct scores *scores, int count) {
  const int64_t *tokens = scores->tokens;
  if (scores->logits.refine && count) {
    refine(scores, count);
    for (int i = 0; i < count; i++)
      scores->work[tokens[i]] = scores->logits.values[tokens[i]];
    process_logits(scores->processors, scores->work, scores->flags, scores->count,
                   scores->sequence);
    for (int i = 0; i < count; i++)
      scores->values[tokens[i]] = scores->work[tokens[i]];
  }
  for (int i = 0; i < count; i++) {
    scores->is_settled[tokens[i]] = true;
    scores->settled[scores->settled_count++] =
        (struct candidate){.weight = scores->values[tokens[i]], .token = (uint32_t)tokens[i]};
  }
}

void settle_from(struct scores *scores, float floor) {
  int count = 0;
  for (int run = 0; run < runs_of(scores); run++) {
    if (scores->peaks[run] < floor)
      continue;
    for (int token = run * RUN, end = end_of_run(scores, run); token < end; token++)
      if (!(scores->values[token] < floor) && !scores->is_settled[token])
        scores->tokens[count++] = token;
  }
  settle(scores, count);
}

void settle_token(struct scores *scores, uint32_t token) {
  scores->tokens[0] = token;
  settle(scores, scores->is_settled[token] ? 0 : 1);
}
