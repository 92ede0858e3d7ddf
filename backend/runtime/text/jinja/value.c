/* Making, comparing and listing values. */
#include "value.h"

#include <math.h>
#include <string.h>

struct value make_undefined(struct span name) {
  return (struct value){.kind = VALUE_UNDEFINED, .text = name};
}

struct value make_none(void) { return (struct value){.kind = VALUE_NONE}; }

struct value make_boolean(bool truth) {
  return (struct value){.kind = VALUE_BOOLEAN, .integer = truth};
}

struct value make_integer(int64_t integer) {
  return (struct value){.kind = VALUE_INTEGER, .integer = integer};
}

struct value make_float(struct render *render, double real) {
  if (!isfinite(real))
    fail(render, CHAT_UNSUPPORTED, "a number that is not finite");
  return (struct value){.kind = VALUE_FLOAT, .real = real};
}

struct value make_string(struct span text) {
  return (struct value){.kind = VALUE_STRING, .text = text};
}

struct value make_array(struct render *render, enum value_kind kind, struct array items) {
  struct array *array = reserve(render, 1, sizeof *array);
  *array = (struct array){.at = items.at, .count = items.count, .room = items.count};
  return (struct value){.kind = kind, .array = array};
}

struct value make_pair(struct render *render, struct value first, struct value second) {
  struct array items = {0};
  push(render, &items, first);
  push(render, &items, second);
  return make_array(render, VALUE_TUPLE, items);
}

struct value make_dict(struct render *render, enum value_kind kind) {
  return (struct value){.kind = kind, .dict = reserve(render, 1, sizeof(struct dict))};
}

bool is_integer(struct value value) {
  return value.kind == VALUE_INTEGER || value.kind == VALUE_BOOLEAN;
}

bool is_number(struct value value) { return is_integer(value) || value.kind == VALUE_FLOAT; }

bool is_indexed(struct value value) {
  return value.kind == VALUE_LIST || value.kind == VALUE_TUPLE || value.kind == VALUE_RANGE;
}

static bool has_length(struct value value) {
  return is_indexed(value) || value.kind == VALUE_UNDEFINED || value.kind == VALUE_STRING ||
         value.kind == VALUE_VIEW || value.kind == VALUE_DICT;
}

bool is_iterable(struct value value) {
  return has_length(value) || value.kind == VALUE_ITERATOR || value.kind == VALUE_LOOP;
}

bool is_given(struct value value) {
  return value.kind != VALUE_MISSING && value.kind != VALUE_NONE;
}

bool is_true(struct value value) {
  if (is_integer(value))
    return value.integer != 0;
  if (is_indexed(value) || value.kind == VALUE_VIEW)
    return value.array->count != 0;
  switch (value.kind) {
  case VALUE_FLOAT:
    return value.real != 0;
  case VALUE_STRING:
    return value.text.count != 0;
  case VALUE_DICT:
    return value.dict->keys.count != 0;
  default:
    return is_given(value) && value.kind != VALUE_UNDEFINED;
  }
}

bool is_named(struct span text, const char *name) {
  size_t i = 0;
  while (i < text.count && name[i] && text.at[i] == (unsigned char)name[i])
    i++;
  return i == text.count && !name[i];
}

/* A long double holds every integer and every float exactly. */
static long double exact(struct value number) {
  return is_integer(number) ? (long double)number.integer : number.real;
}

static size_t count_equal_items(struct render *render, const struct array *left,
                                const struct array *right) {
  size_t count = 0;
  while (count < left->count && count < right->count &&
         is_equal(render, left->at[count], right->at[count]))
    count++;
  return count;
}

static bool are_equal_dicts(struct render *render, const struct dict *left,
                            const struct dict *right) {
  if (left->keys.count != right->keys.count)
    return false;
  for (size_t i = 0; i < left->keys.count; i++) {
    const struct value *other = find_entry(render, right, left->keys.at[i]);
    if (!other || !is_equal(render, left->values.at[i], *other))
      return false;
  }
  return true;
}

static bool are_equal_containers(struct render *render, struct value left, struct value right) {
  if (left.kind == VALUE_DICT)
    return are_equal_dicts(render, left.dict, right.dict);
  if (!is_indexed(left))
    fail(render, CHAT_UNSUPPORTED, "comparing functions, loops, iterators or a dict's views");
  return left.array->count == right.array->count &&
         count_equal_items(render, left.array, right.array) == left.array->count;
}

bool is_equal(struct render *render, struct value left, struct value right) {
  spend(render, 1);
  if (is_number(left) && is_number(right))
    return exact(left) == exact(right);
  if (left.kind != right.kind)
    return false;
  switch (left.kind) {
  case VALUE_UNDEFINED:
  case VALUE_NONE:
    return true;
  case VALUE_NAMESPACE:
    return left.dict == right.dict;
  case VALUE_STRING:
    if (left.text.count != right.text.count)
      return false;
    spend(render, left.text.count / 16);
    return starts_with(left.text, right.text);
  default:
    descend(render);
    bool result = are_equal_containers(render, left, right);
    ascend(render);
    return result;
  }
}

bool is_less(struct render *render, struct value left, struct value right) {
  if (is_number(left) && is_number(right))
    return exact(left) < exact(right);
  if (left.kind == VALUE_STRING && right.kind == VALUE_STRING) {
    spend(render, left.text.count / 4);
    return compare_spans(left.text, right.text) < 0;
  }
  if (left.kind == VALUE_VIEW && right.kind == VALUE_VIEW)
    fail(render, CHAT_UNSUPPORTED, "comparing a dict's views");
  if (left.kind != right.kind || (left.kind != VALUE_LIST && left.kind != VALUE_TUPLE))
    fail_on(render, right.kind == VALUE_UNDEFINED ? right : left, "put in order with that");
  size_t same = count_equal_items(render, left.array, right.array);
  if (same == left.array->count || same == right.array->count)
    return left.array->count < right.array->count;
  descend(render);
  bool result = is_less(render, left.array->at[same], right.array->at[same]);
  ascend(render);
  return result;
}

void fail_on(struct render *render, struct value value, const char *what) {
  static const char *const names[] = {[VALUE_MISSING] = "a missing argument",
                                      [VALUE_NONE] = "none",
                                      [VALUE_BOOLEAN] = "a boolean",
                                      [VALUE_INTEGER] = "an integer",
                                      [VALUE_FLOAT] = "a float",
                                      [VALUE_STRING] = "a string",
                                      [VALUE_LIST] = "a list",
                                      [VALUE_TUPLE] = "a tuple",
                                      [VALUE_RANGE] = "a range",
                                      [VALUE_VIEW] = "a dict's view",
                                      [VALUE_ITERATOR] = "an iterator",
                                      [VALUE_DICT] = "a dict",
                                      [VALUE_NAMESPACE] = "a namespace",
                                      [VALUE_LOOP] = "a loop",
                                      [VALUE_MACRO] = "a macro",
                                      [VALUE_FUNCTION] = "a function",
                                      [VALUE_METHOD] = "a method"};
  if (value.kind == VALUE_UNDEFINED)
    fail(render, CHAT_FAILED, "'%s' is undefined, and cannot be %s", c_string(render, value.text),
         what);
  /* Python can do more with these two than is done here. */
  bool is_partial = value.kind == VALUE_LOOP || value.kind == VALUE_VIEW;
  fail(render, is_partial ? CHAT_UNSUPPORTED : CHAT_FAILED, "%s cannot be %s", names[value.kind],
       what);
}

int64_t integer_of(struct render *render, struct value value) {
  if (!is_integer(value))
    fail_on(render, value, "used as an integer");
  return value.integer;
}

double real_of(struct render *render, struct value value) {
  if (!is_number(value))
    fail_on(render, value, "used as a number");
  return is_integer(value) ? (double)value.integer : value.real;
}

struct span text_of(struct render *render, struct value value) {
  if (value.kind != VALUE_STRING)
    fail_on(render, value, "used as a string");
  return value.text;
}

size_t length_of(struct render *render, struct value value) {
  if (!has_length(value))
    fail_on(render, value, "counted");
  return value.kind == VALUE_STRING ? value.text.count : items_of(render, value).count;
}

struct array items_of(struct render *render, struct value value) {
  struct array items = {0};
  if (!is_iterable(value) || value.kind == VALUE_LOOP)
    fail_on(render, value, "iterated");
  switch (value.kind) {
  case VALUE_UNDEFINED:
    return items;
  case VALUE_STRING:
    for (size_t i = 0; i < value.text.count; i++)
      push(render, &items, make_string(part_of(value.text, i, i + 1)));
    return items;
  case VALUE_DICT:
    return value.dict->keys;
  case VALUE_ITERATOR:
    /* Python's are lazy, so a second reader gets only what the first has left. */
    if (value.array->was_read)
      fail(render, CHAT_UNSUPPORTED, "reading an iterator twice");
    value.array->was_read = true;
    return *value.array;
  default:
    return *value.array;
  }
}

struct array pairs_of(struct render *render, const struct dict *dict) {
  struct array pairs = {0};
  for (size_t i = 0; i < dict->keys.count; i++)
    push(render, &pairs, make_pair(render, dict->keys.at[i], dict->values.at[i]));
  return pairs;
}

/* By insertion: templates sort a few keys, and the comparisons count as steps. */
size_t *sorted_order(struct render *render, struct array keys, bool is_reversed) {
  size_t *order = reserve(render, keys.count, sizeof *order);
  for (size_t i = 0; i < keys.count; i++) {
    size_t at = i;
    for (; at; at--) {
      struct value key = keys.at[i], before = keys.at[order[at - 1]];
      spend(render, 1);
      if (!(is_reversed ? is_less(render, before, key) : is_less(render, key, before)))
        break;
      order[at] = order[at - 1];
    }
    order[at] = i;
  }
  return order;
}

void require_hashable(struct render *render, struct value key) {
  if (key.kind == VALUE_LIST || key.kind == VALUE_DICT || key.kind == VALUE_VIEW)
    fail_on(render, key, "a key");
  descend(render);
  for (size_t i = 0; key.kind == VALUE_TUPLE && i < key.array->count; i++)
    require_hashable(render, key.array->at[i]);
  ascend(render);
}

struct value *find_entry(struct render *render, const struct dict *dict, struct value key) {
  for (size_t i = 0; i < dict->keys.count; i++)
    if (is_equal(render, dict->keys.at[i], key))
      return &dict->values.at[i];
  return NULL;
}

void set_entry(struct render *render, struct dict *dict, struct value key, struct value value) {
  require_hashable(render, key);
  struct value *entry = find_entry(render, dict, key);
  if (entry) {
    *entry = value;
    return;
  }
  push(render, &dict->keys, key);
  push(render, &dict->values, value);
}

void set_namespace_entry(struct render *render, struct value namespace, struct value name,
                         struct value value) {
  if (namespace.kind != VALUE_NAMESPACE)
    fail_on(render, namespace, "given an attribute");
  if (name.kind == VALUE_STRING && starts_with(name.text, TEXT("_")))
    fail(render, CHAT_FAILED, "a namespace cannot hold '%s'", c_string(render, name.text));
  set_entry(render, namespace.dict, name, value);
}
