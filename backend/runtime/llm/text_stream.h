/* From tokens to text as they come: whole characters, and none of a stop string. */
#ifndef TRITON_RISCV_TEXT_STREAM_H
#define TRITON_RISCV_TEXT_STREAM_H

#include "text/tokenizer.h"

struct text_stream {
  const struct tokenizer *tokenizer; /* NULL gives no text. */
  const char *const *stop;           /* UTF-8, and none is empty. */
  size_t stop_count;
  bool drops_first_space;

  bool has_met_stop;
  struct utf8_writer writer;
  char *text; /* The writer keeps these two. */
  size_t bytes;
  size_t taken;
  char covered; /* The byte at `taken`, which has a zero in its place for now. */
};

/* The first four fields are set. False if memory runs out. */
bool open_stream(struct text_stream *stream);
void close_stream(struct text_stream *stream);

/* With `is_end`, half a character counts as a faulty one. False if memory runs out. */
bool add_to_stream(struct text_stream *stream, uint32_t token, bool is_end);

/* The text that is new, with a zero after it. Unless it is the last, what may turn out to be a stop
 * string is held back. It lasts until the next token is added. */
const char *take_text(struct text_stream *stream, bool is_last, size_t *bytes);

#endif
