#include "answer.h"

#include <inttypes.h>
#include <math.h>

static void print_score(void *total, uint32_t token, double log_probability) {
  printf("%" PRIu32 " %.6f\n", token, log_probability);
  flush_output();
  *(double *)total += log_probability;
}

void print_scores(triton_riscv_session *session, triton_riscv_tokens text) {
  double total = 0;
  require(session, triton_riscv_session_score(session, text, print_score, &total));
  printf("perplexity %.4f\n", exp(-total / (text.count - 1)));
  flush_output();
}

void print_tokens(triton_riscv_tokens tokens) {
  for (size_t i = 0; i < tokens.count; i++)
    printf("%s%" PRIu32, i ? "," : "", tokens.ids[i]);
  puts("");
  flush_output();
}

struct printer {
  bool as_ids;
  FILE *copy;
  size_t count;
};

static void print_token(void *context, uint32_t token, const char *text, size_t bytes) {
  struct printer *printer = context;
  if (printer->as_ids)
    printf("%s%" PRIu32, printer->count ? "," : "", token);
  else
    fwrite(text, 1, bytes, stdout);
  flush_output();
  printer->count++;
  if (printer->copy)
    fwrite(text, 1, bytes, printer->copy);
}

static void report_speed(const char *what, size_t tokens, double time) {
  if (tokens)
    fprintf(stderr, "%s: %zu token%s in %.2f s, %.2f tokens a second\n", what, tokens,
            tokens == 1 ? "" : "s", time, tokens / time);
}

static void report_passes(const triton_riscv_generation_result *result) {
  size_t passes = 0;
  for (int guesses = 0; guesses <= TRITON_RISCV_MOST_GUESSES; guesses++)
    passes += result->passes[guesses];
  if (!passes)
    return;
  fprintf(stderr, "passes: %zu, with %.2f tokens each; by guesses from 0:", passes,
          (double)(result->new_tokens - 1) / (double)passes);
  for (int guesses = 0; guesses <= TRITON_RISCV_MOST_GUESSES; guesses++)
    fprintf(stderr, " %zu", result->passes[guesses]);
  fputc('\n', stderr);
}

void print_answer(triton_riscv_session *session, triton_riscv_tokens prompt,
                  const triton_riscv_generation_config *config, bool as_ids, FILE *copy) {
  struct printer printer = {.as_ids = as_ids, .copy = copy};
  triton_riscv_generation_result result;
  require(session,
          triton_riscv_session_generate(session, prompt, config, print_token, &printer, &result));
  puts("");
  flush_output();
  if (result.finish_reason == TRITON_RISCV_FINISH_CONTEXT)
    fprintf(stderr, "stopped: the context of %d tokens is full; export with a longer --context\n",
            this_llm->context);
  if (!result.new_tokens)
    return;
  if (result.cached_tokens)
    fprintf(stderr, "cached: %zu tokens\n", result.cached_tokens);
  report_speed("prompt", prompt.count - result.cached_tokens, result.prompt_seconds);
  report_speed("decoding", result.new_tokens - 1, result.decoding_seconds);
  report_passes(&result);
}
