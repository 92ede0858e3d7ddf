/* Takes audio through the model a window at a time, as transformers' `generate` does for Whisper.
 * A window starts where the last whole segment of the one before has ended. */
#include "llm/text_stream.h"
#include "speech.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const triton_riscv_language ENGLISH = {.code = "en", .name = "english"};

struct transcription {
  triton_riscv_session *session;
  const triton_riscv_transcriber *transcriber;
  const struct triton_riscv_transcriber_tables *tables;
  triton_riscv_transcription_config config;
  triton_riscv_segment_callback *callback;
  void *context;
  struct spectrogram spectrogram;
  size_t start, frames; /* The window's. */
  triton_riscv_transcription_result result;
};

static triton_riscv_llm_status find_language(struct transcription *transcription) {
  const triton_riscv_transcriber *transcriber = transcription->transcriber;
  const char *wanted = transcription->config.language;
  bool knows_many = transcriber->language_count;
  if (!knows_many && transcription->config.translates)
    return session_fail(transcription->session, TRITON_RISCV_LLM_UNSUPPORTED,
                        "this model knows only English, so it cannot translate");
  if (!wanted) {
    transcription->result.language = knows_many ? NULL : &ENGLISH;
    return TRITON_RISCV_LLM_OK;
  }
  for (size_t i = 0; i < (knows_many ? transcriber->language_count : 1); i++) {
    const triton_riscv_language *each = knows_many ? &transcriber->languages[i] : &ENGLISH;
    transcription->result.language = each;
    if (!strcasecmp(wanted, each->code) || !strcasecmp(wanted, each->name))
      return TRITON_RISCV_LLM_OK;
  }
  return session_fail(transcription->session, TRITON_RISCV_LLM_BAD_ARGUMENT,
                      "this model does not know the language '%s'; %s", wanted,
                      knows_many ? "give a code such as de" : "it knows only English");
}

static triton_riscv_llm_status encode_window(struct transcription *transcription) {
  const struct triton_riscv_transcriber_tables *tables = transcription->tables;
  triton_riscv_session *session = transcription->session;
  float *window = calloc((size_t)tables->window * tables->bands, sizeof *window);
  if (!window)
    return no_memory(session);
  memcpy(window, transcription->spectrogram.values + transcription->start * tables->bands,
         transcription->frames * tables->bands * sizeof *window);
  triton_riscv_tensor source = {.dtype = TRITON_RISCV_FLOAT32,
                                .rank = 2,
                                .shape = {tables->window, tables->bands},
                                .data = window};
  bool is_encoded = encode(&session->network, source);
  free(window);
  session->text[0] = session->llm->tables->start_token;
  return is_encoded ? TRITON_RISCV_LLM_OK : model_failed(session);
}

static triton_riscv_llm_status detect_language(struct transcription *transcription) {
  const triton_riscv_transcriber *transcriber = transcription->transcriber;
  float *logits;
  triton_riscv_llm_status status = feed_text(transcription->session, 1, 1, &logits);
  const triton_riscv_language *best = transcriber->languages;
  for (size_t i = 1; logits && i < transcriber->language_count; i++)
    if (logits[transcriber->languages[i].token] > logits[best->token])
      best = &transcriber->languages[i];
  transcription->result.language = best;
  return status;
}

/* Returns the length of the session's text. */
static size_t write_prompt(const struct transcription *transcription) {
  const struct triton_riscv_transcriber_tables *tables = transcription->tables;
  uint32_t *text = transcription->session->text;
  size_t length = 1;
  if (transcription->transcriber->language_count) {
    text[length++] = transcription->result.language->token;
    text[length++] =
        transcription->config.translates ? tables->translate_token : tables->transcribe_token;
  }
  if (!transcription->config.has_timestamps)
    text[length++] = tables->no_timestamps_token;
  return length;
}

/* Gives the tokens that follow the prompt, less the end token. */
static triton_riscv_llm_status decode_window(struct transcription *transcription,
                                             struct span *written) {
  triton_riscv_session *session = transcription->session;
  struct scores *scores = &session->scores;
  size_t prompt_count = write_prompt(transcription);
  struct sequence sequence = {.tokens = {.at = session->text, .count = prompt_count},
                              .prompt_count = prompt_count,
                              .most_new_tokens = session->llm->context - (int)prompt_count};
  keep_shared_start(&session->network, sequence.tokens);
  for (;; sequence.tokens.count++) {
    size_t length = sequence.tokens.count;
    *written = rest_of(sequence.tokens, prompt_count);
    if (length == (size_t)session->llm->context)
      return TRITON_RISCV_LLM_OK;
    float *logits;
    triton_riscv_llm_status status = feed_text(session, length, length, &logits);
    if (!logits)
      return status;
    process_logits(&session->llm->tables->processors, logits, scores->flags, scores->count,
                   sequence);
    if (transcription->config.has_timestamps)
      require_timestamps(transcription->tables, logits, scores->count, *written);
    session->text[length] = highest(logits, scores->count);
    if (!isfinite(logits[session->text[length]]))
      return not_finite(session);
    if (session->text[length] == transcription->tables->end_token)
      return TRITON_RISCV_LLM_OK;
  }
}

static bool is_timestamp(const struct transcription *transcription, uint32_t token) {
  return token > transcription->tables->no_timestamps_token;
}

/* Within the window. Any other token counts as its start. */
static size_t frame_of(const struct transcription *transcription, uint32_t token) {
  const struct triton_riscv_transcriber_tables *tables = transcription->tables;
  size_t steps = is_timestamp(transcription, token) ? token - tables->no_timestamps_token - 1 : 0;
  return steps * tables->frames_per_timestamp;
}

static double seconds_at(const struct transcription *transcription, size_t frame) {
  const struct triton_riscv_transcriber_tables *tables = transcription->tables;
  double seconds = (double)(transcription->start + frame) * tables->hop / tables->sample_rate;
  return fmin(seconds, transcription->result.audio_seconds);
}

static triton_riscv_llm_status report(const struct transcription *transcription, struct span tokens,
                                      size_t first_frame, size_t end_frame) {
  triton_riscv_session *session = transcription->session;
  struct text_stream stream = {.tokenizer = session->llm->tables->tokenizer};
  if (!open_stream(&stream))
    return no_memory(session);
  bool has_memory = true;
  for (size_t i = 0; i < tokens.count && has_memory; i++)
    if (!is_timestamp(transcription, tokens.at[i]))
      has_memory = add_to_stream(&stream, tokens.at[i], false);
  if (has_memory && stream.bytes) {
    size_t bytes;
    triton_riscv_segment segment = {.start = seconds_at(transcription, first_frame),
                                    .end = seconds_at(transcription, end_frame),
                                    .text = take_text(&stream, true, &bytes)};
    transcription->callback(transcription->context, &segment);
  }
  close_stream(&stream);
  return has_memory ? TRITON_RISCV_LLM_OK : no_memory(session);
}

/* Two timestamps in a row part two segments. Sets `done` to the frames that these cover. */
static triton_riscv_llm_status report_segments(const struct transcription *transcription,
                                               struct span tokens, size_t *done) {
  triton_riscv_llm_status status = TRITON_RISCV_LLM_OK;
  size_t first = 0;
  size_t last_frame = 0;
  for (size_t i = 0; i < tokens.count && !status; i++) {
    if (!is_timestamp(transcription, tokens.at[i]))
      continue;
    last_frame = frame_of(transcription, tokens.at[i]);
    if (i + 1 == tokens.count || !is_timestamp(transcription, tokens.at[i + 1]))
      continue;
    status = report(transcription, part_of(tokens, first, i),
                    frame_of(transcription, tokens.at[first]), last_frame);
    first = i + 1;
  }
  *done = transcription->frames;
  if (status)
    return status;
  if (!first)
    return report(transcription, tokens, 0, last_frame ? last_frame : transcription->frames);
  if (first + 1 < tokens.count && is_timestamp(transcription, tokens.at[tokens.count - 1]))
    return report(transcription, rest_of(tokens, first), frame_of(transcription, tokens.at[first]),
                  last_frame);
  /* The window has cut the last segment off. */
  if (frame_of(transcription, tokens.at[first - 1]))
    *done = frame_of(transcription, tokens.at[first - 1]);
  return TRITON_RISCV_LLM_OK;
}

static triton_riscv_llm_status transcribe_windows(struct transcription *transcription,
                                                  size_t audio_frames) {
  triton_riscv_session *session = transcription->session;
  int64_t window = transcription->tables->window;
  int64_t all = (int64_t)transcription->spectrogram.frames;
  transcription->config.has_timestamps |= all > window;
  triton_riscv_llm_status status = TRITON_RISCV_LLM_OK;
  while (!status && transcription->start < audio_frames && !session->is_stopped) {
    transcription->frames = size_min(window, all - (int64_t)transcription->start);
    status = encode_window(transcription);
    if (!status && !transcription->result.language)
      status = detect_language(transcription);
    struct span tokens = {0};
    if (!status)
      status = decode_window(transcription, &tokens);
    size_t done = 0;
    if (!status && !session->is_stopped)
      status = report_segments(transcription, tokens, &done);
    transcription->start += done;
  }
  return status;
}

triton_riscv_llm_status
triton_riscv_session_transcribe(triton_riscv_session *session,
                                const triton_riscv_transcriber *transcriber, const void *file,
                                size_t bytes, const triton_riscv_transcription_config *config,
                                triton_riscv_segment_callback *callback, void *context,
                                triton_riscv_transcription_result *result) {
  const struct triton_riscv_transcriber_tables *tables = transcriber->tables;
  struct transcription transcription = {.session = session,
                                        .transcriber = transcriber,
                                        .tables = tables,
                                        .config = *config,
                                        .callback = callback,
                                        .context = context};
  if (session->llm != transcriber->llm)
    return session_fail(session, TRITON_RISCV_LLM_BAD_ARGUMENT, "the session is another model's");
  session->is_stopped = false;
  struct audio audio = {0};
  triton_riscv_llm_status status = require_weights(session);
  if (!status)
    status = find_language(&transcription);
  if (!status)
    status = decode_audio(session, file, bytes, tables->sample_rate, &audio);
  if (!status)
    status = make_spectrogram(session, tables, audio, &transcription.spectrogram);
  free(audio.samples);
  transcription.result.audio_seconds = (double)audio.count / tables->sample_rate;
  if (!status)
    status = transcribe_windows(&transcription, size_max((int64_t)audio.count / tables->hop, 1));
  free(transcription.spectrogram.values);
  if (result)
    *result = transcription.result;
  return status;
}
