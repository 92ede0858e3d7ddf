#include "prompt.h"

#include "runner.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void require(triton_riscv_session *session, triton_riscv_llm_status status) {
  bool is_usage = status == TRITON_RISCV_LLM_BAD_ARGUMENT || status == TRITON_RISCV_LLM_UNSUPPORTED;
  if (status)
    quit(is_usage ? BAD_USAGE : FAILED, "%s", triton_riscv_session_error(session));
}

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

/* Reads up to `most` bytes, and puts a 0 after them. `-` is standard input. */
static char *read_file(const char *path, size_t most, size_t *bytes) {
  FILE *file = strcmp(path, "-") ? fopen(path, "rb") : stdin;
  char *text = allocate(most, 1);
  if (file)
    *bytes = fread(text, 1, most, file);
  if (!file || ferror(file))
    quit(FAILED, "cannot read %s: %s", path, strerror(errno));
  fclose(file);
  return text;
}

/* An editor's byte order mark and line ends are no part of what its user wrote. */
static char *without_editors_marks(char *text) {
  static const char byte_order_mark[] = "\xef\xbb\xbf";
  const char *from = text;
  if (!strncmp(from, byte_order_mark, strlen(byte_order_mark)))
    from += strlen(byte_order_mark);
  char *to = text;
  for (; *from; from++)
    if (from[0] != '\r' || from[1] != '\n')
      *to++ = *from;
  *to = 0;
  return text;
}

static char *read_text(triton_riscv_session *session, const char *path) {
  size_t most = triton_riscv_llm_most_text_bytes(this_llm), count;
  char *text = read_file(path, most + 1, &count);
  if (count > most)
    quit(FAILED, "%s has more than %zu bytes, which cannot fit the context of %d tokens", path,
         most, this_llm->context);
  if (strlen(text) < count)
    quit(FAILED, "%s has a zero byte at offset %zu, as UTF-16 has; save it as UTF-8", path,
         strlen(text));
  require(session, triton_riscv_session_check_text(session, text, path));
  return without_editors_marks(text);
}

static triton_riscv_tokens as_chat(triton_riscv_session *session, const char *text,
                                   struct prompt prompt) {
  if (this_llm->why_no_chat)
    quit(BAD_USAGE, "--chat cannot be used: %s", this_llm->why_no_chat);
  triton_riscv_message messages[2];
  size_t count = 0;
  if (prompt.system)
    messages[count++] = (triton_riscv_message){.role = "system", .content = prompt.system};
  messages[count++] = (triton_riscv_message){.role = "user", .content = text};
  triton_riscv_tokens tokens;
  require(session, triton_riscv_session_chat(session, messages, count, prompt.sanitizes, &tokens));
  return tokens;
}

triton_riscv_tokens prompt_tokens(triton_riscv_session *session, struct prompt prompt) {
  if (prompt.ids)
    return parse_ids(prompt.ids);
  if (this_llm->why_no_tokenizer)
    quit(BAD_USAGE, "this model takes only --ids: %s", this_llm->why_no_tokenizer);
  char *saved = prompt.file ? read_text(session, prompt.file) : NULL;
  const char *text = saved ? saved : prompt.text;
  triton_riscv_tokens tokens;
  if (prompt.is_chat)
    tokens = as_chat(session, text, prompt);
  else
    require(session, triton_riscv_session_tokenize(session, text, &tokens));
  free(saved);
  return tokens;
}
