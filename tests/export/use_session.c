/* Uses a language model's library as a user's program would, and prints what it gets. */
#include "model.h"

#include <stdio.h>

/* The library's own files have these names too. */
int append, fail, tokenize;

static triton_riscv_session *session;
static uint32_t text[200];
static size_t length, stop_at;

static void take(void *unused, uint32_t token, const char *piece, size_t bytes) {
  text[length++] = token;
  if (length == stop_at)
    triton_riscv_session_stop(session);
}

static void show(const char *label, const uint32_t *ids, size_t count) {
  printf("%s:", label);
  for (size_t i = 0; i < count; i++)
    printf(" %u", ids[i]);
  puts("");
}

static void show_status(const char *label, triton_riscv_llm_status status) {
  printf("%s: %d %s\n", label, status, triton_riscv_session_error(session));
}

/* Continues the first `count` tokens of the text. */
static void generate(const char *label, size_t count, int most) {
  triton_riscv_generation_config config = triton_riscv_default_generation_config();
  config.max_tokens = most;
  config.ignore_eos = true;
  triton_riscv_generation_result result;
  length = count;
  triton_riscv_tokens prompt = {.ids = text, .count = count};
  triton_riscv_llm_status status =
      triton_riscv_session_generate(session, prompt, &config, take, NULL, &result);
  if (status) {
    show_status(label, status);
    return;
  }
  show(label, text, length);
  printf("%s result: %d %zu %zu\n", label, result.finish_reason, result.cached_tokens,
         result.new_tokens);
}

int main(int argc, char **argv) {
  session = triton_riscv_session_new(&model_llm);
  triton_riscv_tokens tokens;
  show_status("bad text", triton_riscv_session_tokenize(session, "caf\xe9", &tokens));
  triton_riscv_message messages[] = {{"user", "Hi"}, {"assistant", "Hello"}, {"user", "Why?"}};
  triton_riscv_session_chat(session, messages, 3, false, &tokens);
  show("chat", tokens.ids, tokens.count);
  triton_riscv_session_tokenize(session, "It's a truth that", &tokens);
  show("prompt", tokens.ids, tokens.count);
  for (size_t i = 0; i < tokens.count; i++)
    text[i] = tokens.ids[i];

  generate("no weights", tokens.count, 6);
  show_status("absent weights", triton_riscv_session_load(session, "absent"));
  triton_riscv_session_load(session, argv[1]);
  generate("bad limit", tokens.count, -2);
  generate("first", tokens.count, 6);
  generate("continued", tokens.count + 6, 4);
  text[2] = 77;
  generate("changed", tokens.count, 6);
  triton_riscv_session_reset(session);
  generate("reset", tokens.count, 6);
  stop_at = tokens.count + 2;
  generate("stopped", tokens.count, 6);
  stop_at = 0;
  generate("full", tokens.count, 100);
  triton_riscv_session_free(session);
}
