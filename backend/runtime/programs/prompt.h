/* From the flags of `generate` to the prompt's tokens. A failure ends the program. */
#ifndef TRITON_RISCV_PROMPT_H
#define TRITON_RISCV_PROMPT_H

#include "llm/session.h"

/* The export's language model, by a name that is the same for every model. */
extern const triton_riscv_llm *const this_llm;

/* One of the first three is given. */
struct prompt {
  const char *text, *file, *ids, *system;
  bool is_chat, sanitizes;
};

triton_riscv_tokens prompt_tokens(triton_riscv_session *session, struct prompt prompt);

/* Ends the program with the session's error, unless the status is success. */
void require(triton_riscv_session *session, triton_riscv_llm_status status);

#endif
