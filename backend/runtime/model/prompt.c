/* From the flags of `generate` to the prompt's tokens. */
#include "command.h"
#include "language.h"

#include <stdlib.h>
#include <string.h>

static struct list parse_ids(const char *ids) {
  static const char separators[] = ", \t\r\n[]";
  struct list tokens = {0};
  char *copy = strcpy(allocate(strlen(ids), 1), ids);
  for (char *id = strtok(copy, separators); id; id = strtok(NULL, separators))
    append(&tokens, whole_number("a token of --ids", id, 0, this_model.vocabulary - 1));
  free(copy);
  return tokens;
}

static struct list decode(const char *bytes, size_t count, const char *what) {
  struct list text = {0};
  size_t good = decode_utf8(bytes, count, &text);
  if (good < count)
    quit(FAILED, "%s is not UTF-8: see the byte 0x%02x at offset %zu", what,
         (unsigned char)bytes[good], good);
  return text;
}

static struct list read_text(const char *path) {
  enum { BYTE_ORDER_MARK = 0xfeff };
  size_t most = this_model.context * this_model.tokenizer->longest_token, count;
  char *bytes = read_file(path, most + 1, &count);
  if (count > most)
    quit(FAILED, "%s has more than %zu bytes, which cannot fit the context of %d tokens", path,
         most, this_model.context);
  if (strlen(bytes) < count)
    quit(FAILED, "%s has a zero byte at offset %zu, as UTF-16 has; save it as UTF-8", path,
         strlen(bytes));
  /* An editor's byte order mark and line ends are no part of what its user wrote. */
  struct list saved = decode(bytes, count, path), text = {0};
  for (size_t i = saved.count && *saved.at == BYTE_ORDER_MARK; i < saved.count; i++)
    if (!starts_with(rest_of(span_of(saved), i), TEXT("\r\n")))
      append(&text, saved.at[i]);
  finish_with(&text, saved);
  free(bytes);
  return text;
}

static struct list as_chat(struct span user, struct prompt prompt) {
  if (!this_model.chat)
    quit(BAD_USAGE, "--chat cannot be used: %s", this_model.why_no_chat);
  struct list system = {0}, tokens = {0};
  struct message messages[2];
  struct conversation conversation = {.messages = messages, .add_generation_prompt = true};
  clock_gettime(CLOCK_REALTIME, &conversation.now);
  if (prompt.system) {
    system = decode(prompt.system, strlen(prompt.system), "the system message");
    messages[conversation.count++] = (struct message){TEXT("system"), span_of(system)};
  }
  messages[conversation.count++] = (struct message){TEXT("user"), user};
  struct chat chat = *this_model.chat;
  chat.sanitizes |= prompt.sanitizes;
  struct chat_error error;
  if (tokenize_chat(&chat, this_model.tokenizer, conversation, &tokens, &error) != CHAT_OK)
    quit(BAD_USAGE, "%s", error.message);
  finish_with(&tokens, system);
  return tokens;
}

static struct list as_plain_text(struct span text) {
  struct list own = tokenize(this_model.tokenizer, text), tokens = {0};
  extend(&tokens, this_model.tokenizer->tokens_before);
  extend(&tokens, span_of(own));
  extend(&tokens, this_model.tokenizer->tokens_after);
  finish_with(&tokens, own);
  return tokens;
}

static struct list tokenize_prompt(struct prompt prompt) {
  if (!this_model.tokenizer)
    quit(BAD_USAGE, "this model takes only --ids: %s", this_model.why_no_tokenizer);
  struct list text =
      prompt.file ? read_text(prompt.file) : decode(prompt.text, strlen(prompt.text), "the prompt");
  struct list tokens =
      prompt.is_chat ? as_chat(span_of(text), prompt) : as_plain_text(span_of(text));
  finish_with(&tokens, text);
  return tokens;
}

struct list prompt_tokens(struct prompt prompt) {
  struct list tokens = prompt.ids ? parse_ids(prompt.ids) : tokenize_prompt(prompt);
  if (tokens.has_failed)
    quit(FAILED, "out of memory");
  return tokens;
}
