/* From the flags of `generate` to its prompt. A failure ends the program. */
#ifndef TRITON_RISCV_PROMPT_H
#define TRITON_RISCV_PROMPT_H

#include "programs/io/messages.h"
#include "programs/sessions.h"

/* At most one of the first four is given. */
struct prompt {
  const char *text, *file, *ids, *messages, *system;
  bool is_chat, sanitizes;
};

/* Of a prompt that is no chat. */
triton_riscv_tokens prompt_tokens(triton_riscv_session *session, struct prompt prompt);

/* Of a chat. */
struct messages first_messages(struct prompt prompt);

/* As add_message. */
void keep_message(struct messages *messages, const char *role, const char *content);

#endif
