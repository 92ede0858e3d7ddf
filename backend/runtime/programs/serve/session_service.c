#include "session_service.h"

triton_riscv_session *session;

const char *llm_name(void) { return this_llm->name; }

void open_session(struct common_options options) {
  if (this_llm->why_no_tokenizer)
    quit(BAD_USAGE, "this model takes no text: %s", this_llm->why_no_tokenizer);
  session = new_session();
  load_session(session, options);
}

void stop_session(void) { triton_riscv_session_stop(session); }

bool check_status(struct request *request, triton_riscv_llm_status status, const char *parameter) {
  if (!status)
    return true;
  if (status == TRITON_RISCV_LLM_TOO_LONG)
    request->fault.code = "context_length_exceeded";
  bool is_ours = status == TRITON_RISCV_LLM_NO_MEMORY || status == TRITON_RISCV_LLM_MODEL_FAILED;
  return fail(request, is_ours ? INTERNAL_ERROR : BAD_REQUEST, is_ours ? NULL : parameter, "%s",
              triton_riscv_session_error(session));
}
