/* Values as text: Python's str(), repr(), json.dumps() and `%`. */
#include "value.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* With the fewest digits that read back as the same number. */
static void put_float(struct render *render, struct list *out, double real) {
  char digits[40];
  int decimals = 0;
  for (;; decimals++) {
    snprintf(digits, sizeof digits, "%.*e", decimals, real);
    if (strtod(digits, NULL) == real)
      break;
  }
  spend(render, 100);
  int exponent = (int)strtol(strchr(digits, 'e') + 1, NULL, 10);
  if (-4 <= exponent && exponent < 16)
    snprintf(digits, sizeof digits, "%.*f", decimals > exponent ? decimals - exponent : 1, real);
  put_ascii(render, out, digits);
}

static void put_number(struct render *render, struct list *out, struct value number) {
  if (number.kind == VALUE_FLOAT) {
    put_float(render, out, number.real);
    return;
  }
  char digits[24];
  snprintf(digits, sizeof digits, "%" PRId64, number.integer);
  put_ascii(render, out, digits);
}

static void put_code(struct render *render, struct list *out, char letter, int width,
                     uint32_t code) {
  char escape[12];
  snprintf(escape, sizeof escape, "\\%c%0*" PRIx32, letter, width, code);
  put_ascii(render, out, escape);
}

/* Escapes the character if it is one of `plain`, with the letter in that place of `letters`. */
static bool put_escape(struct render *render, struct list *out, uint32_t character,
                       const char *plain, const char *letters) {
  const char *found = character && character < 0x80 ? strchr(plain, (int)character) : NULL;
  if (found) {
    put_character(render, out, '\\');
    put_character(render, out, letters[found - plain]);
  }
  return found;
}

static void put_quoted(struct render *render, struct list *out, struct span text) {
  bool is_double = has_character(text, '\'') && !has_character(text, '"');
  put_character(render, out, is_double ? '"' : '\'');
  for (size_t i = 0; i < text.count; i++) {
    uint32_t character = text.at[i];
    if (put_escape(render, out, character, is_double ? "\\\n\r\t" : "\\\n\r\t'", "\\nrt'"))
      continue;
    if (is_member(render->characters->printable, character))
      put_character(render, out, character);
    else if (character < 0x100)
      put_code(render, out, 'x', 2, character);
    else if (character < 0x10000)
      put_code(render, out, 'u', 4, character);
    else
      put_code(render, out, 'U', 8, character);
  }
  put_character(render, out, is_double ? '"' : '\'');
}

static void put_repr(struct render *render, struct list *out, struct value value);

static void put_container(struct render *render, struct list *out, struct value value) {
  const char *brackets = value.kind == VALUE_DICT ? "{}" : value.kind == VALUE_LIST ? "[]" : "()";
  struct array items = items_of(render, value);
  put_character(render, out, brackets[0]);
  for (size_t i = 0; i < items.count; i++) {
    put_ascii(render, out, i ? ", " : "");
    put_repr(render, out, items.at[i]);
    if (value.kind == VALUE_DICT) {
      put_ascii(render, out, ": ");
      put_repr(render, out, value.dict->values.at[i]);
    }
  }
  put_ascii(render, out, value.kind == VALUE_TUPLE && items.count == 1 ? "," : "");
  put_character(render, out, brackets[1]);
}

static void put_repr(struct render *render, struct list *out, struct value value) {
  descend(render);
  switch (value.kind) {
  case VALUE_UNDEFINED:
    put_ascii(render, out, "Undefined");
    break;
  case VALUE_NONE:
    put_ascii(render, out, "None");
    break;
  case VALUE_BOOLEAN:
    put_ascii(render, out, value.integer ? "True" : "False");
    break;
  case VALUE_INTEGER:
  case VALUE_FLOAT:
    put_number(render, out, value);
    break;
  case VALUE_STRING:
    put_quoted(render, out, value.text);
    break;
  case VALUE_LIST:
  case VALUE_TUPLE:
  case VALUE_DICT:
    put_container(render, out, value);
    break;
  default:
    fail(render, CHAT_UNSUPPORTED, "printing what is no string, number, list or dict");
  }
  ascend(render);
}

struct span to_text(struct render *render, struct value value) {
  if (value.kind == VALUE_STRING)
    return value.text;
  struct list out = {0};
  if (value.kind != VALUE_UNDEFINED)
    put_repr(render, &out, value);
  return span_of(out);
}

struct json_writer {
  struct render *render;
  const struct json_style *style;
  struct list out;
  int level;
};

static void put_json_string(struct json_writer *writer, struct span text) {
  struct render *render = writer->render;
  struct list *out = &writer->out;
  put_character(render, out, '"');
  for (size_t i = 0; i < text.count; i++) {
    uint32_t character = text.at[i];
    if (put_escape(render, out, character, "\\\"\b\f\n\r\t", "\\\"bfnrt"))
      continue;
    if (character >= ' ' && (character <= '~' || !writer->style->is_ascii)) {
      put_character(render, out, character);
    } else if (character < 0x10000) {
      put_code(render, out, 'u', 4, character);
    } else {
      put_code(render, out, 'u', 4, 0xd800 + (character - 0x10000) / 0x400);
      put_code(render, out, 'u', 4, 0xdc00 + character % 0x400);
    }
  }
  put_character(render, out, '"');
}

static void start_json_line(struct json_writer *writer) {
  if (!writer->style->is_indented)
    return;
  put_character(writer->render, &writer->out, '\n');
  for (int i = 0; i < writer->level; i++)
    put_text(writer->render, &writer->out, writer->style->indent);
}

static void put_json(struct json_writer *writer, struct value value);

static void put_json_key(struct json_writer *writer, struct value key) {
  if (key.kind != VALUE_STRING && key.kind != VALUE_NONE && !is_number(key))
    fail_on(writer->render, key, "a key in JSON");
  const char *quote = key.kind == VALUE_STRING ? "" : "\"";
  put_ascii(writer->render, &writer->out, quote);
  put_json(writer, key);
  put_ascii(writer->render, &writer->out, quote);
  put_text(writer->render, &writer->out, writer->style->key_separator);
}

static void put_json_container(struct json_writer *writer, struct value value) {
  struct render *render = writer->render;
  bool is_dict = value.kind == VALUE_DICT;
  struct array items = items_of(render, value);
  const size_t *order = NULL;
  if (is_dict && writer->style->sorts_keys)
    order = sorted_order(render, items, false);
  put_character(render, &writer->out, is_dict ? '{' : '[');
  writer->level++;
  for (size_t i = 0; i < items.count; i++) {
    size_t index = order ? order[i] : i;
    if (i)
      put_text(render, &writer->out, writer->style->item_separator);
    start_json_line(writer);
    if (is_dict)
      put_json_key(writer, items.at[index]);
    put_json(writer, is_dict ? value.dict->values.at[index] : items.at[index]);
  }
  writer->level--;
  if (items.count)
    start_json_line(writer);
  put_character(render, &writer->out, is_dict ? '}' : ']');
}

static void put_json(struct json_writer *writer, struct value value) {
  struct render *render = writer->render;
  descend(render);
  if (value.kind == VALUE_NONE)
    put_ascii(render, &writer->out, "null");
  else if (value.kind == VALUE_BOOLEAN)
    put_ascii(render, &writer->out, value.integer ? "true" : "false");
  else if (is_number(value))
    put_number(render, &writer->out, value);
  else if (value.kind == VALUE_STRING)
    put_json_string(writer, value.text);
  else if (value.kind == VALUE_LIST || value.kind == VALUE_TUPLE || value.kind == VALUE_DICT)
    put_json_container(writer, value);
  else
    fail_on(render, value, "written as JSON");
  ascend(render);
}

struct span to_json(struct render *render, struct value value, const struct json_style *style) {
  struct json_writer writer = {.render = render, .style = style};
  put_json(&writer, value);
  return span_of(writer.out);
}

struct span format_with_percent(struct render *render, struct span format, struct value values) {
  struct array items = {.at = &values, .count = 1};
  if (values.kind == VALUE_TUPLE)
    items = *values.array;
  struct list out = {0};
  size_t used = 0;
  spend(render, format.count);
  for (size_t i = 0; i < format.count; i++) {
    if (format.at[i] != '%') {
      put_character(render, &out, format.at[i]);
      continue;
    }
    i++;
    uint32_t letter = i < format.count ? format.at[i] : 0;
    bool has_value = used < items.count;
    if (letter == '%')
      put_character(render, &out, '%');
    else if (letter == 's' && has_value)
      put_text(render, &out, to_text(render, items.at[used++]));
    else if (letter == 'd' && has_value && is_integer(items.at[used]))
      put_number(render, &out, items.at[used++]);
    else
      fail(render, CHAT_UNSUPPORTED, "the format '%s' with these values", c_string(render, format));
  }
  if (used < items.count)
    fail(render, CHAT_UNSUPPORTED, "more values than the format '%s' takes",
         c_string(render, format));
  return span_of(out);
}
