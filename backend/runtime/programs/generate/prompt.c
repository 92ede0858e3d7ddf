#include "prompt.h"

#include "programs/io/input.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_BYTES_OF_MESSAGES = 1 << 22 };

static triton_riscv_tokens parse_ids(const char *list) {
  static const char separators[] = ", \t\r\n[]";
  uint32_t *ids = allocate(strlen(list), sizeof *ids);
  size_t count = 0;
  char *copy = strcpy(allocate(strlen(list), 1), list);
  for (char *id = strtok(copy, separators); id; id = strtok(NULL, separators))
    ids[count++] = whole_number("a token of --ids", id, 0, this_llm->vocabulary - 1);
  free(copy);
  return (triton_riscv_tokens){.ids = ids, .count = count};
}

static char *read_prompt(const char *path) {
  char why[64];
  snprintf(why, sizeof why, "which cannot fit the context of %d tokens", this_llm->context);
  return read_text(path, (struct limit){triton_riscv_llm_most_text_bytes(this_llm), why});
}

triton_riscv_tokens prompt_tokens(triton_riscv_session *session, struct prompt prompt) {
  if (prompt.ids)
    return parse_ids(prompt.ids);
  char *saved = prompt.file ? read_prompt(prompt.file) : NULL;
  triton_riscv_tokens tokens;
  require(session, triton_riscv_session_tokenize(session, saved ? saved : prompt.text, &tokens));
  free(saved);
  return tokens;
}

void keep_message(struct messages *messages, const char *role, const char *content) {
  if (!add_message(messages, role, content))
    quit(FAILED, "out of memory");
}

/* The list may be within a request for a chat completion. */
static void load_messages(const char *path, struct messages *messages) {
  char *text = read_text(path, (struct limit){MOST_BYTES_OF_MESSAGES, "the limit for --messages"});
  yyjson_read_err error;
  yyjson_doc *document =
      yyjson_read_opts(text, strlen(text), YYJSON_READ_ALLOW_TRAILING_COMMAS, NULL, &error);
  if (!document) {
    size_t line = 1;
    for (size_t i = 0; i < error.pos; i++)
      line += text[i] == '\n';
    quit(FAILED, "%s is not JSON: %s, on line %zu", path, error.msg, line);
  }
  yyjson_val *root = yyjson_doc_get_root(document);
  const char *fault =
      read_messages(yyjson_is_obj(root) ? yyjson_obj_get(root, "messages") : root, messages);
  if (fault)
    quit(FAILED, "%s: %s", path, fault);
  yyjson_doc_free(document);
  free(text);
}

struct messages first_messages(struct prompt prompt) {
  struct messages messages = {0};
  if (prompt.system)
    keep_message(&messages, "system", prompt.system);
  if (prompt.messages)
    load_messages(prompt.messages, &messages);
  char *saved = prompt.file ? read_prompt(prompt.file) : NULL;
  if (saved || prompt.text)
    keep_message(&messages, "user", saved ? saved : prompt.text);
  free(saved);
  return messages;
}
