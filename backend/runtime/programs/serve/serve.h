/* The program `serve`: OpenAI's HTTP interface to an export.
 *
 * Each connection has a thread, and carries one request. That passes `access`, takes a place in the
 * `queue`, and goes to a route of the export's service. The main thread alone runs the model.
 */
#ifndef TRITON_RISCV_SERVE_H
#define TRITON_RISCV_SERVE_H

#include "programs/exported.h"

#include <civetweb.h>
#include <yyjson.h>

enum {
  BAD_REQUEST = 400,
  UNAUTHORIZED = 401,
  FORBIDDEN = 403,
  NOT_FOUND = 404,
  METHOD_NOT_ALLOWED = 405,
  REQUEST_TIMEOUT = 408,
  LENGTH_REQUIRED = 411,
  CONTENT_TOO_LARGE = 413,
  UNSUPPORTED_MEDIA_TYPE = 415,
  TOO_MANY_REQUESTS = 429,
  INTERNAL_ERROR = 500,
};

/* Only the first is kept. */
struct fault {
  int status; /* 0 if there is none. */
  const char *parameter, *code;
  char message[512];
};

struct request {
  struct mg_connection *connection;
  int socket;
  int timeout; /* In seconds. */
  struct fault fault;
  bool has_read_body, is_streaming;
  _Atomic bool has_left;
};

struct route {
  const char *path;
  void (*post)(struct request *request); /* It replies, or leaves a fault. */
};

/* Each task defines one. */
struct service {
  const char *(*name)(void);
  void (*open)(struct common_options options);
  void (*stop)(void); /* Ends the model's work early, from another thread. It may be NULL. */
  struct route routes[3];
};
extern const struct service service;

/* ---- access.c ---- */

/* `key` is NULL on loopback alone. */
bool check_access(struct request *request, const char *key);
bool is_loopback(const char *address);

/* ---- queue.c ---- */

/* False if `most` requests are in it. */
bool join_queue(int most);
void leave_queue(void);

/* Has the main thread do the work, after that of earlier requests. False if the client has left. */
bool run_in_turn(struct request *request, void (*work)(void *context), void *context);
_Noreturn void work_forever(void);

/* ---- body.c ---- */

int socket_of(const struct mg_connection *connection);
void start_watching_deadlines(void);

/* An object, or NULL after a fault. */
yyjson_doc *read_json(struct request *request);

/* Its value has a zero after it, and is NULL if the form lacks it. The caller frees that. */
struct field {
  const char *name;
  char *value;
  size_t bytes;
};

/* The last field has no name. */
bool read_form(struct request *request, struct field *fields);

/* Closing at once would reset the connection, and the client might not see the reply. */
void skip_body(const struct request *request);

/* A parameter that is absent or null gets `otherwise`. So does a wrong one, with a fault. */
double number_in(struct request *request, yyjson_val *object, const char *name, double least,
                 double most, double otherwise);
int64_t integer_in(struct request *request, yyjson_val *object, const char *name, int64_t least,
                   int64_t most, int64_t otherwise);
bool flag_in(struct request *request, yyjson_val *object, const char *name);

/* NULL if it is absent or null. */
yyjson_val *parameter(yyjson_val *object, const char *name);

/* ---- reply.c ---- */

/* Returns false. `parameter` may be NULL. */
__attribute__((format(printf, 4, 5))) bool fail(struct request *request, int status,
                                                const char *parameter, const char *format, ...);

/* A new document, whose root is an object. */
struct json {
  yyjson_mut_doc *document;
  yyjson_mut_val *root;
};
struct json new_json(void);

/* These two free the document. The first event starts a stream. */
void send_json(struct request *request, struct json json);
void send_event(struct request *request, struct json json);
void end_events(struct request *request);

void send_text(struct request *request, const char *text, size_t bytes);
void send_fault(struct request *request);

#endif
