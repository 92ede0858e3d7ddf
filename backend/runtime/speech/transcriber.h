/* From an audio file to its text, with a Whisper model. Each such model's header holds a copy. */
#ifndef TRITON_RISCV_TRANSCRIBER_H
#define TRITON_RISCV_TRANSCRIBER_H

#include "llm/session.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
  const char *code, *name; /* Such as "de" and "german". */
  uint32_t token;
} triton_riscv_language;

typedef struct {
  const triton_riscv_llm *llm; /* For triton_riscv_session_new. */
  const triton_riscv_language *languages;
  size_t language_count; /* 0 if the model knows only English. */
  const struct triton_riscv_transcriber_tables *tables;
} triton_riscv_transcriber;

/* Zeros are the defaults. */
typedef struct {
  const char *language; /* A code or a name. NULL detects it, from the first window of 30 s. */
  bool translates;      /* Into English. */
  bool has_timestamps;  /* Audio longer than a window always has them. Else it is one segment. */
} triton_riscv_transcription_config;

typedef struct {
  double start, end; /* In seconds. */
  const char *text;  /* As the model wrote it, so usually with a space in front. */
} triton_riscv_segment;

typedef void triton_riscv_segment_callback(void *context, const triton_riscv_segment *segment);

typedef struct {
  const triton_riscv_language *language;
  double audio_seconds;
} triton_riscv_transcription_result;

/* `file` is the content of a WAV, FLAC or MP3 file. triton_riscv_session_stop ends it early.
 * `result` may be NULL. */
triton_riscv_llm_status
triton_riscv_session_transcribe(triton_riscv_session *session,
                                const triton_riscv_transcriber *transcriber, const void *file,
                                size_t bytes, const triton_riscv_transcription_config *config,
                                triton_riscv_segment_callback *callback, void *context,
                                triton_riscv_transcription_result *result);

#ifdef __cplusplus
}
#endif

#endif
