#include "messages.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_MESSAGES = 10000 };

bool add_message(struct messages *messages, const char *role, const char *content) {
  triton_riscv_message *moved = reallocarray(messages->at, messages->count + 1, sizeof *moved);
  if (!moved)
    return false;
  messages->at = moved;
  triton_riscv_message added = {.role = strdup(role), .content = strdup(content)};
  moved[messages->count++] = added;
  return added.role && added.content;
}

void remove_messages(struct messages *messages, size_t first, size_t count) {
  for (size_t i = first; i < first + count; i++) {
    free((void *)messages->at[i].role);
    free((void *)messages->at[i].content);
  }
  messages->count -= count;
  for (size_t i = first; i < messages->count; i++)
    messages->at[i] = messages->at[i + count];
}

void free_messages(struct messages *messages) {
  remove_messages(messages, 0, messages->count);
  free(messages->at);
}

const char *text_of(yyjson_val *value) {
  const char *text = yyjson_get_str(value);
  return text && strlen(text) == yyjson_get_len(value) ? text : NULL;
}

/* A role goes into the prompt as it is, so only these are taken. */
static const char *role_of(yyjson_val *value) {
  static const char *const roles[] = {"system", "user", "assistant", "tool"};
  for (size_t i = 0; i < sizeof roles / sizeof *roles; i++)
    if (yyjson_equals_str(value, roles[i]))
      return roles[i];
  return yyjson_equals_str(value, "developer") ? "system" : NULL;
}

/* Parts of text become lines. False for any other content. */
static bool write_content(yyjson_val *content, FILE *out) {
  if (text_of(content))
    return fputs(text_of(content), out) >= 0;
  yyjson_arr_iter parts = yyjson_arr_iter_with(content);
  for (yyjson_val *part; (part = yyjson_arr_iter_next(&parts));) {
    const char *text = text_of(yyjson_obj_get(part, "text"));
    if (!text || !yyjson_equals_str(yyjson_obj_get(part, "type"), "text"))
      return false;
    fprintf(out, "%s%s", parts.idx > 1 ? "\n" : "", text);
  }
  return yyjson_is_arr(content);
}

static const char *read_message(yyjson_val *message, struct messages *messages) {
  const char *role = role_of(yyjson_obj_get(message, "role"));
  if (!role)
    return "needs a role: system, developer, user, assistant or tool";
  if (yyjson_arr_size(yyjson_obj_get(message, "tool_calls")))
    return "has tool_calls, which are not supported";
  char *content = NULL;
  size_t bytes;
  FILE *out = open_memstream(&content, &bytes);
  const char *fault = "does not fit in memory";
  if (out && !write_content(yyjson_obj_get(message, "content"), out))
    fault = "needs a content that is a text or a list of text parts, with no zero character";
  else if (out && !fflush(out) && !ferror(out) && add_message(messages, role, content))
    fault = NULL;
  if (out)
    fclose(out);
  free(content);
  return fault;
}

const char *read_messages(yyjson_val *list, struct messages *messages) {
  static _Thread_local char error[160];
  if (!yyjson_arr_size(list) || yyjson_arr_size(list) > MOST_MESSAGES)
    return "the messages must be a list of 1 to 10000 objects, each with a role and a content";
  yyjson_arr_iter each = yyjson_arr_iter_with(list);
  for (yyjson_val *message; (message = yyjson_arr_iter_next(&each));) {
    const char *fault = read_message(message, messages);
    if (fault) {
      snprintf(error, sizeof error, "message %zu %s", each.idx, fault);
      return error;
    }
  }
  return NULL;
}
