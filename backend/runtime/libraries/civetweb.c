/* CivetWeb, for HTTP alone: it serves no files and runs no scripts. */
#define BUILD_DATE "" /* An export has the same bytes on any day. */
#define NO_CACHING
#define NO_CGI
#define NO_FILES
#define NO_SSL
#define USE_IPV6
#include <civetweb.c> /* NOLINT(bugprone-suspicious-include) */

/* Its interface has no way to learn that a client has left. */
int socket_of(const struct mg_connection *connection) { return connection->client.sock; }
