/* yyjson, to read and write JSON. */
#define YYJSON_DISABLE_UTILS 1
#include <yyjson.c> /* NOLINT(bugprone-suspicious-include) */
