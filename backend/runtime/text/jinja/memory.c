/* A run's errors, limits and memory. A template comes with a model, so it is not trusted to end. */
#include "value.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_MEBIBYTES = 256, MAX_STEPS = 100000000, MAX_DEPTH = 500 };

struct allocation {
  struct allocation *next;
  max_align_t data[];
};

void fail(struct render *render, enum chat_status status, const char *format, ...) {
  static const char *const openings[] = {
      [CHAT_REJECTED] = "the chat template rejects these messages, at its line %d: ",
      [CHAT_FAILED] = "the chat template fails at its line %d: ",
      [CHAT_UNSUPPORTED] = "line %d of the chat template needs what is not supported: ",
      [CHAT_TOO_LARGE] = "the chat template was stopped at its line %d: "};
  char *message = render->error->message;
  size_t room = sizeof render->error->message;
  int length = snprintf(message, room, openings[status], render->line);
  va_list values;
  va_start(values, format);
  vsnprintf(message + length, room - length, format, values);
  va_end(values);
  /* A long message may have been cut within a character. */
  message[decode_utf8(message, strlen(message), NULL)] = 0;
  render->status = status;
  longjmp(render->on_error, 1);
}

void spend(struct render *render, size_t steps) {
  if (steps > MAX_STEPS - render->steps)
    fail(render, CHAT_TOO_LARGE, "it takes more than %d steps", MAX_STEPS);
  render->steps += steps;
}

void descend(struct render *render) {
  spend(render, 1);
  if (++render->depth > MAX_DEPTH)
    fail(render, CHAT_TOO_LARGE, "it nests more than %d levels deep", MAX_DEPTH);
}

void ascend(struct render *render) { render->depth--; }

void *reserve(struct render *render, size_t count, size_t bytes) {
  size_t limit = (size_t)MAX_MEBIBYTES << 20;
  size_t size = sizeof(struct allocation) + count * bytes;
  if (count > limit / bytes || size > limit - render->bytes)
    fail(render, CHAT_TOO_LARGE, "it needs more than %d MiB", MAX_MEBIBYTES);
  struct allocation *allocation = calloc(1, size);
  if (!allocation)
    fail(render, CHAT_TOO_LARGE, "out of memory");
  render->bytes += size;
  allocation->next = render->allocations;
  render->allocations = allocation;
  return allocation->data;
}

void free_allocations(struct render *render) {
  while (render->allocations) {
    struct allocation *next = render->allocations->next;
    free(render->allocations);
    render->allocations = next;
  }
}

/* The old place stays valid, for the values that still point there. */
static void *move(struct render *render, const void *old, size_t count, size_t room, size_t bytes) {
  void *moved = reserve(render, room, bytes);
  if (count)
    memcpy(moved, old, count * bytes);
  return moved;
}

void push(struct render *render, struct array *array, struct value value) {
  if (array->count == array->room) {
    array->room = 2 * array->count + 2;
    array->at = move(render, array->at, array->count, array->room, sizeof value);
  }
  array->at[array->count++] = value;
}

void put_text(struct render *render, struct list *buffer, struct span text) {
  if (!text.count)
    return;
  if (text.count > buffer->room - buffer->count) {
    buffer->room = 2 * buffer->count + text.count + 16;
    buffer->at = move(render, buffer->at, buffer->count, buffer->room, sizeof *text.at);
  }
  memcpy(buffer->at + buffer->count, text.at, text.count * sizeof *text.at);
  buffer->count += text.count;
}

void put_character(struct render *render, struct list *buffer, uint32_t character) {
  put_text(render, buffer, (struct span){&character, 1});
}

void put_ascii(struct render *render, struct list *buffer, const char *text) {
  for (; *text; text++)
    put_character(render, buffer, (unsigned char)*text);
}

const char *c_string(struct render *render, struct span text) {
  unsigned char *bytes = reserve(render, text.count + 1, 4);
  size_t count = 0;
  for (size_t i = 0; i < text.count; i++)
    count += encode_utf8(text.at[i], bytes + count);
  return (const char *)bytes;
}
