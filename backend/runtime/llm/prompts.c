/* From a text or a conversation to a prompt's tokens. */
#include "internal.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

triton_riscv_llm_status triton_riscv_session_check_text(triton_riscv_session *session,
                                                        const char *text, const char *name) {
  size_t good = decode_utf8(text, strlen(text), NULL);
  if (text[good])
    return session_fail(session, TRITON_RISCV_LLM_BAD_TEXT,
                        "%s is not UTF-8: see the byte 0x%02x at offset %zu", name,
                        (unsigned char)text[good], good);
  return TRITON_RISCV_LLM_OK;
}

static triton_riscv_llm_status decode(triton_riscv_session *session, const char *bytes,
                                      const char *name, struct list *text) {
  size_t count = strlen(bytes);
  if (decode_utf8(bytes, count, text) < count)
    return triton_riscv_session_check_text(session, bytes, name);
  if (text->has_failed)
    return no_memory(session);
  return TRITON_RISCV_LLM_OK;
}

/* The session takes `made` over. */
static triton_riscv_llm_status hand_out(triton_riscv_session *session, struct list made,
                                        triton_riscv_llm_status status,
                                        triton_riscv_tokens *tokens) {
  free(session->tokenized.at);
  session->tokenized = made;
  if (made.has_failed)
    status = no_memory(session);
  *tokens = (triton_riscv_tokens){.ids = made.at, .count = status ? 0 : made.count};
  return status;
}

static triton_riscv_llm_status tokenize_prompt(triton_riscv_session *session, const char *bytes,
                                               bool is_plain, triton_riscv_tokens *tokens) {
  const struct tokenizer *tokenizer = session->llm->tables->tokenizer;
  if (!tokenizer)
    return session_fail(session, TRITON_RISCV_LLM_UNSUPPORTED, "%s",
                        session->llm->why_no_tokenizer);
  struct list text = {0};
  struct list made = {0};
  triton_riscv_llm_status status = decode(session, bytes, "the prompt", &text);
  if (!status)
    made = tokenize_input(tokenizer, span_of(text), is_plain);
  free(text.at);
  return hand_out(session, made, status, tokens);
}

triton_riscv_llm_status triton_riscv_session_tokenize(triton_riscv_session *session,
                                                      const char *text,
                                                      triton_riscv_tokens *tokens) {
  return tokenize_prompt(session, text, false, tokens);
}

triton_riscv_llm_status triton_riscv_session_tokenize_plain(triton_riscv_session *session,
                                                            const char *text,
                                                            triton_riscv_tokens *tokens) {
  return tokenize_prompt(session, text, true, tokens);
}

/* `texts` gets each message's role and content, which `decoded` points to. */
static triton_riscv_llm_status decode_messages(triton_riscv_session *session,
                                               const triton_riscv_message *messages, size_t count,
                                               struct list *texts, struct message *decoded) {
  for (size_t i = 0; i < count; i++) {
    if (!messages[i].role || !messages[i].content)
      return session_fail(session, TRITON_RISCV_LLM_BAD_ARGUMENT,
                          "message %zu lacks its role or its content", i);
    struct list *role = &texts[2 * i], *content = &texts[2 * i + 1];
    char what[64];
    snprintf(what, sizeof what, "the %.40s message", messages[i].role);
    triton_riscv_llm_status status = decode(session, messages[i].role, "a message's role", role);
    if (!status)
      status = decode(session, messages[i].content, what, content);
    if (status)
      return status;
    decoded[i] = (struct message){.role = span_of(*role), .content = span_of(*content)};
  }
  return TRITON_RISCV_LLM_OK;
}

static triton_riscv_llm_status apply_template(triton_riscv_session *session,
                                              const struct message *messages, size_t count,
                                              bool sanitize, struct list *made) {
  static const triton_riscv_llm_status statuses[] = {
      [CHAT_REJECTED] = TRITON_RISCV_LLM_BAD_ARGUMENT,
      [CHAT_FAILED] = TRITON_RISCV_LLM_BAD_ARGUMENT,
      [CHAT_UNSUPPORTED] = TRITON_RISCV_LLM_UNSUPPORTED,
      [CHAT_TOO_LARGE] = TRITON_RISCV_LLM_UNSUPPORTED};
  const struct triton_riscv_llm_tables *tables = session->llm->tables;
  struct conversation conversation = {
      .messages = messages, .count = count, .add_generation_prompt = true};
  clock_gettime(CLOCK_REALTIME, &conversation.now);
  struct chat chat = *tables->chat;
  chat.sanitizes |= sanitize;
  struct chat_error error;
  enum chat_status status = tokenize_chat(&chat, tables->tokenizer, conversation, made, &error);
  return status ? session_fail(session, statuses[status], "%s", error.message)
                : TRITON_RISCV_LLM_OK;
}

triton_riscv_llm_status triton_riscv_session_chat(triton_riscv_session *session,
                                                  const triton_riscv_message *messages,
                                                  size_t count, bool sanitize,
                                                  triton_riscv_tokens *tokens) {
  if (!session->llm->tables->chat)
    return session_fail(session, TRITON_RISCV_LLM_UNSUPPORTED, "%s", session->llm->why_no_chat);
  struct list made = {0}, *texts = calloc(2 * count + 1, sizeof *texts);
  struct message *decoded = calloc(count + 1, sizeof *decoded);
  made.has_failed = !texts || !decoded;
  triton_riscv_llm_status status = made.has_failed
                                       ? TRITON_RISCV_LLM_NO_MEMORY
                                       : decode_messages(session, messages, count, texts, decoded);
  if (!status)
    status = apply_template(session, decoded, count, sanitize, &made);
  for (size_t i = 0; texts && i < 2 * count; i++)
    free(texts[i].at);
  free(texts);
  free(decoded);
  return hand_out(session, made, status, tokens);
}

static bool has_role(triton_riscv_message message, const char *role) {
  return !strcmp(message.role, role);
}

/* The conversation without the messages from `first` to before `resumed`. `kept` is room for it. */
static triton_riscv_llm_status chat_without(triton_riscv_session *session,
                                            const triton_riscv_message *messages, size_t count,
                                            size_t first, size_t resumed, bool sanitize,
                                            triton_riscv_message *kept,
                                            triton_riscv_tokens *tokens) {
  memcpy(kept, messages, first * sizeof *kept);
  memcpy(kept + first, messages + resumed, (count - resumed) * sizeof *kept);
  return triton_riscv_session_chat(session, kept, first + count - resumed, sanitize, tokens);
}

triton_riscv_llm_status
triton_riscv_session_fit_chat(triton_riscv_session *session, const triton_riscv_message *messages,
                              size_t count, bool sanitize, size_t most_tokens,
                              triton_riscv_tokens *tokens, triton_riscv_dropped_messages *dropped) {
  *dropped = (triton_riscv_dropped_messages){0};
  triton_riscv_llm_status status =
      triton_riscv_session_chat(session, messages, count, sanitize, tokens);
  if (status || tokens->count <= most_tokens)
    return status;
  size_t first = 0;
  while (first < count && has_role(messages[first], "system"))
    first++;
  struct list turns = {0}; /* Where each starts. */
  for (size_t i = first; i < count; i++)
    if (has_role(messages[i], "user"))
      append(&turns, i);
  triton_riscv_message *kept = calloc(count + 1, sizeof *kept);
  if (!kept || turns.has_failed)
    status = no_memory(session);
  if (kept && turns.count) {
    size_t low = 0;
    for (size_t high = turns.count - 1; !status && low < high;) {
      size_t middle = (low + high) / 2;
      status =
          chat_without(session, messages, count, first, turns.at[middle], sanitize, kept, tokens);
      if (tokens->count <= most_tokens)
        high = middle;
      else
        low = middle + 1;
    }
    *dropped = (triton_riscv_dropped_messages){.first = first, .count = turns.at[low] - first};
    if (!status)
      status = chat_without(session, messages, count, first, turns.at[low], sanitize, kept, tokens);
  }
  free(kept);
  free(turns.at);
  return status;
}

triton_riscv_llm_status triton_riscv_session_check_prompt(triton_riscv_session *session,
                                                          triton_riscv_tokens prompt) {
  const triton_riscv_llm *llm = session->llm;
  if (!prompt.count)
    return session_fail(session, TRITON_RISCV_LLM_BAD_ARGUMENT, "the prompt is empty");
  if (prompt.count > (size_t)llm->context)
    return session_fail(
        session, TRITON_RISCV_LLM_TOO_LONG,
        "the prompt has %zu tokens, but the context holds %d; export with a longer --context",
        prompt.count, llm->context);
  for (size_t i = 0; i < prompt.count; i++)
    if (prompt.ids[i] >= (uint32_t)llm->vocabulary)
      return session_fail(session, TRITON_RISCV_LLM_BAD_TEXT,
                          "the prompt has the token %" PRIu32 ", but the model has only %d",
                          prompt.ids[i], llm->vocabulary);
  return TRITON_RISCV_LLM_OK;
}

size_t triton_riscv_llm_most_text_bytes(const triton_riscv_llm *llm) {
  const struct tokenizer *tokenizer = llm->tables->tokenizer;
  return tokenizer ? llm->context * tokenizer->longest_token : 0;
}
