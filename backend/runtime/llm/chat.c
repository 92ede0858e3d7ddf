#include "chat.h"

#include <stdlib.h>

/* Private characters that surround a message's control tokens on their way through the template.
 * They are transformers' own, since the template can see them. */
enum { MARK_START = 0xf0000, MARK_END = 0xf0001 };

static bool is_mark(uint32_t character) { return character == MARK_START || character == MARK_END; }

static enum chat_status out_of_memory(struct chat_error *error) {
  snprintf(error->message, sizeof error->message, "out of memory");
  return CHAT_TOO_LARGE;
}

static struct list mark_control_tokens(const struct chat *chat, struct span text) {
  struct list plain = {0}, marked = {0};
  for (size_t i = 0; i < text.count; i++)
    if (!is_mark(text.at[i]))
      append(&plain, text.at[i]);
  for (size_t at = 0; at < plain.count;) {
    const struct added_token *control =
        added_token_at(chat->control_tokens, rest_of(span_of(plain), at));
    if (!control) {
      append(&marked, plain.at[at++]);
      continue;
    }
    append(&marked, MARK_START);
    extend(&marked, control->text);
    append(&marked, MARK_END);
    at += control->text.count;
  }
  finish_with(&marked, plain);
  return marked;
}

static enum chat_status render_marked(const struct chat *chat, struct conversation conversation,
                                      struct list *text, struct chat_error *error) {
  struct message *messages = calloc(conversation.count + 1, sizeof *messages);
  struct list *parts = calloc(2 * conversation.count + 1, sizeof *parts);
  bool has_failed = !messages || !parts;
  for (size_t i = 0; i < conversation.count && !has_failed; i++) {
    struct list *role = &parts[2 * i], *content = &parts[2 * i + 1];
    *role = mark_control_tokens(chat, conversation.messages[i].role);
    *content = mark_control_tokens(chat, conversation.messages[i].content);
    messages[i] = (struct message){span_of(*role), span_of(*content)};
    has_failed = role->has_failed || content->has_failed;
  }
  conversation.messages = messages;
  enum chat_status status =
      has_failed ? out_of_memory(error) : render_chat(&chat->template, conversation, text, error);
  for (size_t i = 0; parts && i < 2 * conversation.count; i++)
    free(parts[i].at);
  free(parts);
  free(messages);
  return status;
}

static void append_tokens(const struct tokenizer *tokenizer, struct span text,
                          struct list *tokens) {
  struct list own = tokenize(tokenizer, text);
  extend(tokens, span_of(own));
  finish_with(tokens, own);
}

/* A tokeniser may put a space in front of a text. A piece from the middle goes after a line break,
 * which takes that space, and whose tokens are then left out. */
static void append_later_tokens(const struct tokenizer *tokenizer, struct span line_break,
                                struct span text, struct list *tokens) {
  if (!text.count)
    return;
  struct list after_break = {0};
  append(&after_break, '\n');
  extend(&after_break, text);
  struct list own = tokenize(tokenizer, span_of(after_break));
  if (starts_with(span_of(own), line_break))
    extend(tokens, rest_of(span_of(own), line_break.count));
  else
    append_tokens(tokenizer, text, tokens);
  finish_with(tokens, own);
  finish_with(tokens, after_break);
}

static size_t next_mark(struct span text, size_t at) {
  while (at < text.count && !is_mark(text.at[at]))
    at++;
  return at;
}

/* The template may have parted two marks. A lone one still keeps its two sides from joining. */
static enum chat_status tokenize_marked(const struct chat *chat, const struct tokenizer *tokenizer,
                                        struct span text, struct list *tokens,
                                        struct chat_error *error) {
  struct tokenizer without_added = *tokenizer;
  without_added.raw_added.count = 0;
  without_added.normalized_added.count = 0;
  struct list line_break = tokenize(tokenizer, TEXT("\n"));
  enum chat_status status = CHAT_OK;
  size_t end = next_mark(text, 0);
  append_tokens(tokenizer, part_of(text, 0, end), tokens);
  while (end < text.count && status == CHAT_OK) {
    size_t start = end + 1, earlier = tokens->count;
    end = next_mark(text, start);
    struct span piece = part_of(text, start, end);
    const struct added_token *control = added_token_at(chat->control_tokens, piece);
    bool is_marked = control && control->text.count == piece.count &&
                     text.at[start - 1] == MARK_START && end < text.count &&
                     text.at[end] == MARK_END;
    append_later_tokens(is_marked ? &without_added : tokenizer, span_of(line_break), piece, tokens);
    if (is_marked && has_character(rest_of(span_of(*tokens), earlier), control->id)) {
      snprintf(error->message, sizeof error->message,
               "a message spells the control token %u, which even its letters give", control->id);
      status = CHAT_FAILED;
    }
  }
  finish_with(tokens, line_break);
  return status;
}

enum chat_status tokenize_chat(const struct chat *chat, const struct tokenizer *tokenizer,
                               struct conversation conversation, struct list *tokens,
                               struct chat_error *error) {
  struct list text = {0};
  enum chat_status status = chat->sanitizes
                                ? render_marked(chat, conversation, &text, error)
                                : render_chat(&chat->template, conversation, &text, error);
  if (status == CHAT_OK && chat->sanitizes)
    status = tokenize_marked(chat, tokenizer, span_of(text), tokens, error);
  else if (status == CHAT_OK)
    append_tokens(tokenizer, span_of(text), tokens);
  finish_with(tokens, text);
  return tokens->has_failed ? out_of_memory(error) : status;
}
