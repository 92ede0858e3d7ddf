/* /v1/chat/completions and /v1/completions */
#include "programs/io/messages.h"
#include "session_service.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MOST_STOP_STRINGS = 16, MOST_STOP_BYTES = 1024, DEFAULT_COMPLETION_TOKENS = 16 };

struct completion {
  struct request *request;
  bool is_chat, streams, streams_usage;
  struct messages messages;
  const char *prompt;
  const char *stop[MOST_STOP_STRINGS];
  triton_riscv_generation_config config;
  char id[32];
  time_t created;
  FILE *out; /* For the text, unless it is streamed. */
  size_t prompt_tokens;
  triton_riscv_generation_result result;
};

static bool is_empty(yyjson_val *value) {
  return yyjson_is_num(value) ? !yyjson_get_num(value)
                              : !yyjson_is_true(value) && !yyjson_get_len(value);
}

/* To ignore one of these would give another answer than was asked for. */
static void refuse_unsupported(struct request *request, yyjson_val *body) {
  static const char *const names[] = {"audio",    "echo",   "functions", "logit_bias",
                                      "logprobs", "suffix", "tools",     "top_logprobs"};
  for (size_t i = 0; i < sizeof names / sizeof *names; i++)
    if (!is_empty(parameter(body, names[i])))
      fail(request, BAD_REQUEST, names[i], "%s is not supported", names[i]);
  integer_in(request, body, "n", 1, 1, 1);
  integer_in(request, body, "best_of", 1, 1, 1);
  yyjson_val *format = parameter(body, "response_format");
  if (format && !yyjson_equals_str(yyjson_obj_get(format, "type"), "text"))
    fail(request, BAD_REQUEST, "response_format", "the only response_format is text");
}

static void read_stop_strings(struct completion *completion, yyjson_val *stop) {
  size_t count = yyjson_is_arr(stop) ? yyjson_arr_size(stop) : stop != NULL;
  for (size_t i = 0; i < count; i++) {
    const char *text = text_of(yyjson_is_arr(stop) ? yyjson_arr_get(stop, i) : stop);
    if (!text || strlen(text) > MOST_STOP_BYTES || count > MOST_STOP_STRINGS) {
      fail(completion->request, BAD_REQUEST, "stop",
           "stop must be up to %d texts of up to %d bytes", MOST_STOP_STRINGS, MOST_STOP_BYTES);
      return;
    }
    if (*text)
      completion->stop[completion->config.stop_count++] = text;
  }
}

static void read_config(struct completion *completion, yyjson_val *body) {
  struct request *request = completion->request;
  triton_riscv_generation_config *config = &completion->config;
  *config = triton_riscv_default_generation_config();
  int64_t tokens = completion->is_chat ? this_llm->context : DEFAULT_COMPLETION_TOKENS;
  tokens =
      integer_in(request, body, "max_tokens", 0, INT32_MAX, this_llm->has_encoder ? -1 : tokens);
  config->max_tokens =
      (int)integer_in(request, body, "max_completion_tokens", 0, INT32_MAX, tokens);
  config->temperature = number_in(request, body, "temperature", 0, 2, 1);
  config->top_p = fmax(number_in(request, body, "top_p", 0, 1, 1), 1e-9);
  config->top_k = (int)size_max(integer_in(request, body, "top_k", -1, INT32_MAX, 0), 0);
  config->min_p = number_in(request, body, "min_p", 0, 1, 0);
  config->repetition_penalty = number_in(request, body, "repetition_penalty", 0.01, 100, 0);
  config->presence_penalty = number_in(request, body, "presence_penalty", -2, 2, 0);
  config->frequency_penalty = number_in(request, body, "frequency_penalty", -2, 2, 0);
  config->seed = integer_in(request, body, "seed", INT64_MIN, INT64_MAX, (int64_t)new_seed());
  config->stop = completion->stop;
  read_stop_strings(completion, parameter(body, "stop"));
  completion->streams = flag_in(request, body, "stream");
  completion->streams_usage = flag_in(request, parameter(body, "stream_options"), "include_usage");
}

/* Tokens are not taken, as they could be special ones. */
static void read_prompt(struct completion *completion, yyjson_val *body) {
  struct request *request = completion->request;
  size_t bytes = 0;
  if (completion->is_chat) {
    const char *fault = read_messages(parameter(body, "messages"), &completion->messages);
    if (fault)
      fail(request, BAD_REQUEST, "messages", "%s", fault);
    for (size_t i = 0; !fault && i < completion->messages.count; i++)
      bytes += strlen(completion->messages.at[i].content);
  } else {
    yyjson_val *prompt = parameter(body, "prompt");
    completion->prompt = text_of(yyjson_arr_size(prompt) == 1 ? yyjson_arr_get(prompt, 0) : prompt);
    if (completion->prompt)
      bytes = strlen(completion->prompt);
    else
      fail(request, BAD_REQUEST, "prompt", "prompt must be one text, with no zero character");
  }
  if (bytes > triton_riscv_llm_most_text_bytes(this_llm) && !request->fault.status) {
    request->fault.code = "context_length_exceeded";
    fail(request, BAD_REQUEST, completion->is_chat ? "messages" : "prompt",
         "a text of %zu bytes cannot fit the context of %d tokens", bytes, this_llm->context);
  }
}

/* With no choices yet. */
static struct json new_reply(const struct completion *completion) {
  const char *chat_object = completion->streams ? "chat.completion.chunk" : "chat.completion";
  struct json json = new_json();
  yyjson_mut_obj_add_str(json.document, json.root, "id", completion->id);
  yyjson_mut_obj_add_str(json.document, json.root, "object",
                         completion->is_chat ? chat_object : "text_completion");
  yyjson_mut_obj_add_int(json.document, json.root, "created", completion->created);
  yyjson_mut_obj_add_str(json.document, json.root, "model", this_llm->name);
  yyjson_mut_obj_add_arr(json.document, json.root, "choices");
  return json;
}

static struct json reply_with(const struct completion *completion, const char *text, size_t bytes,
                              bool is_last) {
  struct json json = new_reply(completion);
  yyjson_mut_doc *document = json.document;
  yyjson_mut_val *choice =
      yyjson_mut_arr_add_obj(document, yyjson_mut_obj_get(json.root, "choices"));
  yyjson_mut_obj_add_int(document, choice, "index", 0);
  if (completion->is_chat) {
    yyjson_mut_val *message =
        yyjson_mut_obj_add_obj(document, choice, completion->streams ? "delta" : "message");
    if (!completion->request->is_streaming)
      yyjson_mut_obj_add_str(document, message, "role", "assistant");
    yyjson_mut_obj_add_strn(document, message, "content", text, bytes);
  } else {
    yyjson_mut_obj_add_strn(document, choice, "text", text, bytes);
  }
  yyjson_mut_obj_add_null(document, choice, "logprobs");
  bool has_ended = completion->result.finish_reason == TRITON_RISCV_FINISH_END;
  if (is_last)
    yyjson_mut_obj_add_str(document, choice, "finish_reason", has_ended ? "stop" : "length");
  else
    yyjson_mut_obj_add_null(document, choice, "finish_reason");
  return json;
}

static struct json with_usage(const struct completion *completion, struct json json) {
  size_t new_tokens = completion->result.new_tokens;
  yyjson_mut_val *usage = yyjson_mut_obj_add_obj(json.document, json.root, "usage");
  yyjson_mut_obj_add_uint(json.document, usage, "prompt_tokens", completion->prompt_tokens);
  yyjson_mut_obj_add_uint(json.document, usage, "completion_tokens", new_tokens);
  yyjson_mut_obj_add_uint(json.document, usage, "total_tokens",
                          completion->prompt_tokens + new_tokens);
  yyjson_mut_val *details = yyjson_mut_obj_add_obj(json.document, usage, "prompt_tokens_details");
  yyjson_mut_obj_add_uint(json.document, details, "cached_tokens",
                          completion->result.cached_tokens);
  return json;
}

static void on_token(void *context, uint32_t token, const char *text, size_t bytes) {
  struct completion *completion = context;
  if (!completion->streams)
    fwrite(text, 1, bytes, completion->out);
  else if (bytes)
    send_event(completion->request, reply_with(completion, text, bytes, false));
  if (completion->request->has_left)
    stop_session();
}

static void generate(void *context) {
  struct completion *completion = context;
  const struct messages *messages = &completion->messages;
  triton_riscv_tokens prompt;
  triton_riscv_llm_status status =
      completion->is_chat
          ? triton_riscv_session_chat(session, messages->at, messages->count, true, &prompt)
          : triton_riscv_session_tokenize_plain(session, completion->prompt, &prompt);
  if (!status) {
    completion->prompt_tokens = prompt.count;
    status = triton_riscv_session_generate(session, prompt, &completion->config, on_token,
                                           completion, &completion->result);
  }
  check_status(completion->request, status, completion->is_chat ? "messages" : "prompt");
}

static void answer(struct completion *completion) {
  struct request *request = completion->request;
  char *text = NULL;
  size_t bytes = 0;
  completion->out = open_memstream(&text, &bytes);
  bool is_wanted = completion->out && run_in_turn(request, generate, completion);
  if (!completion->out || fclose(completion->out))
    fail(request, INTERNAL_ERROR, NULL, "out of memory");
  if (is_wanted && !request->fault.status && completion->streams) {
    send_event(request, reply_with(completion, "", 0, true));
    if (completion->streams_usage)
      send_event(request, with_usage(completion, new_reply(completion)));
    end_events(request);
  } else if (is_wanted && !request->fault.status) {
    send_json(request, with_usage(completion, reply_with(completion, text, bytes, true)));
  }
  free(text);
}

static void complete(struct request *request, bool is_chat) {
  yyjson_doc *document = read_json(request);
  if (!document)
    return;
  struct completion completion = {.request = request, .is_chat = is_chat, .created = time(NULL)};
  snprintf(completion.id, sizeof completion.id, "%s-%016" PRIx64, is_chat ? "chatcmpl" : "cmpl",
           new_seed());
  yyjson_val *body = yyjson_doc_get_root(document);
  refuse_unsupported(request, body);
  read_config(&completion, body);
  read_prompt(&completion, body);
  if (!request->fault.status)
    answer(&completion);
  free_messages(&completion.messages);
  yyjson_doc_free(document);
}

static void complete_text(struct request *request) { complete(request, false); }
static void complete_chat(struct request *request) { complete(request, true); }

const struct service service = {
    .name = llm_name,
    .open = open_session,
    .stop = stop_session,
    .routes = {{"/v1/completions", complete_text}, {"/v1/chat/completions", complete_chat}}};
