#include "conversation.h"

#include "answer.h"
#include "programs/io/input.h"
#include "prompt.h"
#include "text/text.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum { QUOTED_BYTES = 40 };

static void report_dropped(const struct messages *messages, triton_riscv_dropped_messages dropped) {
  const char *text = messages->at[dropped.first].content;
  size_t bytes = size_min((int64_t)strcspn(text, "\r\n"), QUOTED_BYTES);
  while (is_continuation(text[bytes]))
    bytes--;
  fprintf(stderr,
          "note: the context of %d tokens is full; dropped the %zu oldest message%s, from "
          "\"%.*s%s\" on\n",
          this_llm->context, dropped.count, dropped.count == 1 ? "" : "s", (int)bytes, text,
          text[bytes] ? "..." : "");
}

triton_riscv_llm_status next_prompt(struct conversation *conversation,
                                    triton_riscv_tokens *prompt) {
  triton_riscv_session *session = conversation->session;
  struct messages *messages = &conversation->messages;
  int context = this_llm->context;
  int wanted = conversation->config.max_tokens;
  int64_t for_answer = size_min(wanted < 0 ? context : wanted, context / 4);
  triton_riscv_dropped_messages dropped;
  triton_riscv_llm_status status =
      triton_riscv_session_fit_chat(session, messages->at, messages->count, conversation->sanitizes,
                                    context - for_answer, prompt, &dropped);
  /* All that is kept must be computed again, so make room for several turns at once. */
  if (!status && dropped.count && conversation->is_interactive)
    status = triton_riscv_session_fit_chat(session, messages->at, messages->count,
                                           conversation->sanitizes, context / 2, prompt, &dropped);
  if (!status)
    status = triton_riscv_session_check_prompt(session, *prompt);
  if (!status && dropped.count) {
    report_dropped(messages, dropped);
    remove_messages(messages, dropped.first, dropped.count);
  }
  return status;
}

static triton_riscv_session *answering;

/* NOLINTNEXTLINE(bugprone-signal-handler): it only sets an atomic flag. */
static void stop_answering(int unused) { triton_riscv_session_stop(answering); }

/* A message that cannot be answered is taken back. Ctrl-C ends only the answer. */
static bool answer(struct conversation *conversation) {
  struct messages *messages = &conversation->messages;
  triton_riscv_tokens prompt;
  if (next_prompt(conversation, &prompt)) {
    fprintf(stderr, "error: %s\n", triton_riscv_session_error(conversation->session));
    remove_messages(messages, messages->count - 1, 1);
    return false;
  }
  char *text;
  size_t bytes;
  FILE *copy = open_memstream(&text, &bytes);
  if (!copy)
    quit(FAILED, "out of memory");
  answering = conversation->session;
  sighandler_t earlier = signal(SIGINT, stop_answering);
  print_answer(conversation->session, prompt, &conversation->config, conversation->prints_ids,
               copy);
  signal(SIGINT, earlier);
  if (fclose(copy))
    quit(FAILED, "out of memory");
  keep_message(messages, "assistant", text);
  free(text);
  conversation->config.seed += 1UL << 32; /* Or each answer would have the same draws. */
  return true;
}

/* `line` has room for `most` bytes and a zero. False at the end of the input. */
static bool read_line(char *line, size_t most) {
  size_t count = 0;
  int byte;
  while ((byte = getchar()) != EOF && byte != '\n') {
    if (!byte)
      quit(FAILED, "the input has a zero byte, as UTF-16 has; give UTF-8");
    if (count == most)
      quit(FAILED, "a line has more than %zu bytes, which cannot fit the context", most);
    line[count++] = (char)byte;
  }
  if (ferror(stdin))
    quit(FAILED, "cannot read standard input: %s", strerror(errno));
  line[count && line[count - 1] == '\r' ? count - 1 : count] = 0;
  without_editors_marks(line);
  return byte != EOF || count;
}

bool converse(struct conversation *conversation) {
  struct messages *messages = &conversation->messages;
  bool is_well = true;
  if (messages->count && !strcmp(messages->at[messages->count - 1].role, "user"))
    is_well = answer(conversation);
  size_t most = triton_riscv_llm_most_text_bytes(this_llm);
  char *line = allocate(most, 1);
  for (fputs("> ", stderr); read_line(line, most); fputs("> ", stderr)) {
    if (!line[strspn(line, " \t")])
      continue;
    keep_message(messages, "user", line);
    is_well &= answer(conversation);
  }
  fputc('\n', stderr);
  free(line);
  return is_well;
}
