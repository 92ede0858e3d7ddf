/* Replies: JSON, plain text, a stream of events, or an error in OpenAI's form. */
#include "serve.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { OK = 200 };

bool fail(struct request *request, int status, const char *parameter, const char *format, ...) {
  struct fault *fault = &request->fault;
  if (fault->status)
    return false;
  fault->status = status;
  fault->parameter = parameter;
  va_list values;
  va_start(values, format);
  vsnprintf(fault->message, sizeof fault->message, format, values);
  va_end(values);
  return false;
}

struct json new_json(void) {
  yyjson_mut_doc *document = yyjson_mut_doc_new(NULL);
  yyjson_mut_val *root = yyjson_mut_obj(document);
  yyjson_mut_doc_set_root(document, root);
  return (struct json){.document = document, .root = root};
}

/* A byte that is not UTF-8, as a quoted path may have, becomes U+FFFD. */
static char *written(struct json json, size_t *bytes) {
  yyjson_write_flag flags = YYJSON_WRITE_ALLOW_INVALID_UNICODE | YYJSON_WRITE_ESCAPE_UNICODE;
  char *text = yyjson_mut_write(json.document, flags, bytes);
  yyjson_mut_doc_free(json.document);
  return text;
}

static void send_head(struct request *request, int status, const char *type) {
  mg_printf(request->connection,
            "HTTP/1.1 %d %s\r\nContent-Type: %s\r\nCache-Control: no-store\r\n"
            "X-Content-Type-Options: nosniff\r\nConnection: close\r\n%s",
            status, mg_get_response_code_text(request->connection, status), type,
            status == TOO_MANY_REQUESTS ? "Retry-After: 1\r\n" : "");
}

static void send_whole(struct request *request, int status, const char *type, const char *body,
                       size_t bytes) {
  send_head(request, status, type);
  mg_printf(request->connection, "Content-Length: %zu\r\n\r\n", bytes);
  mg_write(request->connection, body, bytes);
}

static void send_document(struct request *request, int status, struct json json) {
  size_t bytes;
  char *text = written(json, &bytes);
  if (text)
    send_whole(request, status, "application/json", text, bytes);
  else
    fail(request, INTERNAL_ERROR, NULL, "out of memory");
  free(text);
}

void send_json(struct request *request, struct json json) { send_document(request, OK, json); }

void send_text(struct request *request, const char *text, size_t bytes) {
  send_whole(request, OK, "text/plain; charset=utf-8", text, bytes);
}

/* A client that has stopped reading counts as gone. */
static void send_data(struct request *request, const char *data) {
  if (!request->is_streaming) {
    send_head(request, OK, "text/event-stream");
    mg_printf(request->connection, "\r\n");
    request->is_streaming = true;
  }
  int bytes = (int)(strlen("data: \n\n") + strlen(data));
  if (!request->has_left && mg_printf(request->connection, "data: %s\n\n", data) != bytes)
    request->has_left = true;
}

void send_event(struct request *request, struct json json) {
  char *text = written(json, NULL);
  if (text)
    send_data(request, text);
  else
    fail(request, INTERNAL_ERROR, NULL, "out of memory");
  free(text);
}

void end_events(struct request *request) { send_data(request, "[DONE]"); }

static void add_text_or_null(struct json json, yyjson_mut_val *object, const char *name,
                             const char *text) {
  yyjson_mut_val *value =
      text ? yyjson_mut_str(json.document, text) : yyjson_mut_null(json.document);
  yyjson_mut_obj_add_val(json.document, object, name, value);
}

void send_fault(struct request *request) {
  const struct fault *fault = &request->fault;
  const char *type = fault->status == TOO_MANY_REQUESTS ? "rate_limit_error"
                     : fault->status >= INTERNAL_ERROR  ? "server_error"
                                                        : "invalid_request_error";
  struct json json = new_json();
  yyjson_mut_val *error = yyjson_mut_obj_add_obj(json.document, json.root, "error");
  add_text_or_null(json, error, "message", fault->message);
  add_text_or_null(json, error, "type", type);
  add_text_or_null(json, error, "param", fault->parameter);
  add_text_or_null(json, error, "code", fault->code);
  if (request->is_streaming)
    send_event(request, json);
  else
    send_document(request, fault->status, json);
}
