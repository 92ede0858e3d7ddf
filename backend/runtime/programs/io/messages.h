/* A conversation, and reading one from JSON in OpenAI's form. */
#ifndef TRITON_RISCV_MESSAGES_H
#define TRITON_RISCV_MESSAGES_H

#include "llm/session.h"

#include <yyjson.h>

/* It owns its texts. */
struct messages {
  triton_riscv_message *at;
  size_t count;
};

/* It copies both texts. False if memory runs out. */
bool add_message(struct messages *messages, const char *role, const char *content);
void remove_messages(struct messages *messages, size_t first, size_t count);
void free_messages(struct messages *messages);

/* NULL unless it is a string that has no zero character. */
const char *text_of(yyjson_val *value);

/* Adds those of a list. Returns NULL, or what is wrong, which lasts until the thread's next call.
 */
const char *read_messages(yyjson_val *list, struct messages *messages);

#endif
