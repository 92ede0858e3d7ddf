#include "text_stream.h"

#include <stdlib.h>
#include <string.h>

bool open_stream(struct text_stream *stream) {
  stream->writer.out = open_memstream(&stream->text, &stream->bytes);
  return stream->writer.out;
}

void close_stream(struct text_stream *stream) {
  fclose(stream->writer.out);
  free(stream->text);
}

bool add_to_stream(struct text_stream *stream, uint32_t token, bool is_end) {
  if (stream->taken < stream->bytes)
    stream->text[stream->taken] = stream->covered;
  if (stream->tokenizer)
    write_token(stream->tokenizer, token, &stream->writer);
  if (is_end)
    drop_held_bytes(&stream->writer);
  if (fflush(stream->writer.out) || ferror(stream->writer.out))
    return false;
  if (stream->drops_first_space && !stream->taken && stream->bytes && *stream->text == ' ')
    stream->taken = 1;
  stream->covered = stream->text[stream->taken];
  size_t end = stream->bytes;
  for (size_t i = 0; i < stream->stop_count; i++) {
    const char *stop = stream->stop[i];
    const char *found =
        memmem(stream->text + stream->taken, stream->bytes - stream->taken, stop, strlen(stop));
    if (found && (size_t)(found - stream->text) < end)
      end = found - stream->text;
  }
  stream->has_met_stop = end < stream->bytes;
  stream->bytes = end;
  return true;
}

static bool may_start_stop(const struct text_stream *stream, size_t at) {
  size_t left = stream->bytes - at;
  for (size_t i = 0; i < stream->stop_count; i++)
    if (strnlen(stream->stop[i], left) == left && !memcmp(stream->stop[i], stream->text + at, left))
      return true;
  return false;
}

const char *take_text(struct text_stream *stream, bool is_last, size_t *bytes) {
  size_t start = stream->taken;
  while (stream->taken < stream->bytes && (is_last || !may_start_stop(stream, stream->taken)))
    stream->taken++;
  stream->covered = stream->text[stream->taken];
  stream->text[stream->taken] = 0;
  *bytes = stream->taken - start;
  return stream->text + start;
}
