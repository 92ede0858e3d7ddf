/* What the files of a session share, and the tables that an export writes for it. */
#ifndef TRITON_RISCV_LLM_INTERNAL_H
#define TRITON_RISCV_LLM_INTERNAL_H

#include "chat.h"
#include "model/plan.h"
#include "sampling.h"
#include "stopping_criteria.h"

/* The plan's functions. Both take tokens and their positions, and give the last one's logits.
 * With LongRoPE they also take the whole text's length. */
enum { PREFILL, DECODE };

struct triton_riscv_llm_tables {
  const struct plan *plan;
  int batch;               /* The most tokens in one pass. */
  int refills_cache_after; /* A text that outgrows this length is fed again. 0 means never. */
  struct span end_tokens;
  struct logits_processors processors;
  struct stopping_criteria stopping;
  const struct tokenizer *tokenizer; /* Or NULL. */
  const struct chat *chat;           /* Or NULL. */
};

struct triton_riscv_session {
  const triton_riscv_llm *llm;
  triton_riscv_model *model;
  struct sampler sampler;
  struct list tokenized; /* What the caller was last given. */
  uint32_t *text;        /* With room for the context and one token more. */
  size_t cached;         /* So many of the text's tokens are in the KV cache. */
  _Atomic bool is_stopped;
  char error[2048];
};

/* Sets the session's error, and returns `status`. */
__attribute__((format(printf, 3, 4))) triton_riscv_llm_status session_fail(
    triton_riscv_session *session, triton_riscv_llm_status status, const char *format, ...);

#endif
