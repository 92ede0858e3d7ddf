/* What a template may call: filters, tests, methods and functions, each found by its name. */
#ifndef TRITON_RISCV_JINJA_BUILTINS_H
#define TRITON_RISCV_JINJA_BUILTINS_H

#include "value.h"

enum { MAX_PARAMETERS = 4 };

struct arguments {
  struct array positional;
  struct dict named;
};

struct call {
  struct value self; /* A filter's or a test's operand, or a method's object. */
  struct arguments given;
  struct value argument[MAX_PARAMETERS]; /* Those given, in the order of the parameters. */
  int variant;
};

struct builtin {
  const char *name;
  struct value (*function)(struct render *render, const struct call *call);
  const char *parameters[MAX_PARAMETERS];
  int required;     /* How many of the parameters have no default. */
  int variant;      /* Tells apart the builtins that share a function. */
  bool is_variadic; /* The function reads `given` itself. */
};

/* Each ends with a row that has no name. */
extern const struct builtin FILTERS[], TESTS[], FUNCTIONS[], STRING_METHODS[];

/* functions.c */

/* `kind` is for messages, such as "filter". */
struct value call_builtin(struct render *render, const struct builtin *table, const char *kind,
                          struct span name, struct value self, struct arguments arguments);
struct value call_method(struct render *render, struct value method, struct arguments arguments);
/* The function of this name, or else undefined. */
struct value find_function(struct span name);

/* strings.c */

enum { LEFT_SIDE = 1, RIGHT_SIDE = 2, BOTH_SIDES = 3 };
enum letter_case { LOWER_CASE, UPPER_CASE, TITLE_CASE, CAPITALIZED };

/* Where `part` first is, from `start` on, or -1. */
ptrdiff_t find_text(struct render *render, struct span text, struct span part, size_t start);
/* Strips white space unless `characters` is given. */
struct span strip_text(struct render *render, struct span text, struct value characters, int sides);
struct span change_case(struct render *render, struct span text, enum letter_case wanted);
/* A negative `most` is no limit. */
struct span replace_text(struct render *render, struct span text, struct span old, struct span new,
                         int64_t most);
struct array split_lines(struct render *render, struct span text, bool keeps_ends);

#endif
