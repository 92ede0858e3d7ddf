/* From a conversation to its tokens, as transformers' apply_chat_template. */
#ifndef TRITON_RISCV_CHAT_H
#define TRITON_RISCV_CHAT_H

#include "text/jinja/template.h"
#include "text/tokenizer.h"

struct chat {
  struct chat_template template;
  /* transformers' sanitize_control_tokens: only the template may write a control token, and one
   * that a message spells is tokenised as ordinary text. */
  bool sanitizes;
  struct added_tokens control_tokens;
};

/* Appends to `tokens`, or says in `error` why it cannot. */
enum chat_status tokenize_chat(const struct chat *chat, const struct tokenizer *tokenizer,
                               struct conversation conversation, struct list *tokens,
                               struct chat_error *error);

#endif
