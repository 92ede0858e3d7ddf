/* What the services share that have a session. */
#ifndef TRITON_RISCV_SESSION_SERVICE_H
#define TRITON_RISCV_SESSION_SERVICE_H

#include "programs/sessions.h"
#include "serve.h"

extern triton_riscv_session *session;

const char *llm_name(void);
void open_session(struct common_options options);
void stop_session(void);

/* Makes a failure the request's fault, and blames `parameter` unless it is the server's. */
bool check_status(struct request *request, triton_riscv_llm_status status, const char *parameter);

#endif
