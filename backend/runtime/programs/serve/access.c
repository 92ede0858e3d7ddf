/* Who may ask: no web page, and with a key only those who know it. */
#include "serve.h"

#include <arpa/inet.h>
#include <string.h>
#include <strings.h>

bool is_loopback(const char *address) {
  struct in_addr v4;
  struct in6_addr v6;
  if (inet_pton(AF_INET, address, &v4) == 1)
    return ntohl(v4.s_addr) >> 24 == IN_LOOPBACKNET;
  if (inet_pton(AF_INET6, address, &v6) == 1)
    return IN6_IS_ADDR_LOOPBACK(&v6);
  return !strcasecmp(address, "localhost");
}

/* A site can point its own name at 127.0.0.1, and its pages then count as ours. */
static bool names_loopback(const char *host) {
  char name[INET6_ADDRSTRLEN + 1];
  bool is_bracketed = *host == '[';
  host += is_bracketed;
  size_t length = strcspn(host, is_bracketed ? "]" : ":");
  snprintf(name, sizeof name, "%.*s", (int)length, host);
  return length < sizeof name && is_loopback(name);
}

/* Its time does not show how much of the key was right. */
static bool is_key(const char *given, const char *key) {
  size_t length = strlen(given);
  size_t difference = length ^ strlen(key);
  for (size_t i = 0; key[i]; i++)
    difference |= (unsigned char)(key[i] ^ given[i < length ? i : length]);
  return !difference;
}

bool check_access(struct request *request, const char *key) {
  const char *site = mg_get_header(request->connection, "Sec-Fetch-Site");
  if (mg_get_header(request->connection, "Origin") || (site && strcmp(site, "none") != 0))
    return fail(request, FORBIDDEN, NULL, "requests from web pages are refused");
  const char *host = mg_get_header(request->connection, "Host");
  if (!key)
    return !host || names_loopback(host) ||
           fail(request, FORBIDDEN, NULL, "a server with no key answers only as localhost");
  static const char scheme[] = "Bearer ";
  const char *given = mg_get_header(request->connection, "Authorization");
  if (given && !strncasecmp(given, scheme, strlen(scheme)) && is_key(given + strlen(scheme), key))
    return true;
  request->fault.code = "invalid_api_key";
  return fail(request, UNAUTHORIZED, NULL, "send the server's key as `Authorization: Bearer KEY`");
}
