/* A session's life, its errors, and what its calls share. */
#include "internal.h"

#include <stdarg.h>
#include <stdlib.h>

triton_riscv_session *triton_riscv_session_new(const triton_riscv_llm *llm) {
  triton_riscv_session *session = calloc(1, sizeof *session);
  if (!session)
    return NULL;
  session->llm = llm;
  session->room = calloc(2 * (size_t)llm->context + 1, sizeof *session->room);
  session->text = session->room ? session->room + llm->context : NULL;
  const struct triton_riscv_llm_tables *tables = llm->tables;
  int count = llm->vocabulary;
  if (session->text && make_scores(&session->scores, count) &&
      make_network(&session->network, tables->plan, tables->network, count) &&
      (!tables->draft || make_network(&session->draft, tables->plan, tables->draft, count)))
    return session;
  triton_riscv_session_free(session);
  return NULL;
}

triton_riscv_llm_status triton_riscv_session_load(triton_riscv_session *session,
                                                  const char *weights) {
  triton_riscv_model *model = triton_riscv_model_open(session->llm->tables->plan, weights);
  if (!model)
    return model_failed(session);
  triton_riscv_model_close(session->network.model);
  session->network.model = model;
  session->draft.model = model;
  triton_riscv_session_reset(session);
  return TRITON_RISCV_LLM_OK;
}

void triton_riscv_session_free(triton_riscv_session *session) {
  if (!session)
    return;
  triton_riscv_model_close(session->network.model);
  free_network(&session->network);
  free_network(&session->draft);
  free_scores(&session->scores);
  free(session->tokenized.at);
  free(session->room);
  free(session);
}

const char *triton_riscv_session_error(const triton_riscv_session *session) {
  return session->error;
}

triton_riscv_model *triton_riscv_session_model(const triton_riscv_session *session) {
  return session->network.model;
}

void triton_riscv_session_stop(triton_riscv_session *session) { session->is_stopped = true; }

/* Attention reads no position after a token's own, so the old keys and values need no erasing. */
void triton_riscv_session_reset(triton_riscv_session *session) {
  session->network.cached = 0;
  session->network.source_length = 0;
  session->draft.cached = 0;
}

triton_riscv_llm_status session_fail(triton_riscv_session *session, triton_riscv_llm_status status,
                                     const char *format, ...) {
  va_list values;
  va_start(values, format);
  vsnprintf(session->error, sizeof session->error, format, values);
  va_end(values);
  return status;
}

triton_riscv_llm_status model_failed(triton_riscv_session *session) {
  return session_fail(session, TRITON_RISCV_LLM_MODEL_FAILED, "%s", triton_riscv_model_error());
}

triton_riscv_llm_status not_finite(triton_riscv_session *session) {
  return session_fail(session, TRITON_RISCV_LLM_MODEL_FAILED,
                      "the model's logits are not finite; try an export with --weights f32");
}

triton_riscv_llm_status no_memory(triton_riscv_session *session) {
  return session_fail(session, TRITON_RISCV_LLM_NO_MEMORY, "out of memory");
}

triton_riscv_llm_status require_weights(triton_riscv_session *session) {
  if (session->network.model)
    return TRITON_RISCV_LLM_OK;
  return session_fail(session, TRITON_RISCV_LLM_BAD_ARGUMENT,
                      "the session's weights are not loaded");
}

triton_riscv_llm_status feed_text(triton_riscv_session *session, size_t end, size_t length,
                                  float **logits) {
  struct span text = {.at = session->text, .count = end};
  do {
    *logits = NULL;
    if (session->is_stopped)
      return TRITON_RISCV_LLM_OK;
    *logits = prefill(&session->network, text, length);
  } while (*logits && session->network.cached < end);
  return *logits ? TRITON_RISCV_LLM_OK : model_failed(session);
}

bool ends_text(const triton_riscv_session *session, struct span text) {
  const struct triton_riscv_llm_tables *tables = session->llm->tables;
  return find_row(tables->end_tokens, 1, rest_of(text, text.count - 1)) ||
         completes_stop_string(&tables->stopping, text);
}
