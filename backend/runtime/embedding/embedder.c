#include "tables.h"

#include <stdlib.h>
#include <string.h>

static bool read_text(const char *bytes, struct list *text) {
  size_t count = strnlen(bytes, TRITON_RISCV_MOST_EMBEDDED_BYTES + 1);
  if (count > TRITON_RISCV_MOST_EMBEDDED_BYTES)
    return triton_riscv_model_fail("the text has more than %d bytes",
                                   TRITON_RISCV_MOST_EMBEDDED_BYTES);
  size_t good = decode_utf8(bytes, count, text);
  return good == count ||
         triton_riscv_model_fail("the text is not UTF-8: see the byte 0x%02x at offset %zu",
                                 (unsigned char)bytes[good], good);
}

/* A text that is too long loses its end, but keeps the tokens that follow any text. */
static triton_riscv_task_status embed_tokens(triton_riscv_model *model,
                                             const triton_riscv_embedder *embedder,
                                             struct list tokens, float *embedding) {
  if (!tokens.count && !tokens.has_failed) {
    triton_riscv_model_fail("the text has no tokens");
    return TRITON_RISCV_TASK_BAD_INPUT;
  }
  size_t count = size_min((int64_t)tokens.count, embedder->most_tokens);
  int64_t *ids = tokens.has_failed ? NULL : calloc(count, sizeof *ids);
  if (!ids) {
    triton_riscv_model_fail("out of memory");
    return TRITON_RISCV_TASK_FAILED;
  }
  size_t cut = count - embedder->tables->tokenizer->tokens_after.count;
  for (size_t i = 0; i < count; i++)
    ids[i] = tokens.at[i < cut ? i : i + tokens.count - count];
  triton_riscv_tensor input = {
      .dtype = TRITON_RISCV_INT64, .rank = 1, .shape = {(int64_t)count}, .data = ids};
  triton_riscv_task_status status =
      triton_riscv_call_for_floats(model, embedder->tables->plan, input, embedding);
  free(ids);
  return status;
}

triton_riscv_task_status triton_riscv_embed(triton_riscv_model *model,
                                            const triton_riscv_embedder *embedder, const char *text,
                                            bool sanitize, float *embedding, size_t *tokens) {
  struct list characters = {0};
  extend(&characters, embedder->tables->prompt);
  if (!read_text(text, &characters)) {
    free(characters.at);
    return TRITON_RISCV_TASK_BAD_INPUT;
  }
  struct list made = tokenize_input(embedder->tables->tokenizer, span_of(characters), sanitize);
  finish_with(&made, characters);
  if (tokens)
    *tokens = made.count;
  triton_riscv_task_status status = embed_tokens(model, embedder, made, embedding);
  free(made.at);
  return status;
}
