#include "sessions.h"

#include <time.h>
#include <unistd.h>

triton_riscv_session *new_session(void) {
  triton_riscv_session *session = triton_riscv_session_new(this_llm);
  if (!session)
    quit(FAILED, "out of memory");
  return session;
}

void load_session(triton_riscv_session *session, struct common_options options) {
  require(session,
          triton_riscv_session_load(session, prepare_model(options.weights, options.threads)));
  profile_if_asked(options, triton_riscv_session_model(session));
}

void require(triton_riscv_session *session, triton_riscv_llm_status status) {
  bool is_usage = status == TRITON_RISCV_LLM_BAD_ARGUMENT || status == TRITON_RISCV_LLM_UNSUPPORTED;
  if (status)
    quit(is_usage ? BAD_USAGE : FAILED, "%s", triton_riscv_session_error(session));
}

uint64_t new_seed(void) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  return ((uint64_t)now.tv_sec << 30 | now.tv_nsec) ^ (uint64_t)getpid() << 40;
}
