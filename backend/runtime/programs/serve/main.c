/* The options of `serve`, its listening, and the way from a request to its route. */
#include "programs/io/input.h"
#include "serve.h"

#include <arpa/inet.h>
#include <getopt.h>
#include <malloc.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

enum { SPARE_THREADS = 32, MOST_KEY_BYTES = 1024 };

static const char USAGE[] =
    "usage: %s [OPTION...]\n"
    "Serves OpenAI's HTTP interface to %s, compiled for %s.\n"
    "  --port N          default: 8080; 0 takes any that is free\n"
    "  --listen ADDRESS  default: 127.0.0.1; any but loopback needs a key\n"
    "  --api-key-file FILE  the key that clients must send (default: TRITON_RISCV_API_KEY)\n"
    "  --queue N         the most requests to hold at once (default: 32)\n"
    "  --timeout N       the seconds to wait for a silent client (default: 30)\n" COMMON_USAGE;

static struct {
  struct common_options common;
  const char *address, *key;
  int port, queue, timeout;
  time_t start;
} server = {.address = "127.0.0.1", .port = 8080, .queue = 32, .timeout = 30};

static void describe_model(struct json json, yyjson_mut_val *model) {
  yyjson_mut_obj_add_str(json.document, model, "id", service.name());
  yyjson_mut_obj_add_str(json.document, model, "object", "model");
  yyjson_mut_obj_add_int(json.document, model, "created", server.start);
  yyjson_mut_obj_add_str(json.document, model, "owned_by", "triton-riscv");
}

/* `rest` is what follows /v1/models. */
static void get_models(struct request *request, const char *rest) {
  if (*rest && strcmp(rest + 1, service.name() + strspn(service.name(), "/")) != 0) {
    request->fault.code = "model_not_found";
    fail(request, NOT_FOUND, "model", "the only model here is %s", service.name());
    return;
  }
  struct json json = new_json();
  yyjson_mut_val *model = json.root;
  if (!*rest) {
    yyjson_mut_obj_add_str(json.document, json.root, "object", "list");
    yyjson_mut_val *list = yyjson_mut_obj_add_arr(json.document, json.root, "data");
    model = yyjson_mut_arr_add_obj(json.document, list);
  }
  describe_model(json, model);
  send_json(request, json);
}

static bool require_method(struct request *request, const char *method) {
  const struct mg_request_info *info = mg_get_request_info(request->connection);
  return !strcmp(info->request_method, method) ||
         fail(request, METHOD_NOT_ALLOWED, NULL, "%s takes only %s", info->local_uri, method);
}

static void post(struct request *request, const struct route *route) {
  if (!join_queue(server.queue)) {
    fail(request, TOO_MANY_REQUESTS, NULL, "the queue of %d requests is full", server.queue);
    return;
  }
  route->post(request);
  leave_queue();
}

static void dispatch(struct request *request) {
  static const char models[] = "/v1/models";
  const char *path = mg_get_request_info(request->connection)->local_uri;
  if (!strncmp(path, models, strlen(models)) && strchr("/", path[strlen(models)])) {
    if (require_method(request, "GET"))
      get_models(request, path + strlen(models));
    return;
  }
  for (const struct route *route = service.routes; route->path; route++) {
    if (strcmp(path, route->path) != 0)
      continue;
    if (require_method(request, "POST"))
      post(request, route);
    return;
  }
  fail(request, NOT_FOUND, NULL, "this model has no %.200s; try %s", path, service.routes->path);
}

static struct request request_of(struct mg_connection *connection) {
  mg_disable_connection_keep_alive(connection); /* Or CivetWeb would read any body to its end. */
  return (struct request){
      .connection = connection, .socket = socket_of(connection), .timeout = server.timeout};
}

/* Returns the status. */
static int finish(struct request *request) {
  if (request->fault.status && !request->has_left)
    send_fault(request);
  if (request->fault.status && !request->has_read_body)
    skip_body(request);
  return request->fault.status ? request->fault.status : 200;
}

static int on_request(struct mg_connection *connection) {
  struct request request = request_of(connection);
  if (check_access(&request, server.key))
    dispatch(&request);
  return finish(&request);
}

/* For what CivetWeb itself refuses. */
static int on_error(struct mg_connection *connection, int status, const char *message) {
  struct request request = request_of(connection);
  fail(&request, status, NULL, "%s", message);
  finish(&request);
  return 0;
}

static const char *checked_key(const char *key, const char *source) {
  for (const char *at = key; *at; at++)
    if (*at <= ' ' || *at > '~')
      quit(BAD_USAGE, "the key in %s must be printable ASCII, with no spaces", source);
  if (!*key)
    quit(BAD_USAGE, "the key in %s is empty", source);
  return key;
}

static const char *key_in_file(const char *path) {
  static const char spaces[] = " \t\r\n";
  char *key = read_text(path, (struct limit){MOST_KEY_BYTES, "the limit for a key"});
  for (size_t end = strlen(key); end && strchr(spaces, key[end - 1]); end--)
    key[end - 1] = 0;
  return checked_key(key + strspn(key, spaces), path);
}

static void parse_options(int argc, char **argv) {
  static const struct option known[] = {{"port", 1, NULL, 'p'},         {"listen", 1, NULL, 'l'},
                                        {"api-key-file", 1, NULL, 'k'}, {"queue", 1, NULL, 'q'},
                                        {"timeout", 1, NULL, 'o'},      COMMON_OPTIONS};
  for (int letter; (letter = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
    switch (letter) { // clang-format off
    case 'p': server.port = (int)whole_number("--port", optarg, 0, UINT16_MAX); break;
    case 'l': server.address = strcasecmp(optarg, "localhost") ? optarg : "127.0.0.1"; break;
    case 'k': server.key = key_in_file(optarg); break;
    case 'q': server.queue = (int)whole_number("--queue", optarg, 1, 512); break;
    case 'o': server.timeout = (int)whole_number("--timeout", optarg, 1, 3600); break;
    default: take_common_option(&server.common, letter, USAGE, service.name());
    } // clang-format on
  }
  if (optind < argc)
    quit(BAD_USAGE, "unexpected argument '%s'; try --help", argv[optind]);
  const char *variable = getenv("TRITON_RISCV_API_KEY");
  if (!server.key && variable && *variable)
    server.key = checked_key(variable, "TRITON_RISCV_API_KEY");
  struct in6_addr any;
  if (inet_pton(strchr(server.address, ':') ? AF_INET6 : AF_INET, server.address, &any) != 1)
    quit(BAD_USAGE, "--listen is '%s', but must be an IP address with no port", server.address);
  if (!server.key && !is_loopback(server.address))
    quit(BAD_USAGE, "to listen on %s, give a key: --api-key-file, or TRITON_RISCV_API_KEY",
         server.address);
}

static char first_complaint[256];

static int on_complaint(const struct mg_connection *connection, const char *message) {
  static atomic_flag has_one = ATOMIC_FLAG_INIT;
  if (!atomic_flag_test_and_set(&has_one))
    snprintf(first_complaint, sizeof first_complaint, "%s", message);
  return 1;
}

static void listen_now(void) {
  char host[INET6_ADDRSTRLEN + 2];
  char socket[sizeof host + 8];
  char threads[16];
  char timeout[16];
  snprintf(host, sizeof host, strchr(server.address, ':') ? "[%s]" : "%s", server.address);
  snprintf(socket, sizeof socket, "%s:%d", host, server.port);
  snprintf(threads, sizeof threads, "%d", server.queue + SPARE_THREADS);
  snprintf(timeout, sizeof timeout, "%d", 1000 * server.timeout);
  const char *settings[] = {
      "listening_ports", socket,        "num_threads", threads, "request_timeout_ms",
      timeout,           "tcp_nodelay", "1",           NULL};
  struct mg_callbacks callbacks = {
      .begin_request = on_request, .http_error = on_error, .log_message = on_complaint};
  struct mg_context *context = mg_start(&callbacks, NULL, settings);
  struct mg_server_port port;
  if (!context || mg_get_server_ports(context, 1, &port) != 1)
    quit(FAILED, "cannot listen on %s: %s", socket, first_complaint);
  printf("listening on http://%s:%d/v1\n", host, port.port);
  flush_output();
}

int main(int argc, char **argv) {
  parse_options(argc, argv);
  mallopt(M_ARENA_MAX, 1); /* Or each thread would keep what its largest request needed. */
  server.start = time(NULL);
  service.open(server.common);
  start_watching_deadlines();
  listen_now();
  work_forever();
}
