/* Answers requests for the tokenisers and chats of tables.c; text_driver.py says how. */
#include "llm/chat.h"
#include "llm/text_stream.h"

#include <sanitizer/allocator_interface.h>
#include <stdlib.h>
#include <string.h>

enum { TOKENIZE, RENDER, TOKENIZE_CHAT, SANITIZE_CHAT, DECODE_UTF8, TOKENIZE_PLAIN, WRITE };
enum { MAX_MESSAGES = 4096, OUT_OF_MEMORY = CHAT_TOO_LARGE, LEAK = 98 };

extern const struct tokenizer *const tokenizers[];
extern const struct chat *const chats[];

/* The allocation that brings this to zero fails. The linker sends the C library's here. */
static uint32_t allocations_left;
void *__real_calloc(size_t count, size_t bytes);
void *__real_realloc(void *memory, size_t bytes);

static bool fails(void) { return allocations_left && !--allocations_left; }

void *__wrap_calloc(size_t count, size_t bytes) {
  return fails() ? NULL : __real_calloc(count, bytes);
}

void *__wrap_realloc(void *memory, size_t bytes) {
  return fails() ? NULL : __real_realloc(memory, bytes);
}

static uint32_t read_number(void) {
  uint32_t number;
  if (!fread(&number, sizeof number, 1, stdin))
    exit(0);
  return number;
}

/* With no room to spare, so that reading past its end is found. */
static struct span read_text(void) {
  uint32_t count = read_number(), *text = malloc(count * sizeof *text);
  for (uint32_t i = 0; i < count; i++)
    text[i] = read_number();
  return (struct span){text, count};
}

static uint32_t decode(struct span given, struct list *text) {
  char *bytes = malloc(given.count);
  for (size_t i = 0; i < given.count; i++)
    bytes[i] = (char)given.at[i];
  size_t good = decode_utf8(bytes, given.count, text);
  free(bytes);
  return good;
}

static uint32_t write_tokens(const struct tokenizer *tokenizer, struct span tokens,
                             struct list *text) {
  struct text_stream stream = {.tokenizer = tokenizer,
                               .drops_first_space = tokenizer->drops_first_space};
  open_stream(&stream);
  for (size_t i = 0; i < tokens.count; i++) {
    size_t bytes;
    add_to_stream(&stream, tokens.at[i], false);
    const char *written = take_text(&stream, false, &bytes);
    decode_utf8(written, bytes, text);
  }
  close_stream(&stream);
  return 0;
}

static void answer(void) {
  static struct message messages[MAX_MESSAGES];
  uint32_t job = read_number(), tokenizer = read_number(), chat_index = read_number();
  uint32_t failing_allocation = read_number();
  struct conversation conversation = {.messages = messages};
  conversation.add_generation_prompt = read_number();
  conversation.now.tv_sec = read_number();
  conversation.count = read_number();
  for (size_t i = 0; i < conversation.count; i++) {
    messages[i].role = read_text();
    messages[i].content = read_text();
  }

  struct list result = {0};
  struct chat_error error = {0};
  uint32_t status;
  allocations_left = failing_allocation;
  if (job == TOKENIZE) {
    result = tokenize(tokenizers[tokenizer], messages->content);
    status = result.has_failed ? OUT_OF_MEMORY : 0;
  } else if (job == TOKENIZE_PLAIN) {
    result = tokenize_input(tokenizers[tokenizer], messages->content, true);
    status = result.has_failed ? OUT_OF_MEMORY : 0;
  } else if (job == WRITE) {
    status = write_tokens(tokenizers[tokenizer], messages->content, &result);
  } else if (job == DECODE_UTF8) {
    status = decode(messages->content, &result);
  } else if (job == RENDER) {
    status = render_chat(&chats[chat_index]->template, conversation, &result, &error);
  } else {
    struct chat chat = *chats[chat_index];
    chat.sanitizes |= job == SANITIZE_CHAT;
    status = tokenize_chat(&chat, tokenizers[tokenizer], conversation, &result, &error);
  }
  allocations_left = 0;

  uint32_t header[] = {status, result.count, strlen(error.message)};
  fwrite(header, sizeof header, 1, stdout);
  fwrite(span_of(result).at, sizeof *result.at, result.count, stdout);
  fputs(error.message, stdout);
  free(result.at);
  for (size_t i = 0; i < conversation.count; i++) {
    free((void *)messages[i].role.at);
    free((void *)messages[i].content.at);
  }
}

int main(void) {
  static char input[BUFSIZ], output[BUFSIZ];
  setvbuf(stdin, input, _IOFBF, sizeof input);
  setvbuf(stdout, output, _IOFBF, sizeof output);
  struct tm local; /* The time zone is loaded once, and kept. */
  tzset();
  localtime_r(&(time_t){0}, &local);
  for (size_t held = __sanitizer_get_current_allocated_bytes();;) {
    answer();
    if (__sanitizer_get_current_allocated_bytes() != held)
      return LEAK;
  }
}
