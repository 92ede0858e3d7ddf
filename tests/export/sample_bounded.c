/* sample_bounded COUNT DRAWS TEMPERATURE TOP_K TOP_P PENALTY
 * Reads logits, and then their upper bounds. Prints each draw, and how many logits it asked for.
 * The text so far is the first ten tokens. */
#include "llm/sampling/sampler.h"

#include <stdlib.h>
#include <string.h>

struct layer {
  const float *exact;
  int refined;
};

static bool refine(void *context, const int64_t *tokens, int count, float *values) {
  struct layer *layer = context;
  for (int i = 0; i < count; i++)
    values[tokens[i]] = layer->exact[tokens[i]];
  layer->refined += count;
  return true;
}

int main(int argc, char **argv) {
  size_t count = strtoul(argv[1], NULL, 10);
  triton_riscv_generation_config config = {.temperature = strtod(argv[3], NULL),
                                           .top_k = (int)strtol(argv[4], NULL, 10),
                                           .top_p = strtod(argv[5], NULL)};
  struct logits_processors processors = {.repetition_penalty = strtof(argv[6], NULL)};
  static const uint32_t text[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9};
  struct sequence sequence = {.tokens = {.at = text, .count = 10}, .prompt_count = 10};
  float given[2 * count];
  float values[count];
  struct scores scores;
  bool is_well = make_scores(&scores, (int)count) && fread(given, sizeof given, 1, stdin);
  for (long draws = strtol(argv[2], NULL, 10); is_well && draws; draws--) {
    struct layer layer = {.exact = given};
    memcpy(values, given + count, sizeof values);
    struct logits logits = {.values = values, .refine = refine, .context = &layer};
    uint32_t token;
    is_well = choose_token(&scores, &config, &processors, logits, sequence, &token) == CHOSEN;
    printf("%u %d\n", token, layer.refined);
  }
  free_scores(&scores);
  return !is_well;
}
