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

static struct list read_text(const char *path) {
  size_t most = this_model.context * this_model.tokenizer->longest_token, count;
  char *bytes = read_file(path, most + 1, &count);
  if (count > most)
    quit(FAILED, "%s has more than %zu bytes, which cannot fit the context of %d tokens", path,
         most, this_model.context);
  /* An editor's byte order mark and line ends are no part of what its user wrote. */
  struct list saved = decode_utf8(bytes, count, path), text = {0};
  for (size_t i = saved.count && *saved.at == 0xfeff; i < saved.count; i++)
    if (saved.at[i] != '\r' || i + 1 == saved.count || saved.at[i + 1] != '\n')
      append(&text, saved.at[i]);
  free(saved.at);
  free(bytes);
  return text;
}

static void add_message(struct list *text, struct span message) {
  struct span trimmed = this_model.chat->trimmed;
  while (message.count && is_member(trimmed, *message.at))
    message.at++, message.count--;
  while (message.count && is_member(trimmed, message.at[message.count - 1]))
    message.count--;
  extend(text, message);
}

static struct list as_chat(struct span user, const char *system) {
  const struct chat *chat = this_model.chat;
  if (!chat)
    quit(BAD_USAGE, "--chat cannot be used: %s", this_model.why_no_chat);
  if (system && !chat->has_system)
    quit(BAD_USAGE, "--system cannot be used: the chat template takes no system message");
  struct list text = {0};
  if (system) {
    struct list message = decode_utf8(system, strlen(system), "the system message");
    extend(&text, chat->before_system);
    add_message(&text, span_of(message));
    free(message.at);
  }
  extend(&text, system ? chat->between : chat->before_user);
  add_message(&text, user);
  extend(&text, system ? chat->after_both : chat->after_user);
  return text;
}

struct list prompt_tokens(struct prompt prompt) {
  if (prompt.ids)
    return parse_ids(prompt.ids);
  const struct tokenizer *tokenizer = this_model.tokenizer;
  if (!tokenizer)
    quit(BAD_USAGE, "this model takes only --ids: %s", this_model.why_no_tokenizer);
  struct list text = prompt.file ? read_text(prompt.file)
                                 : decode_utf8(prompt.text, strlen(prompt.text), "the prompt");
  struct list tokens = {0};
  if (prompt.is_chat) {
    struct list chat = as_chat(span_of(text), prompt.system);
    tokens = tokenize(tokenizer, span_of(chat));
    free(chat.at);
  } else {
    struct list own = tokenize(tokenizer, span_of(text));
    extend(&tokens, tokenizer->tokens_before);
    extend(&tokens, span_of(own));
    extend(&tokens, tokenizer->tokens_after);
    free(own.at);
  }
  free(text.at);
  return tokens;
}
