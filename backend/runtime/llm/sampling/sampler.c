/* From logits to a token. Temperature, top-k, top-p and min-p apply in Hugging Face's order. */
#include "sampler.h"

/* A search for the likeliest tokens goes down by so much, at most so many times. */
enum { SEARCH_STEP = 2, SEARCH_STEPS = 32 };
/* Tokens that are this far below the best, in temperatures, are drawn without a list of them. */
enum { TAIL_DEPTH = 5 };

struct range {
  struct candidate *first;
  int count;
};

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

/* No token that is below this is among the `wanted` likeliest. */
static float floor_of_likeliest(struct scores *scores, int wanted) {
  if (scores->settled_count < wanted)
    return -INFINITY;
  take_likeliest(scores->settled, scores->settled_count, wanted, INFINITY);
  return scores->settled[scores->settled_count - wanted].weight;
}

/* Gives the `wanted` likeliest of all tokens. `top` is no less than any score. The highest bounds
 * come first, since their scores raise the floor and so spare many others. */
static struct range settle_likeliest(struct scores *scores, float top, int wanted) {
  float floor = floor_of_likeliest(scores, wanted);
  for (int step = 1; step <= SEARCH_STEPS && top - (float)(step * SEARCH_STEP) > floor; step++) {
    settle_from(scores, top - (float)(step * SEARCH_STEP));
    floor = floor_of_likeliest(scores, wanted);
  }
  settle_from(scores, floor);
  take_likeliest(scores->settled, scores->settled_count, wanted, INFINITY);
  return (struct range){.first = scores->settled + scores->settled_count - wanted, .count = wanted};
}

/* Of the settled tokens, as `highest` would choose. */
static uint32_t best_settled(const struct scores *scores) {
  struct candidate best = scores->settled[0];
  for (int i = 1; i < scores->settled_count; i++) {
    struct candidate each = scores->settled[i];
    if (each.weight > best.weight || (each.weight == best.weight && each.token < best.token))
      best = each;
  }
  return best.token;
}

/* One draw of a token. The likeliest weighs 1. */
struct draw {
  struct scores *scores;
  triton_riscv_generation_config *config;
  uint32_t best;
};

static float weight_of(const struct draw *draw, uint32_t token) {
  const float *values = draw->scores->values;
  return expf((float)(((double)values[token] - values[draw->best]) / draw->config->temperature));
}

static double weigh(const struct draw *draw, struct range range) {
  for (int i = 0; i < range.count; i++)
    range.first[i].weight = weight_of(draw, range.first[i].token);
  return total_weight(range.first, range.count);
}

static struct range all_settled(const struct scores *scores) {
  return (struct range){.first = scores->settled, .count = scores->settled_count};
}

/* The fewest that have the share top_p of the weight. */
static struct range nucleus(const struct draw *draw, struct range range) {
  double enough = draw->config->top_p * weigh(draw, range);
  if (draw->config->top_p == 1)
    return range;
  int count = take_likeliest(range.first, range.count, range.count, enough);
  return (struct range){.first = range.first + range.count - count, .count = count};
}

/* What top-p and then min-p keep. */
static struct range kept_of(const struct draw *draw, struct range range) {
  range = nucleus(draw, range);
  int count = 0;
  for (int i = 0; i < range.count; i++) {
    struct candidate each = range.first[i];
    if (each.weight < draw->config->min_p)
      continue;
    range.first[i] = range.first[count];
    range.first[count++] = each;
  }
  return (struct range){.first = range.first, .count = count};
}

static bool is_among(struct range range, uint32_t token) {
  for (int i = 0; i < range.count; i++)
    if (range.first[i].token == token)
      return true;
  return false;
}

/* With the weights end to end, the token that lies at `place`. */
static uint32_t token_at(const struct draw *draw, struct range range, double place) {
  for (int i = 0; i < range.count; i++) {
    place -= range.first[i].weight;
    if (place < 0)
      return range.first[i].token;
  }
  return draw->best;
}

static uint32_t draw_among(const struct draw *draw, struct range range) {
  double total = total_weight(range.first, range.count);
  return token_at(draw, range, uniform(&draw->config->seed) * total);
}

/* Rejection sampling. The likely tokens lie end to end, and after them each token of the
 * vocabulary has a slot that no other one outweighs. A draw counts if it hits a weight. */
static uint32_t draw_among_all(const struct draw *draw) {
  struct scores *scores = draw->scores;
  double floor = scores->values[draw->best] - TAIL_DEPTH * draw->config->temperature;
  settle_from(scores, nextafterf((float)floor, -INFINITY));
  struct range likely = all_settled(scores);
  double total = weigh(draw, likely);
  double slot = exp(-TAIL_DEPTH);
  for (;;) {
    double place = uniform(&draw->config->seed) * (total + slot * scores->count);
    if (place < total)
      return token_at(draw, likely, place);
    uint32_t token = (uint32_t)(uniform(&draw->config->seed) * scores->count);
    double height = uniform(&draw->config->seed) * slot;
    if (height >= weight_of(draw, token) || is_among(likely, token))
      continue;
    settle_token(scores, token);
    if (height < weight_of(draw, token))
      return token;
  }
}

/* Whether the settled tokens prove that top-p keeps this one. The others can only add to the total,
 * provided that they are all less likely. */
static bool is_surely_kept(const struct draw *draw, uint32_t token) {
  float own = weight_of(draw, token);
  if (own <= exp(1 - TAIL_DEPTH))
    return false;
  struct range settled = all_settled(draw->scores);
  double total = weigh(draw, settled);
  double before = 0;
  for (int i = 0; i < settled.count; i++)
    if (settled.first[i].weight >= own && settled.first[i].token != token)
      before += settled.first[i].weight;
  return before < draw->config->top_p * total;
}

static uint32_t draw_without_top_k(const struct draw *draw) {
  const triton_riscv_generation_config *config = draw->config;
  uint32_t token = draw_among_all(draw);
  if (weight_of(draw, token) >= config->min_p &&
      (config->top_p == 1 || is_surely_kept(draw, token)))
    return token;
  /* Top-p needs the whole weight. For min-p alone, the floor has a margin for rounding. */
  double floor = draw->scores->values[draw->best] + config->temperature * log(config->min_p / 2);
  settle_from(draw->scores, config->top_p == 1 ? nextafterf((float)floor, -INFINITY) : -INFINITY);
  struct range kept = kept_of(draw, all_settled(draw->scores));
  /* Both draws give a kept token in proportion to its weight. */
  return is_among(kept, token) ? token : draw_among(draw, kept);
}

enum choice choose_token(struct scores *scores, triton_riscv_generation_config *config,
                         const struct logits_processors *processors, struct logits logits,
                         struct sequence sequence, uint32_t *token) {
  float top = start_scores(scores, logits, processors, sequence);
  bool has_top_k = config->temperature > 0 && config->top_k && config->top_k < scores->count;
  struct range likeliest = {0};
  if (isfinite(top)) {
    likeliest = settle_likeliest(scores, top, has_top_k ? config->top_k : 1);
    *token = best_settled(scores);
  } else {
    settle_from(scores, -INFINITY);
    *token = highest(scores->values, scores->count);
    if (has_top_k)
      likeliest = settle_likeliest(scores, top, config->top_k);
  }
  /* If the model is sound, its settings have banned every token, or made one certain. */
  bool is_finite = isfinite(scores->values[*token]);
  if (is_finite && config->temperature > 0) {
    struct draw draw = {.scores = scores, .config = config, .best = *token};
    *token = has_top_k ? draw_among(&draw, kept_of(&draw, likeliest)) : draw_without_top_k(&draw);
  }
  if (scores->has_failed)
    return REFINING_FAILED;
  bool is_sound = is_finite || isfinite(logits.values[highest(logits.values, scores->count)]);
  return is_sound ? CHOSEN : LOGITS_NOT_FINITE;
}

struct log_softmax log_softmax_of(const float *logits, int count) {
  float most = logits[highest(logits, count)];
  double total = 0;
  for (int i = 0; i < count; i++)
    total += expf(logits[i] - most);
  return (struct log_softmax){.most = most, .log_total = isfinite(most) ? log(total) : NAN};
}
