/* What the programs share that have a session. A failure ends the program. */
#ifndef TRITON_RISCV_SESSIONS_H
#define TRITON_RISCV_SESSIONS_H

#include "exported.h"
#include "llm/session.h"

/* The export's language model, by a name that is the same for every model. */
extern const triton_riscv_llm *const this_llm;

triton_riscv_session *new_session(void);
void load_session(triton_riscv_session *session, struct common_options options);

/* Ends the program with the session's error, unless the status is success. */
void require(triton_riscv_session *session, triton_riscv_llm_status status);

/* For sampling. */
uint64_t new_seed(void);

#endif
