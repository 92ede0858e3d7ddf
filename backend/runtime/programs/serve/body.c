/* Reads a request's body, within limits of size and of time. */
#include "serve.h"

#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <unistd.h>

enum { MOST_JSON_BYTES = 1 << 22, MOST_FORM_BYTES = 26 << 20, LEAST_BYTES_A_SECOND = 1 << 17 };
enum { SECONDS_TO_SKIP = 2, MICROSECONDS_BETWEEN_LOOKS = 200000 };

/* CivetWeb limits only each pause, so a client that sends a byte now and then could stay for ever.
 */
struct deadline {
  int socket;
  double time;
  bool has_passed;
  LIST_ENTRY(deadline) link;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, deadline) deadlines;

static void *watch_deadlines(void *unused) {
  for (;; usleep(MICROSECONDS_BETWEEN_LOOKS)) {
    pthread_mutex_lock(&lock);
    for (struct deadline *each = LIST_FIRST(&deadlines); each; each = LIST_NEXT(each, link)) {
      each->has_passed = triton_riscv_seconds() > each->time;
      if (each->has_passed)
        shutdown(each->socket, SHUT_RD);
    }
    pthread_mutex_unlock(&lock);
  }
  return NULL;
}

void start_watching_deadlines(void) {
  pthread_t thread;
  if (pthread_create(&thread, NULL, watch_deadlines, NULL))
    quit(FAILED, "cannot start a thread");
}

static size_t body_bytes(const struct request *request) {
  return mg_get_request_info(request->connection)->content_length;
}

/* A page may send plain text or a form without asking first, but never JSON. */
static bool start_reading(struct request *request, const char *type, size_t most,
                          struct deadline *deadline) {
  struct mg_connection *connection = request->connection;
  const char *given = mg_get_header(connection, "Content-Type");
  if (!given || strncasecmp(given, type, strlen(type)) != 0 || !strchr("; ", given[strlen(type)]))
    return fail(request, UNSUPPORTED_MEDIA_TYPE, NULL, "send `Content-Type: %s`", type);
  if (mg_get_header(connection, "Transfer-Encoding") ||
      !mg_get_header(connection, "Content-Length"))
    return fail(request, LENGTH_REQUIRED, NULL, "send the body whole, with its Content-Length");
  if (body_bytes(request) > most)
    return fail(request, CONTENT_TOO_LARGE, NULL, "the body has more than %zu bytes", most);
  if (mg_get_header(connection, "Expect"))
    mg_printf(connection, "HTTP/1.1 100 Continue\r\n\r\n");
  double seconds = request->timeout + (double)body_bytes(request) / LEAST_BYTES_A_SECOND;
  *deadline =
      (struct deadline){.socket = request->socket, .time = triton_riscv_seconds() + seconds};
  pthread_mutex_lock(&lock);
  LIST_INSERT_HEAD(&deadlines, deadline, link);
  pthread_mutex_unlock(&lock);
  return true;
}

static bool end_reading(struct request *request, struct deadline *deadline) {
  pthread_mutex_lock(&lock);
  LIST_REMOVE(deadline, link);
  pthread_mutex_unlock(&lock);
  return !deadline->has_passed || fail(request, REQUEST_TIMEOUT, NULL, "the body came too slowly");
}

static yyjson_doc *parse(struct request *request, char *body, size_t bytes) {
  static const char byte_order_mark[] = "\xef\xbb\xbf"; /* curl sends a file as it was saved. */
  size_t start = strncmp(body, byte_order_mark, 3) ? 0 : 3;
  yyjson_read_err error;
  yyjson_doc *document = yyjson_read_opts(body + start, bytes - start, 0, NULL, &error);
  if (yyjson_is_obj(yyjson_doc_get_root(document)))
    return document;
  if (document)
    fail(request, BAD_REQUEST, NULL, "the body must be a JSON object");
  else
    fail(request, BAD_REQUEST, NULL, "the body is not JSON: %s, at byte %zu", error.msg, error.pos);
  yyjson_doc_free(document);
  return NULL;
}

yyjson_doc *read_json(struct request *request) {
  struct deadline deadline;
  if (!start_reading(request, "application/json", MOST_JSON_BYTES, &deadline))
    return NULL;
  size_t bytes = body_bytes(request);
  char *body = calloc(bytes + 1, 1);
  request->has_read_body = body && mg_read(request->connection, body, bytes) == (int)bytes;
  bool is_in_time = end_reading(request, &deadline);
  if (!body)
    fail(request, INTERNAL_ERROR, NULL, "out of memory");
  else if (!request->has_read_body)
    fail(request, REQUEST_TIMEOUT, NULL, "the body ended before its Content-Length");
  yyjson_doc *document = is_in_time && request->has_read_body ? parse(request, body, bytes) : NULL;
  free(body);
  return document;
}

struct form {
  struct field *fields, *current;
  size_t most_bytes;
  bool is_faulty;
};

/* Of two that have one name, the last counts. */
static int start_field(const char *name, const char *file, char *path, size_t room, void *context) {
  struct form *form = context;
  for (form->current = form->fields; form->current->name; form->current++) {
    if (!strcmp(form->current->name, name)) {
      form->current->bytes = 0;
      return MG_FORM_FIELD_STORAGE_GET;
    }
  }
  return MG_FORM_FIELD_STORAGE_SKIP;
}

static int add_to_field(const char *name, const char *data, size_t bytes, void *context) {
  struct form *form = context;
  struct field *field = form->current;
  char *moved = bytes > form->most_bytes ? NULL : realloc(field->value, field->bytes + bytes + 1);
  form->is_faulty |= !moved;
  if (!moved)
    return MG_FORM_FIELD_HANDLE_NEXT;
  memcpy(moved + field->bytes, data, bytes);
  field->value = moved;
  field->bytes += bytes;
  moved[field->bytes] = 0;
  return MG_FORM_FIELD_HANDLE_GET;
}

bool read_form(struct request *request, struct field *fields) {
  struct deadline deadline;
  if (!start_reading(request, "multipart/form-data", MOST_FORM_BYTES, &deadline))
    return false;
  struct form form = {.fields = fields, .most_bytes = body_bytes(request)};
  struct mg_form_data_handler handler = {
      .field_found = start_field, .field_get = add_to_field, .user_data = &form};
  request->has_read_body = mg_handle_form_request(request->connection, &handler) >= 0;
  return end_reading(request, &deadline) &&
         ((request->has_read_body && !form.is_faulty) ||
          fail(request, BAD_REQUEST, NULL, "the body is not a whole multipart form"));
}

void skip_body(const struct request *request) {
  shutdown(request->socket, SHUT_WR);
  double end = triton_riscv_seconds() + SECONDS_TO_SKIP;
  struct pollfd socket = {.fd = request->socket, .events = POLLIN};
  char skipped[1 << 14];
  while (triton_riscv_seconds() < end && poll(&socket, 1, SECONDS_TO_SKIP * 1000) > 0 &&
         recv(request->socket, skipped, sizeof skipped, MSG_DONTWAIT) > 0)
    continue;
}

yyjson_val *parameter(yyjson_val *object, const char *name) {
  yyjson_val *value = yyjson_obj_get(object, name);
  return yyjson_is_null(value) ? NULL : value;
}

double number_in(struct request *request, yyjson_val *object, const char *name, double least,
                 double most, double otherwise) {
  yyjson_val *value = parameter(object, name);
  if (yyjson_is_num(value) && least <= yyjson_get_num(value) && yyjson_get_num(value) <= most)
    return yyjson_get_num(value);
  if (value)
    fail(request, BAD_REQUEST, name, "%s must be a number from %g to %g", name, least, most);
  return otherwise;
}

int64_t integer_in(struct request *request, yyjson_val *object, const char *name, int64_t least,
                   int64_t most, int64_t otherwise) {
  yyjson_val *value = parameter(object, name);
  bool is_whole = yyjson_is_sint(value) || (yyjson_is_uint(value) && yyjson_get_sint(value) >= 0);
  if (is_whole && least <= yyjson_get_sint(value) && yyjson_get_sint(value) <= most)
    return yyjson_get_sint(value);
  if (value)
    fail(request, BAD_REQUEST, name, "%s must be a whole number from %ld to %ld", name, least,
         most);
  return otherwise;
}

bool flag_in(struct request *request, yyjson_val *object, const char *name) {
  yyjson_val *value = parameter(object, name);
  if (value && !yyjson_is_bool(value))
    fail(request, BAD_REQUEST, name, "%s must be true or false", name);
  return yyjson_is_true(value);
}
