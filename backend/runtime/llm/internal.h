/* What the files of a session share, and the tables that an export writes for it. */
#ifndef TRITON_RISCV_LLM_INTERNAL_H
#define TRITON_RISCV_LLM_INTERNAL_H

#include "chat.h"
#include "network.h"
#include "sampling/sampler.h"
#include "stopping_criteria.h"

/* As generation_config.json has them. */
struct beam_settings {
  int count;
  double length_penalty;
  enum { WHEN_UNLIKELY_TO_IMPROVE, WHEN_ALL_HAVE_ENDED, WHEN_SURE } early_stopping;
};

struct triton_riscv_llm_tables {
  const struct plan *plan;
  const struct network_tables *network;
  const struct network_tables *draft; /* Or NULL. */
  float draft_cost;                   /* Of its pass, as a share of the model's. */
  uint32_t start_token;               /* Of the text that follows an encoder. */
  bool takes_audio;                   /* Its encoder does. */
  struct span end_tokens;
  struct beam_settings beams;
  struct logits_processors processors;
  struct stopping_criteria stopping;
  const struct tokenizer *tokenizer; /* Or NULL. */
  const struct chat *chat;           /* Or NULL. */
};

struct triton_riscv_session {
  const triton_riscv_llm *llm;
  struct network network, draft; /* They have one model, with the weights and state of both. */
  struct scores scores;
  struct list tokenized; /* What the caller was last given. */
  /* With room for the context and one token more. An encoder's source ends where the text starts.
   */
  uint32_t *room, *text;
  _Atomic bool is_stopped;
  char error[2048];
};

/* Sets the session's error, and returns `status`. */
__attribute__((format(printf, 3, 4))) triton_riscv_llm_status session_fail(
    triton_riscv_session *session, triton_riscv_llm_status status, const char *format, ...);

triton_riscv_llm_status model_failed(triton_riscv_session *session);
triton_riscv_llm_status not_finite(triton_riscv_session *session);
triton_riscv_llm_status no_memory(triton_riscv_session *session);
triton_riscv_llm_status require_weights(triton_riscv_session *session);

/* Fills the KV cache with the session's text up to before `end`, in a text of `length` tokens.
 * Gives the logits of the token at `end`, or NULL if the session was stopped first. */
triton_riscv_llm_status feed_text(triton_riscv_session *session, size_t end, size_t length,
                                  float **logits);

/* By an end token, or by one of the model's own stop strings. */
bool ends_text(const triton_riscv_session *session, struct span text);

/* Continues the sequence, whose tokens are the session's text, from the logits that follow it.
 * Leaves the best continuation there, and sets `length` to that text's. */
triton_riscv_llm_status search_beams(triton_riscv_session *session,
                                     const triton_riscv_generation_config *config,
                                     const struct logits_processors *processors,
                                     struct sequence sequence, float *logits, size_t *length);

#endif
