/* Jinja's filters, with transformers' own tojson. */
#include "builtins.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static struct value or_else(struct value argument, struct value otherwise) {
  return argument.kind == VALUE_MISSING ? otherwise : argument;
}

static struct value with_default(struct render *render, const struct call *call) {
  bool is_lacking =
      call->self.kind == VALUE_UNDEFINED || (is_true(call->argument[1]) && !is_true(call->self));
  return is_lacking ? or_else(call->argument[0], make_string(TEXT(""))) : call->self;
}

/* Numbers */

static struct value absolute(struct render *render, const struct call *call) {
  if (!is_integer(call->self))
    return make_float(render, fabs(real_of(render, call->self)));
  return call->self.integer < 0 ? negate(render, call->self) : make_integer(call->self.integer);
}

/* The number that a string spells in decimal, or none. */
static struct value parse_number(struct render *render, struct span text, bool wants_integer) {
  text = strip_text(render, text, make_none(), BOTH_SIDES);
  const char *bytes = c_string(render, text);
  bool is_decimal = true, is_numeric = true, has_digit = false;
  for (size_t i = 0; i < text.count; i++) {
    bool is_digit = is_member(render->characters->digits, text.at[i]);
    is_decimal &= has_character(TEXT("0123456789+-.eE"), text.at[i]);
    is_numeric &= is_digit || has_character(TEXT("_+-.eE"), text.at[i]);
    has_digit |= is_digit;
  }
  /* Python also reads 1_000 and other scripts' digits. */
  if (is_numeric && has_digit && !is_decimal)
    fail(render, CHAT_UNSUPPORTED, "reading '%s' as a number", bytes);
  if (strpbrk(bytes, "xX(") || has_character(text, 0)) /* C alone would read these. */
    return make_none();
  char *end;
  double real = strtod(bytes, &end);
  if (end == bytes || *end || (wants_integer && !has_digit))
    return make_none();
  return make_float(render, real);
}

/* int and float */
static struct value to_number(struct render *render, const struct call *call) {
  bool wants_integer = call->variant == VALUE_INTEGER;
  struct value number = call->self;
  if (number.kind == VALUE_UNDEFINED)
    fail_on(render, number, "made a number");
  if (number.kind == VALUE_STRING)
    number = parse_number(render, number.text, wants_integer);
  if (!is_number(number))
    return or_else(call->argument[0], wants_integer ? make_integer(0) : make_float(render, 0));
  if (!wants_integer)
    return make_float(render, real_of(render, number));
  if (is_integer(number))
    return make_integer(number.integer);
  if (fabs(number.real) >= 0x1p53)
    fail(render, CHAT_UNSUPPORTED, "the filter 'int' on a number of more than 53 bits");
  return make_integer((int64_t)number.real);
}

/* Strings */

static struct value string(struct render *render, const struct call *call) {
  return make_string(to_text(render, call->self));
}

static struct value trim(struct render *render, const struct call *call) {
  struct span text = to_text(render, call->self);
  return make_string(strip_text(render, text, call->argument[0], BOTH_SIDES));
}

static struct value in_case(struct render *render, const struct call *call) {
  return make_string(change_case(render, to_text(render, call->self), call->variant));
}

static bool ends_word(struct render *render, uint32_t character) {
  return has_character(TEXT("-({[<"), character) ||
         is_member(render->characters->spaces, character);
}

/* Its words are not those of the method title(). */
static struct value title(struct render *render, const struct call *call) {
  struct span text = to_text(render, call->self);
  struct list out = {0};
  for (size_t start = 0, end; start < text.count; start = end) {
    end = start + 1;
    while (end < text.count && !ends_word(render, text.at[start]) &&
           !ends_word(render, text.at[end]))
      end++;
    put_text(render, &out, change_case(render, part_of(text, start, start + 1), UPPER_CASE));
    put_text(render, &out, change_case(render, part_of(text, start + 1, end), LOWER_CASE));
  }
  return make_string(span_of(out));
}

static struct value replace(struct render *render, const struct call *call) {
  struct span text = to_text(render, call->self);
  struct span old = to_text(render, call->argument[0]), new = to_text(render, call->argument[1]);
  int64_t most = is_given(call->argument[2]) ? integer_of(render, call->argument[2]) : -1;
  return make_string(replace_text(render, text, old, new, most));
}

static struct value format(struct render *render, const struct call *call) {
  if (call->given.named.keys.count)
    fail(render, CHAT_UNSUPPORTED, "the filter 'format' with named arguments");
  struct value values = make_array(render, VALUE_TUPLE, call->given.positional);
  return make_string(format_with_percent(render, to_text(render, call->self), values));
}

/* A string, or a number of spaces. */
static struct span indentation_of(struct render *render, struct value width) {
  if (width.kind == VALUE_STRING)
    return width.text;
  return operate(render, OP_MULTIPLY, make_string(TEXT(" ")), width).text;
}

static struct value indent(struct render *render, const struct call *call) {
  struct span indentation = indentation_of(render, or_else(call->argument[0], make_integer(4)));
  bool indents_first = is_true(call->argument[1]), indents_blank = is_true(call->argument[2]);
  struct value ended = operate(render, OP_ADD, call->self, make_string(TEXT("\n")));
  struct array lines = split_lines(render, ended.text, false);
  struct list out = {0};
  for (size_t i = 0; i < lines.count; i++) {
    if (i)
      put_character(render, &out, '\n');
    if (i ? indents_blank || lines.at[i].text.count : indents_first)
      put_text(render, &out, indentation);
    put_text(render, &out, lines.at[i].text);
  }
  return make_string(span_of(out));
}

static struct value tojson(struct render *render, const struct call *call) {
  struct value width = call->argument[1], separators = call->argument[2];
  struct json_style style = {.is_ascii = is_true(call->argument[0]),
                             .is_indented = is_given(width),
                             .sorts_keys = is_true(call->argument[3]),
                             .item_separator = is_given(width) ? TEXT(",") : TEXT(", "),
                             .key_separator = TEXT(": ")};
  if (style.is_indented && call->self.kind != VALUE_STRING)
    style.indent = indentation_of(render, width);
  if (is_given(separators)) {
    struct array pair = items_of(render, separators);
    if (pair.count != 2)
      fail(render, CHAT_FAILED, "tojson takes 2 separators, not %zu", pair.count);
    style.item_separator = text_of(render, pair.at[0]);
    style.key_separator = text_of(render, pair.at[1]);
  }
  return make_string(to_json(render, call->self, &style));
}

/* Sequences */

static struct value length(struct render *render, const struct call *call) {
  return make_integer(length_of(render, call->self));
}

static struct value list(struct render *render, const struct call *call) {
  return make_array(render, VALUE_LIST, items_of(render, call->self));
}

static struct value first(struct render *render, const struct call *call) {
  struct value items = call->self.kind == VALUE_STRING ? call->self : list(render, call);
  return get_item(render, items, make_integer(0));
}

static struct value last(struct render *render, const struct call *call) {
  if (call->self.kind == VALUE_ITERATOR)
    fail_on(render, call->self, "read from its end");
  struct value items = call->self.kind == VALUE_STRING ? call->self : list(render, call);
  return get_item(render, items, make_integer(-1));
}

static struct value reverse(struct render *render, const struct call *call) {
  if (call->self.kind == VALUE_STRING)
    return reversed(render, call->self);
  struct value items = reversed(render, list(render, call));
  items.kind = call->self.kind == VALUE_ITERATOR ? VALUE_LIST : VALUE_ITERATOR;
  return items;
}

static struct value items(struct render *render, const struct call *call) {
  struct array pairs = {0};
  if (call->self.kind == VALUE_DICT)
    pairs = pairs_of(render, call->self.dict);
  else if (call->self.kind != VALUE_UNDEFINED)
    fail_on(render, call->self, "asked for its items");
  return make_array(render, VALUE_ITERATOR, pairs);
}

static struct value item_or(struct render *render, struct value object, struct value key,
                            struct value otherwise) {
  struct value item = get_item(render, object, key);
  return item.kind == VALUE_UNDEFINED && is_given(otherwise) ? otherwise : item;
}

/* A part of a path that is all digits is an index. */
static struct value key_of(struct render *render, struct span part) {
  const char *bytes = c_string(render, part);
  if (part.count && strspn(bytes, "0123456789") == part.count)
    return make_integer(strtoll(bytes, NULL, 10));
  return make_string(part);
}

/* Follows a path such as "function.name" or 0. With none, it gives the item itself. */
static struct value follow(struct render *render, struct value item, struct value path,
                           struct value otherwise) {
  if (path.kind != VALUE_STRING)
    return is_given(path) ? item_or(render, item, path, otherwise) : item;
  struct span rest = path.text;
  for (ptrdiff_t dot; (dot = find_text(render, rest, TEXT("."), 0)) >= 0;) {
    item = item_or(render, item, key_of(render, part_of(rest, 0, dot)), otherwise);
    rest = rest_of(rest, dot + 1);
  }
  return item_or(render, item, key_of(render, rest), otherwise);
}

/* What is compared of each item. */
static struct array keys_of(struct render *render, struct array items, struct value attribute,
                            bool is_case_sensitive) {
  struct array keys = {0};
  for (size_t i = 0; i < items.count; i++) {
    struct value key = follow(render, items.at[i], attribute, make_none());
    if (key.kind == VALUE_STRING && !is_case_sensitive)
      key = make_string(change_case(render, key.text, LOWER_CASE));
    push(render, &keys, key);
  }
  return keys;
}

static struct value join(struct render *render, const struct call *call) {
  struct span separator = to_text(render, or_else(call->argument[0], make_string(TEXT(""))));
  struct array parts = keys_of(render, items_of(render, call->self), call->argument[1], true);
  struct list out = {0};
  for (size_t i = 0; i < parts.count; i++) {
    if (i)
      put_text(render, &out, separator);
    put_text(render, &out, to_text(render, parts.at[i]));
  }
  return make_string(span_of(out));
}

static struct value sum(struct render *render, const struct call *call) {
  struct array terms = keys_of(render, items_of(render, call->self), call->argument[0], true);
  struct value total = or_else(call->argument[1], make_integer(0));
  if (total.kind == VALUE_STRING)
    fail_on(render, total, "summed");
  for (size_t i = 0; i < terms.count; i++) {
    if (terms.at[i].kind == VALUE_FLOAT) /* Python's versions round these sums differently. */
      fail(render, CHAT_UNSUPPORTED, "the filter 'sum' on floats");
    total = operate(render, OP_ADD, total, terms.at[i]);
  }
  return total;
}

/* min and max */
static struct value extreme(struct render *render, const struct call *call) {
  struct array all = items_of(render, call->self);
  struct array keys = keys_of(render, all, call->argument[1], is_true(call->argument[0]));
  size_t best = 0;
  for (size_t i = 1; i < keys.count; i++)
    if (is_true(operate(render, call->variant, keys.at[i], keys.at[best])))
      best = i;
  return all.count ? all.at[best] : make_undefined(TEXT("an item"));
}

static struct value unique(struct render *render, const struct call *call) {
  struct array all = items_of(render, call->self);
  struct array keys = keys_of(render, all, call->argument[1], is_true(call->argument[0]));
  struct dict seen = {0};
  for (size_t i = 0; i < all.count; i++)
    if (!find_entry(render, &seen, keys.at[i]))
      set_entry(render, &seen, keys.at[i], all.at[i]);
  return make_array(render, VALUE_ITERATOR, seen.values);
}

static struct value sorted_by(struct render *render, struct array all, struct array keys,
                              struct value reverses) {
  const size_t *order = sorted_order(render, keys, is_true(reverses));
  struct array sorted = {0};
  for (size_t i = 0; i < all.count; i++)
    push(render, &sorted, all.at[order[i]]);
  return make_array(render, VALUE_LIST, sorted);
}

static struct value sort(struct render *render, const struct call *call) {
  struct value attribute = call->argument[2];
  if (attribute.kind == VALUE_STRING && has_character(attribute.text, ','))
    fail(render, CHAT_UNSUPPORTED, "the filter 'sort' with several attributes");
  struct array all = items_of(render, call->self);
  struct array keys = keys_of(render, all, attribute, is_true(call->argument[1]));
  /* Jinja compares sequences of keys, so equal keys need have no order. */
  for (size_t i = 0; i < keys.count; i++)
    keys.at[i] = make_pair(render, keys.at[i], make_none());
  return sorted_by(render, all, keys, call->argument[0]);
}

static struct value dictsort(struct render *render, const struct call *call) {
  if (call->self.kind != VALUE_DICT)
    fail_on(render, call->self, "sorted as a dict");
  struct span by = text_of(render, or_else(call->argument[1], make_string(TEXT("key"))));
  if (!is_named(by, "key") && !is_named(by, "value"))
    fail(render, CHAT_FAILED, "a dict is sorted by 'key' or by 'value'");
  struct array pairs = pairs_of(render, call->self.dict);
  struct value position = make_integer(is_named(by, "key") ? 0 : 1);
  struct array keys = keys_of(render, pairs, position, is_true(call->argument[0]));
  return sorted_by(render, pairs, keys, call->argument[2]);
}

/* Removes the first of the arguments that have no name. */
static struct value take_argument(struct render *render, struct arguments *arguments) {
  if (!arguments->positional.count)
    fail(render, CHAT_FAILED, "a filter lacks an argument");
  arguments->positional.count--;
  return *arguments->positional.at++;
}

/* These filters take whatever is false as empty. */
static struct array items_if_any(struct render *render, struct value value) {
  return is_true(value) ? items_of(render, value) : (struct array){0};
}

static struct value map(struct render *render, const struct call *call) {
  const struct dict *named = &call->given.named;
  const struct value *attribute = find_entry(render, named, make_string(TEXT("attribute")));
  const struct value *otherwise = find_entry(render, named, make_string(TEXT("default")));
  struct array all = items_if_any(render, call->self), results = {0};
  for (size_t i = 0; i < all.count; i++) {
    struct arguments rest = call->given;
    struct value result;
    if (attribute && !rest.positional.count) {
      result = follow(render, all.at[i], *attribute, otherwise ? *otherwise : make_none());
    } else {
      struct span name = text_of(render, take_argument(render, &rest));
      result = call_builtin(render, FILTERS, "filter", name, all.at[i], rest);
    }
    push(render, &results, result);
  }
  return make_array(render, VALUE_ITERATOR, results);
}

enum { SELECTS = 1, BY_ATTRIBUTE = 2 };

static struct value choose(struct render *render, const struct call *call) {
  struct array all = items_if_any(render, call->self), chosen = {0};
  spend(render, all.count);
  for (size_t i = 0; i < all.count; i++) {
    struct arguments rest = call->given;
    struct value verdict = all.at[i];
    if (call->variant & BY_ATTRIBUTE)
      verdict = follow(render, verdict, take_argument(render, &rest), make_none());
    if (rest.positional.count) {
      struct span name = text_of(render, take_argument(render, &rest));
      verdict = call_builtin(render, TESTS, "test", name, verdict, rest);
    }
    if (is_true(verdict) == ((call->variant & SELECTS) != 0))
      push(render, &chosen, all.at[i]);
  }
  return make_array(render, VALUE_ITERATOR, chosen);
}

const struct builtin FILTERS[] = {
    {"abs", absolute, .required = 0},
    {"capitalize", in_case, .variant = CAPITALIZED},
    {"count", length, .required = 0},
    {"d", with_default, .parameters = {"default_value", "boolean"}},
    {"default", with_default, .parameters = {"default_value", "boolean"}},
    {"dictsort", dictsort, .parameters = {"case_sensitive", "by", "reverse"}},
    {"first", first, .required = 0},
    {"float", to_number, .parameters = {"default"}, .variant = VALUE_FLOAT},
    {"format", format, .is_variadic = true},
    {"indent", indent, .parameters = {"width", "first", "blank"}},
    {"int", to_number, .parameters = {"default"}, .variant = VALUE_INTEGER},
    {"items", items, .required = 0},
    {"join", join, .parameters = {"d", "attribute"}},
    {"last", last, .required = 0},
    {"length", length, .required = 0},
    {"list", list, .required = 0},
    {"lower", in_case, .variant = LOWER_CASE},
    {"map", map, .is_variadic = true},
    {"max", extreme, .parameters = {"case_sensitive", "attribute"}, .variant = OP_GREATER},
    {"min", extreme, .parameters = {"case_sensitive", "attribute"}, .variant = OP_LESS},
    {"reject", choose, .is_variadic = true},
    {"rejectattr", choose, .variant = BY_ATTRIBUTE, .is_variadic = true},
    {"replace", replace, .parameters = {"old", "new", "count"}, .required = 2},
    {"reverse", reverse, .required = 0},
    {"select", choose, .variant = SELECTS, .is_variadic = true},
    {"selectattr", choose, .variant = SELECTS | BY_ATTRIBUTE, .is_variadic = true},
    {"sort", sort, .parameters = {"reverse", "case_sensitive", "attribute"}},
    {"string", string, .required = 0},
    {"sum", sum, .parameters = {"attribute", "start"}},
    {"title", title, .required = 0},
    {"tojson", tojson, .parameters = {"ensure_ascii", "indent", "separators", "sort_keys"}},
    {"trim", trim, .parameters = {"chars"}},
    {"unique", unique, .parameters = {"case_sensitive", "attribute"}},
    {"upper", in_case, .variant = UPPER_CASE},
    {0}};
