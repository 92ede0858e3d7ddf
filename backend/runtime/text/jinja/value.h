/* The values of a running template, which behave as Python's do. */
#ifndef TRITON_RISCV_JINJA_VALUE_H
#define TRITON_RISCV_JINJA_VALUE_H

#include "template.h"

#include <setjmp.h>

/* One run of a template. It owns all memory until it ends, so an error may jump straight out. */
struct render {
  const struct character_tables *characters;
  struct timespec now;
  struct allocation *allocations;
  size_t bytes, steps;
  int depth, line;
  enum chat_status status;
  struct chat_error *error;
  jmp_buf on_error;
};

enum value_kind {
  VALUE_MISSING, /* An argument that was not given. */
  VALUE_UNDEFINED,
  VALUE_NONE,
  VALUE_BOOLEAN,
  VALUE_INTEGER,
  VALUE_FLOAT,
  VALUE_STRING,
  VALUE_LIST,
  VALUE_TUPLE,
  VALUE_RANGE,
  VALUE_VIEW,     /* A dict's keys(), values() or items(). */
  VALUE_ITERATOR, /* What map, select and the like give: always true, and with no length. */
  VALUE_DICT,
  VALUE_NAMESPACE,
  VALUE_LOOP,
  VALUE_MACRO,
  VALUE_FUNCTION,
  VALUE_METHOD,
};

struct value {
  enum value_kind kind;
  struct span text; /* A string, or the name of a function, a method or what is undefined. */
  union {
    int64_t integer; /* Of a boolean too. */
    double real;
    struct list *buffer; /* Where a string was built, or NULL. */
    struct array *array;
    struct dict *dict;
    struct loop *loop;
    const struct macro *macro;
    const struct value *receiver;
  };
};

struct array {
  struct value *at;
  size_t count, room;
  bool was_read; /* Of an iterator. */
};

struct dict {
  struct array keys, values;
};

/* memory.c: errors, limits and memory. */

__attribute__((format(printf, 3, 4))) _Noreturn void
fail(struct render *render, enum chat_status status, const char *format, ...);
/* Counts work, so that no template runs for ever. */
void spend(struct render *render, size_t steps);
/* These two surround whatever recurses. */
void descend(struct render *render);
void ascend(struct render *render);
/* Zeros. */
void *reserve(struct render *render, size_t count, size_t bytes);
void free_allocations(struct render *render);
void push(struct render *render, struct array *array, struct value value);
void put_text(struct render *render, struct list *buffer, struct span text);
void put_character(struct render *render, struct list *buffer, uint32_t character);
void put_ascii(struct render *render, struct list *buffer, const char *text);
/* As UTF-8. */
const char *c_string(struct render *render, struct span text);

/* value.c: making, comparing and listing values. */

struct value make_undefined(struct span name);
struct value make_none(void);
struct value make_boolean(bool truth);
struct value make_integer(int64_t integer);
struct value make_float(struct render *render, double real);
struct value make_string(struct span text);
struct value make_array(struct render *render, enum value_kind kind, struct array items);
struct value make_pair(struct render *render, struct value first, struct value second);
struct value make_dict(struct render *render, enum value_kind kind);

bool is_integer(struct value value);
bool is_number(struct value value);
/* A list, a tuple or a range. */
bool is_indexed(struct value value);
bool is_iterable(struct value value);
/* Neither missing nor none. */
bool is_given(struct value value);
bool is_true(struct value value);
bool is_named(struct span text, const char *name);
bool is_equal(struct render *render, struct value left, struct value right);
bool is_less(struct render *render, struct value left, struct value right);

/* Says that `value` cannot be `what`, such as "negated". */
_Noreturn void fail_on(struct render *render, struct value value, const char *what);
int64_t integer_of(struct render *render, struct value value);
double real_of(struct render *render, struct value value);
struct span text_of(struct render *render, struct value value);
size_t length_of(struct render *render, struct value value);
/* What a loop over it would see. */
struct array items_of(struct render *render, struct value value);
struct array pairs_of(struct render *render, const struct dict *dict);
/* The stable order of `keys`, as indices. */
size_t *sorted_order(struct render *render, struct array keys, bool is_reversed);

void require_hashable(struct render *render, struct value key);
/* Or NULL. */
struct value *find_entry(struct render *render, const struct dict *dict, struct value key);
void set_entry(struct render *render, struct dict *dict, struct value key, struct value value);
void set_namespace_entry(struct render *render, struct value namespace, struct value name,
                         struct value value);

/* operators.c */

struct value operate(struct render *render, enum operation operation, struct value left,
                     struct value right);
struct value negate(struct render *render, struct value value);
struct value get_attribute(struct render *render, struct value object, struct span name);
struct value get_item(struct render *render, struct value object, struct value key);
struct value get_slice(struct render *render, struct value object, struct value start,
                       struct value stop, struct value step);
/* object[::-1] */
struct value reversed(struct render *render, struct value object);

/* printing.c */

struct json_style {
  bool is_ascii, is_indented, sorts_keys;
  struct span indent, item_separator, key_separator;
};

/* Python's str(). */
struct span to_text(struct render *render, struct value value);
struct span to_json(struct render *render, struct value value, const struct json_style *style);
/* Python's `format % values`. */
struct span format_with_percent(struct render *render, struct span format, struct value values);

/* render.c */

struct value loop_attribute(struct render *render, struct value value, struct span name);

#endif
