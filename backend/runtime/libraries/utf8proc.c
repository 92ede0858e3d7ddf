/* utf8proc, for the boundaries of graphemes. */
#define UTF8PROC_STATIC
#include <utf8proc.c> /* NOLINT(bugprone-suspicious-include) */
