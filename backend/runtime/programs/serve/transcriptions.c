/* /v1/audio/transcriptions and /v1/audio/translations */
#include "programs/io/transcript.h"
#include "session_service.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { AUDIO, LANGUAGE, FORMAT, TEMPERATURE, PROMPT, STREAM, GRANULARITY, FIELDS };

struct transcription {
  struct request *request;
  struct field fields[FIELDS + 1];
  triton_riscv_transcription_config config;
  struct transcript transcript;
  bool is_json, is_verbose;
  struct json json;
  yyjson_mut_val *segments;
  triton_riscv_transcription_result result;
};

static const char *value_of(const struct transcription *transcription, int field,
                            const char *otherwise) {
  return transcription->fields[field].bytes ? transcription->fields[field].value : otherwise;
}

static bool read_fields(struct transcription *transcription) {
  struct request *request = transcription->request;
  if (!transcription->fields[AUDIO].value)
    fail(request, BAD_REQUEST, "file", "the form has no file");
  const char *format = value_of(transcription, FORMAT, "json");
  transcription->is_verbose = !strcmp(format, "verbose_json");
  transcription->is_json = transcription->is_verbose || !strcmp(format, "json");
  if (!transcription->is_json && !choose_format(&transcription->transcript, format))
    fail(request, BAD_REQUEST, "response_format",
         "response_format must be json, verbose_json, text, srt or vtt");
  char *end;
  if (strtod(value_of(transcription, TEMPERATURE, "0"), &end) != 0 || *end)
    fail(request, BAD_REQUEST, "temperature", "the only temperature is 0");
  if (value_of(transcription, PROMPT, NULL))
    fail(request, BAD_REQUEST, "prompt", "prompt is not supported");
  if (strcasecmp(value_of(transcription, STREAM, "false"), "false") != 0)
    fail(request, BAD_REQUEST, "stream", "stream is not supported");
  if (strcmp(value_of(transcription, GRANULARITY, "segment"), "segment") != 0)
    fail(request, BAD_REQUEST, "timestamp_granularities", "only segments have timestamps");
  transcription->config.language = value_of(transcription, LANGUAGE, NULL);
  transcription->config.has_timestamps =
      transcription->is_verbose || transcription->transcript.format != PLAIN_TEXT;
  return !request->fault.status;
}

static void on_segment(void *context, const triton_riscv_segment *segment) {
  struct transcription *transcription = context;
  write_segment(&transcription->transcript, segment);
  if (!transcription->is_verbose)
    return;
  yyjson_mut_doc *document = transcription->json.document;
  size_t index = yyjson_mut_arr_size(transcription->segments);
  yyjson_mut_val *added = yyjson_mut_arr_add_obj(document, transcription->segments);
  yyjson_mut_obj_add_uint(document, added, "id", index);
  yyjson_mut_obj_add_real(document, added, "start", segment->start);
  yyjson_mut_obj_add_real(document, added, "end", segment->end);
  yyjson_mut_obj_add_strcpy(document, added, "text", segment->text);
}

static void transcribe(void *context) {
  struct transcription *transcription = context;
  struct field audio = transcription->fields[AUDIO];
  triton_riscv_llm_status status = triton_riscv_session_transcribe(
      session, this_transcriber, audio.value, audio.bytes, &transcription->config, on_segment,
      transcription, &transcription->result);
  check_status(transcription->request, status,
               status == TRITON_RISCV_LLM_BAD_AUDIO ? "file" : "language");
}

static void reply_in_json(struct transcription *transcription, const char *text) {
  struct json json = transcription->json;
  yyjson_mut_obj_add_str(json.document, json.root, "text", text);
  if (transcription->is_verbose) {
    triton_riscv_transcription_result result = transcription->result;
    yyjson_mut_obj_add_str(json.document, json.root, "task",
                           transcription->config.translates ? "translate" : "transcribe");
    yyjson_mut_obj_add_str(json.document, json.root, "language", result.language->name);
    yyjson_mut_obj_add_real(json.document, json.root, "duration", result.audio_seconds);
    yyjson_mut_obj_add_val(json.document, json.root, "segments", transcription->segments);
  }
  send_json(transcription->request, json);
  transcription->json.document = NULL;
}

static void answer(struct transcription *transcription) {
  struct request *request = transcription->request;
  char *text = NULL;
  size_t bytes = 0;
  FILE *out = open_memstream(&text, &bytes);
  transcription->transcript.out = out;
  transcription->json = new_json();
  transcription->segments = yyjson_mut_arr(transcription->json.document);
  bool is_wanted = out && run_in_turn(request, transcribe, transcription);
  if (is_wanted && !transcription->is_json)
    end_transcript(&transcription->transcript);
  if (!out || fclose(out))
    fail(request, INTERNAL_ERROR, NULL, "out of memory");
  if (is_wanted && !request->fault.status && transcription->is_json)
    reply_in_json(transcription, text);
  else if (is_wanted && !request->fault.status)
    send_text(request, text, bytes);
  yyjson_mut_doc_free(transcription->json.document);
  free(text);
}

static void post_audio(struct request *request, bool translates) {
  struct transcription transcription = {
      .request = request,
      .config.translates = translates,
      .fields = {[AUDIO].name = "file",
                 [LANGUAGE].name = "language",
                 [FORMAT].name = "response_format",
                 [TEMPERATURE].name = "temperature",
                 [PROMPT].name = "prompt",
                 [STREAM].name = "stream",
                 [GRANULARITY].name = "timestamp_granularities[]"}};
  if (read_form(request, transcription.fields) && read_fields(&transcription))
    answer(&transcription);
  for (int i = 0; i < FIELDS; i++)
    free(transcription.fields[i].value);
}

static void post_transcription(struct request *request) { post_audio(request, false); }
static void post_translation(struct request *request) { post_audio(request, true); }

const struct service service = {.name = llm_name,
                                .open = open_session,
                                .stop = stop_session,
                                .routes = {{"/v1/audio/transcriptions", post_transcription},
                                           {"/v1/audio/translations", post_translation}}};
