/* A chat of several turns, which may outgrow the context. */
#ifndef TRITON_RISCV_CONVERSATION_H
#define TRITON_RISCV_CONVERSATION_H

#include "programs/io/messages.h"

struct conversation {
  triton_riscv_session *session;
  struct messages messages;
  triton_riscv_generation_config config;
  bool sanitizes, prints_ids, is_interactive;
};

/* The prompt for the next answer. It drops the oldest turns if it must, and says so. If it fails,
 * it has dropped none. */
triton_riscv_llm_status next_prompt(struct conversation *conversation, triton_riscv_tokens *prompt);

/* Answers each line of standard input. False if one had to be refused. */
bool converse(struct conversation *conversation);

#endif
