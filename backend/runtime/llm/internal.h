/* What the files of a session share, and the tables that an export writes for it. */
#ifndef TRITON_RISCV_LLM_INTERNAL_H
#define TRITON_RISCV_LLM_INTERNAL_H

#include "chat.h"
#include "network.h"
#include "sampling/sampler.h"
#include "stopping_criteria.h"

struct triton_riscv_llm_tables {
  const struct plan *plan;
  const struct network_tables *network;
  const struct network_tables *draft; /* Or NULL. */
  float draft_cost;                   /* Of its pass, as a share of the model's. */
  struct span end_tokens;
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
  uint32_t *text;        /* With room for the context and one token more. */
  _Atomic bool is_stopped;
  char error[2048];
};

/* Sets the session's error, and returns `status`. */
__attribute__((format(printf, 3, 4))) triton_riscv_llm_status session_fail(
    triton_riscv_session *session, triton_riscv_llm_status status, const char *format, ...);

#endif
