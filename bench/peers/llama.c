/* llama BACKENDS MODEL logits ID...           writes the logits that follow each, as floats
 * llama BACKENDS MODEL score ID...            prints the log-probability of each but the first
 * llama BACKENDS MODEL continue TOKENS ID...  prints so many of the likeliest that follow
 * llama BACKENDS MODEL count THREADS CONTEXT ID...
 *                                             laps: start-up, the prompt, a token, one at CONTEXT;
 *                                             prints the likeliest after the second and the last
 * llama BACKENDS MODEL passes THREADS TOKENS ID...
 *                                             laps: the prompt; twice one token; twice TOKENS
 *
 * BACKENDS is the folder that has ggml's kernels. Settings are llama.cpp's defaults.
 */
#include "driver.h"

#include <llama.h>
#include <math.h>
#include <string.h>

enum { LONGEST = 512 };

static void log_errors(enum ggml_log_level level, const char *text, void *data) {
  if (level == GGML_LOG_LEVEL_ERROR)
    fputs(text, stderr);
}

static struct llama_context *open_model(const char *path, int threads) {
  struct llama_model *model = llama_model_load_from_file(path, llama_model_default_params());
  REQUIRE(model);
  struct llama_context_params settings = llama_context_default_params();
  settings.n_ctx = LONGEST;
  settings.n_threads = settings.n_threads_batch = threads;
  struct llama_context *context = llama_init_from_model(model, settings);
  REQUIRE(context);
  return context;
}

static int vocabulary(struct llama_context *context) {
  return llama_vocab_n_tokens(llama_model_get_vocab(llama_get_model(context)));
}

static int likeliest(struct llama_context *context) {
  const float *logits = llama_get_logits_ith(context, -1);
  int best = 0, words = vocabulary(context);
  for (int word = 1; word < words; word++)
    best = logits[word] > logits[best] ? word : best;
  return best;
}

static void decode_each(struct llama_context *context, llama_token *ids, int length) {
  struct llama_batch batch = llama_batch_get_one(ids, length);
  int8_t everywhere[LONGEST];
  batch.logits = memset(everywhere, 1, sizeof everywhere);
  REQUIRE(!llama_decode(context, batch));
}

static void write_logits(struct llama_context *context, llama_token *ids, int length) {
  decode_each(context, ids, length);
  for (int i = 0; i < length; i++)
    REQUIRE(fwrite(llama_get_logits_ith(context, i), sizeof(float), vocabulary(context), stdout));
}

static void score(struct llama_context *context, llama_token *ids, int length) {
  int words = vocabulary(context);
  decode_each(context, ids, length);
  for (int i = 1; i < length; i++) {
    const float *logits = llama_get_logits_ith(context, i - 1);
    double odds = 0;
    for (int word = 0; word < words; word++)
      odds += exp((double)logits[word] - logits[ids[i]]);
    printf("%d %f\n", ids[i], -log(odds));
  }
}

static void continue_text(struct llama_context *context, int tokens, llama_token *ids, int length) {
  for (; tokens; tokens--, length = 1) {
    REQUIRE(!llama_decode(context, llama_batch_get_one(ids, length)));
    printf("%d\n", ids[0] = likeliest(context));
  }
}

static void count(struct llama_context *context, int size, llama_token *ids, int length) {
  REQUIRE(size >= 2 && size <= length);
  lap();
  REQUIRE(!llama_decode(context, llama_batch_get_one(ids, length)));
  lap();
  int after_prompt = likeliest(context);
  /* The first token after a prompt builds a graph, which later ones use again. */
  REQUIRE(llama_memory_seq_rm(llama_get_memory(context), 0, size - 2, -1));
  for (int i = size - 2; i < size; i++) {
    REQUIRE(!llama_decode(context, llama_batch_get_one(&ids[i], 1)));
    lap();
  }
  printf("%d %d\n", after_prompt, likeliest(context));
}

/* Each pass runs twice, as the first builds a graph that the second uses again. */
static void passes(struct llama_context *context, int most, llama_token *ids, int length) {
  REQUIRE(!llama_decode(context, llama_batch_get_one(ids, length)));
  lap();
  for (int i = 0; i < 4; i++) {
    decode_each(context, ids, i < 2 ? 1 : most);
    lap();
    REQUIRE(llama_memory_seq_rm(llama_get_memory(context), 0, length, -1));
  }
}

int main(int argc, char **argv) {
  REQUIRE(argc >= 6 && argc - 4 <= LONGEST);
  llama_log_set(log_errors, NULL);
  ggml_backend_load_all_from_path(argv[1]);
  llama_backend_init();
  llama_token numbers[LONGEST];
  for (int i = 4; i < argc; i++)
    numbers[i - 4] = atoi(argv[i]);
  if (!strcmp(argv[3], "logits"))
    write_logits(open_model(argv[2], 2), numbers, argc - 4);
  else if (!strcmp(argv[3], "passes"))
    passes(open_model(argv[2], numbers[0]), numbers[1], numbers + 2, argc - 6);
  else if (!strcmp(argv[3], "score"))
    score(open_model(argv[2], 1), numbers, argc - 4);
  else if (!strcmp(argv[3], "continue"))
    continue_text(open_model(argv[2], 2), numbers[0], numbers + 1, argc - 5);
  else
    count(open_model(argv[2], numbers[0]), numbers[1], numbers + 2, argc - 6);
}
