/* Arithmetic, comparisons, attributes, items and slices. */
#include "builtins.h"

#include <string.h>

static _Noreturn void overflow(struct render *render) {
  fail(render, CHAT_UNSUPPORTED, "an integer of more than 64 bits");
}

static int64_t multiply(struct render *render, int64_t left, int64_t right) {
  int64_t product;
  if (__builtin_mul_overflow(left, right, &product))
    overflow(render);
  return product;
}

static int64_t power(struct render *render, int64_t base, int64_t exponent) {
  if (exponent < 0)
    fail(render, CHAT_UNSUPPORTED, "a negative power");
  int64_t result = 1;
  for (; exponent; exponent /= 2) {
    if (exponent % 2)
      result = multiply(render, result, base);
    if (exponent > 1)
      base = multiply(render, base, base);
  }
  return result;
}

/* Python rounds a quotient down, and C towards zero. */
static int64_t divide(struct render *render, enum operation operation, int64_t left,
                      int64_t right) {
  if (!right)
    fail(render, CHAT_FAILED, "division by zero");
  if (right == -1)
    return operation == OP_MODULO ? 0 : multiply(render, left, -1);
  int64_t quotient = left / right, remainder = left % right;
  if (remainder && (remainder < 0) != (right < 0)) {
    quotient--;
    remainder += right;
  }
  return operation == OP_MODULO ? remainder : quotient;
}

static int64_t integer_arithmetic(struct render *render, enum operation operation, int64_t left,
                                  int64_t right) {
  int64_t result;
  switch (operation) {
  case OP_ADD:
    if (__builtin_add_overflow(left, right, &result))
      overflow(render);
    return result;
  case OP_SUBTRACT:
    if (__builtin_sub_overflow(left, right, &result))
      overflow(render);
    return result;
  case OP_MULTIPLY:
    return multiply(render, left, right);
  case OP_POWER:
    return power(render, left, right);
  default:
    return divide(render, operation, left, right);
  }
}

static double float_arithmetic(struct render *render, enum operation operation, double left,
                               double right) {
  switch (operation) {
  case OP_ADD:
    return left + right;
  case OP_SUBTRACT:
    return left - right;
  case OP_MULTIPLY:
    return left * right;
  case OP_DIVIDE:
    if (!right)
      fail(render, CHAT_FAILED, "division by zero");
    return left / right;
  default:
    fail(render, CHAT_UNSUPPORTED, "//, %% or ** on a float");
  }
}

/* A string that is still all of its buffer grows in place. Otherwise a template that gathers its
 * output in a variable would copy that for each message. */
static struct value concatenate(struct render *render, struct value left, struct span right) {
  struct list *buffer = left.kind == VALUE_STRING ? left.buffer : NULL;
  if (!buffer || buffer->count != left.text.count) {
    buffer = reserve(render, 1, sizeof *buffer);
    put_text(render, buffer, to_text(render, left));
  }
  put_text(render, buffer, right);
  return (struct value){.kind = VALUE_STRING, .text = span_of(*buffer), .buffer = buffer};
}

static bool can_repeat(struct value value) {
  return value.kind == VALUE_STRING || value.kind == VALUE_LIST || value.kind == VALUE_TUPLE;
}

static void push_all(struct render *render, struct array *array, const struct array *items) {
  for (size_t i = 0; i < items->count; i++)
    push(render, array, items->at[i]);
}

static struct value repeat(struct render *render, struct value value, int64_t times) {
  struct list text = {0};
  struct array items = {0};
  for (int64_t i = 0; i < times && is_true(value); i++) {
    if (value.kind == VALUE_STRING)
      put_text(render, &text, value.text);
    else
      push_all(render, &items, value.array);
  }
  return value.kind == VALUE_STRING ? make_string(span_of(text))
                                    : make_array(render, value.kind, items);
}

static struct value arithmetic(struct render *render, enum operation operation, struct value left,
                               struct value right) {
  if (operation == OP_ADD && left.kind == VALUE_STRING)
    return concatenate(render, left, text_of(render, right));
  if (operation == OP_ADD && can_repeat(left) && left.kind == right.kind) {
    struct array items = {0};
    push_all(render, &items, left.array);
    push_all(render, &items, right.array);
    return make_array(render, left.kind, items);
  }
  if (operation == OP_MULTIPLY && can_repeat(left))
    return repeat(render, left, integer_of(render, right));
  if (operation == OP_MULTIPLY && can_repeat(right))
    return repeat(render, right, integer_of(render, left));
  if (operation == OP_MODULO && left.kind == VALUE_STRING)
    return make_string(format_with_percent(render, left.text, right));
  if (operation == OP_SUBTRACT && right.kind == VALUE_VIEW)
    fail_on(render, right, "subtracted");
  if (is_integer(left) && is_integer(right) && operation != OP_DIVIDE)
    return make_integer(integer_arithmetic(render, operation, left.integer, right.integer));
  double first = real_of(render, left);
  double second = real_of(render, right);
  return make_float(render, float_arithmetic(render, operation, first, second));
}

static bool contains(struct render *render, struct value container, struct value item) {
  if (container.kind == VALUE_STRING)
    return find_text(render, container.text, text_of(render, item), 0) >= 0;
  if (container.kind == VALUE_DICT)
    require_hashable(render, item);
  struct array items = items_of(render, container);
  for (size_t i = 0; i < items.count; i++)
    if (is_equal(render, items.at[i], item))
      return true;
  return false;
}

struct value operate(struct render *render, enum operation operation, struct value left,
                     struct value right) {
  switch (operation) {
  case OP_CONCATENATE:
    return concatenate(render, left, to_text(render, right));
  case OP_EQUAL:
    return make_boolean(is_equal(render, left, right));
  case OP_NOT_EQUAL:
    return make_boolean(!is_equal(render, left, right));
  case OP_LESS:
    return make_boolean(is_less(render, left, right));
  case OP_LESS_OR_EQUAL:
    return make_boolean(!is_less(render, right, left));
  case OP_GREATER:
    return make_boolean(is_less(render, right, left));
  case OP_GREATER_OR_EQUAL:
    return make_boolean(!is_less(render, left, right));
  case OP_IN:
    return make_boolean(contains(render, right, left));
  default:
    return arithmetic(render, operation, left, right);
  }
}

struct value negate(struct render *render, struct value value) {
  if (is_integer(value))
    return make_integer(multiply(render, value.integer, -1));
  return make_float(render, -real_of(render, value));
}

/* `names` has a space after each. */
static bool is_among(struct span name, const char *names) {
  for (const char *end; (end = strchr(names, ' ')); names = end + 1) {
    size_t same = 0;
    while (same < name.count && names + same < end && name.at[same] == (unsigned char)names[same])
      same++;
    if (same == name.count && names + same == end)
      return true;
  }
  return false;
}

/* All of Python's, even those that cannot be called here: a template may ask if they exist. */
static const char *methods_of(enum value_kind kind) {
  switch (kind) {
  case VALUE_STRING:
    return "capitalize casefold center count encode endswith expandtabs find format format_map "
           "index isalnum isalpha isascii isdecimal isdigit isidentifier islower isnumeric "
           "isprintable isspace istitle isupper join ljust lower lstrip maketrans partition "
           "removeprefix removesuffix replace rfind rindex rjust rpartition rsplit rstrip split "
           "splitlines startswith strip swapcase title translate upper zfill ";
  case VALUE_LIST:
    return "copy count index ";
  case VALUE_TUPLE:
  case VALUE_RANGE:
    return "count index ";
  case VALUE_DICT:
    return "copy fromkeys get items keys values ";
  case VALUE_LOOP:
    return "changed cycle ";
  case VALUE_FUNCTION:
    return "fromkeys ";
  default:
    return "";
  }
}

struct value get_attribute(struct render *render, struct value object, struct span name) {
  if (object.kind == VALUE_UNDEFINED)
    fail_on(render, object, "asked for an attribute or an item");
  if (is_among(name, methods_of(object.kind))) {
    struct value *receiver = reserve(render, 1, sizeof *receiver);
    *receiver = object;
    return (struct value){.kind = VALUE_METHOD, .text = name, .receiver = receiver};
  }
  if (object.kind == VALUE_LOOP)
    return loop_attribute(render, object, name);
  if (object.kind == VALUE_MACRO ||
      (object.kind == VALUE_RANGE && is_among(name, "start stop step ")) ||
      (is_number(object) && is_among(name, "as_integer_ratio bit_count bit_length conjugate "
                                           "denominator hex imag is_integer numerator real ")))
    fail(render, CHAT_UNSUPPORTED, "the attribute '%s'", c_string(render, name));
  /* The sandbox hides the methods that would change a dict, and they hide its entries. */
  if (object.kind == VALUE_DICT && is_among(name, "clear pop popitem setdefault update "))
    return make_undefined(name);
  const struct value *entry = NULL;
  if (object.kind == VALUE_DICT || object.kind == VALUE_NAMESPACE)
    entry = find_entry(render, object.dict, make_string(name));
  return entry ? *entry : make_undefined(name);
}

struct value get_item(struct render *render, struct value object, struct value key) {
  const struct value *entry = NULL;
  if (object.kind == VALUE_DICT)
    entry = find_entry(render, object.dict, key);
  if (entry)
    return *entry;
  if (key.kind == VALUE_STRING || object.kind == VALUE_UNDEFINED)
    return get_attribute(render, object, key.text);
  if (is_integer(key) && (is_indexed(object) || object.kind == VALUE_STRING)) {
    int64_t length = length_of(render, object);
    int64_t index = key.integer < 0 ? key.integer + length : key.integer;
    if (0 <= index && index < length)
      return is_indexed(object) ? object.array->at[index]
                                : make_string(part_of(object.text, index, index + 1));
  }
  return make_undefined(is_integer(key) ? to_text(render, key) : TEXT("an item"));
}

static int64_t slice_bound(struct render *render, struct value bound, int64_t length, int64_t step,
                           int64_t otherwise) {
  if (!is_given(bound))
    return otherwise;
  int64_t index = integer_of(render, bound);
  if (index < 0)
    index += length;
  if (index < 0)
    return step < 0 ? -1 : 0;
  if (index >= length)
    return step < 0 ? length - 1 : length;
  return index;
}

struct value get_slice(struct render *render, struct value object, struct value start,
                       struct value stop, struct value step) {
  if (!is_indexed(object) && object.kind != VALUE_STRING)
    fail_on(render, object, "sliced");
  int64_t length = length_of(render, object);
  int64_t stride = is_given(step) ? integer_of(render, step) : 1;
  if (!stride)
    fail(render, CHAT_FAILED, "a slice's step is zero");
  int64_t first = slice_bound(render, start, length, stride, stride < 0 ? length - 1 : 0);
  int64_t end = slice_bound(render, stop, length, stride, stride < 0 ? -1 : length);
  int64_t count = 0;
  if (stride > 0 ? first < end : first > end)
    count = (end - first + (stride > 0 ? -1 : 1)) / stride + 1;

  if (stride == 1 && object.kind == VALUE_STRING)
    return make_string(part_of(object.text, first, first + count));
  if (stride == 1 && count)
    return make_array(render, object.kind,
                      (struct array){.at = object.array->at + first, .count = count});
  struct list text = {0};
  struct array items = {0};
  for (int64_t i = 0; i < count; i++) {
    if (object.kind == VALUE_STRING)
      put_character(render, &text, object.text.at[first + i * stride]);
    else
      push(render, &items, object.array->at[first + i * stride]);
  }
  return object.kind == VALUE_STRING ? make_string(span_of(text))
                                     : make_array(render, object.kind, items);
}

struct value reversed(struct render *render, struct value object) {
  return get_slice(render, object, make_none(), make_none(), make_integer(-1));
}
