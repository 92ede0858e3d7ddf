/* The methods of Python's strings. */
#include "builtins.h"

static bool is_space(struct render *render, uint32_t character) {
  return is_member(render->characters->spaces, character);
}

static bool is_at(struct render *render, struct span text, size_t at, struct span part) {
  spend(render, 1);
  if (part.count && (at == text.count || text.at[at] != *part.at))
    return false;
  spend(render, part.count / 16);
  return starts_with(rest_of(text, at), part);
}

ptrdiff_t find_text(struct render *render, struct span text, struct span part, size_t start) {
  for (size_t at = start; at + part.count <= text.count; at++)
    if (is_at(render, text, at, part))
      return at;
  return -1;
}

static ptrdiff_t find_from(struct render *render, int side, struct span text, struct span part) {
  if (side == LEFT_SIDE)
    return find_text(render, text, part, 0);
  for (size_t end = text.count + 1; end-- > part.count;)
    if (is_at(render, text, end - part.count, part))
      return end - part.count;
  return -1;
}

static bool is_stripped(struct render *render, uint32_t character, struct value characters) {
  spend(render, 1 + characters.text.count / 4);
  return is_given(characters) ? has_character(characters.text, character)
                              : is_space(render, character);
}

struct span strip_text(struct render *render, struct span text, struct value characters,
                       int sides) {
  if (is_given(characters) && characters.kind != VALUE_STRING)
    fail_on(render, characters, "stripped from a string");
  size_t start = 0, end = text.count;
  while (sides & LEFT_SIDE && start < end && is_stripped(render, text.at[start], characters))
    start++;
  while (sides & RIGHT_SIDE && start < end && is_stripped(render, text.at[end - 1], characters))
    end--;
  return part_of(text, start, end);
}

static bool has_cased_neighbour(struct render *render, struct span text, size_t at, int direction) {
  for (at += direction; at < text.count; at += direction)
    if (!is_member(render->characters->case_ignorable, text.at[at]))
      return is_member(render->characters->cased, text.at[at]);
  return false;
}

static void put_in_case(struct render *render, struct list *out, struct span text, size_t at,
                        enum letter_case wanted) {
  enum { CAPITAL_SIGMA = 0x3a3, FINAL_SIGMA = 0x3c2 };
  if (wanted == LOWER_CASE && text.at[at] == CAPITAL_SIGMA &&
      has_cased_neighbour(render, text, at, -1) && !has_cased_neighbour(render, text, at, 1)) {
    put_character(render, out, FINAL_SIGMA);
    return;
  }
  const struct span tables[] = {[LOWER_CASE] = render->characters->lower_case,
                                [UPPER_CASE] = render->characters->upper_case,
                                [TITLE_CASE] = render->characters->title_case};
  const uint32_t *row = find_row(tables[wanted], 4, part_of(text, at, at + 1));
  if (!row)
    put_character(render, out, text.at[at]);
  for (int i = 1; row && i < 4 && row[i]; i++)
    put_character(render, out, row[i]);
}

struct span change_case(struct render *render, struct span text, enum letter_case wanted) {
  struct list out = {0};
  for (size_t i = 0; i < text.count; i++) {
    enum letter_case here = wanted;
    if (wanted == CAPITALIZED)
      here = i ? LOWER_CASE : TITLE_CASE;
    else if (wanted == TITLE_CASE && i && is_member(render->characters->cased, text.at[i - 1]))
      here = LOWER_CASE;
    put_in_case(render, &out, text, i, here);
  }
  return span_of(out);
}

struct span replace_text(struct render *render, struct span text, struct span old, struct span new,
                         int64_t most) {
  struct list out = {0};
  size_t done = 0, start = 0;
  for (int64_t count = 0; count != most; count++) {
    ptrdiff_t at = find_text(render, text, old, start);
    if (at < 0)
      break;
    put_text(render, &out, part_of(text, done, at));
    put_text(render, &out, new);
    done = at + old.count;
    start = old.count ? done : done + 1;
  }
  put_text(render, &out, rest_of(text, done));
  return span_of(out);
}

struct array split_lines(struct render *render, struct span text, bool keeps_ends) {
  static const uint32_t ends[] = {'\n', '\v', '\f', '\r', 0x1c, 0x1d, 0x1e, 0x85, 0x2028, 0x2029};
  struct span line_ends = {ends, sizeof ends / sizeof *ends};
  struct array lines = {0};
  spend(render, text.count);
  for (size_t start = 0; start < text.count;) {
    size_t end = start;
    while (end < text.count && !has_character(line_ends, text.at[end]))
      end++;
    size_t next = end < text.count ? end + 1 : end;
    if (starts_with(rest_of(text, end), TEXT("\r\n")))
      next++;
    push(render, &lines, make_string(part_of(text, start, keeps_ends ? next : end)));
    start = next;
  }
  return lines;
}

static struct value strip(struct render *render, const struct call *call) {
  return make_string(strip_text(render, call->self.text, call->argument[0], call->variant));
}

static struct value in_case(struct render *render, const struct call *call) {
  return make_string(change_case(render, call->self.text, call->variant));
}

static int64_t limit_of(struct render *render, struct value limit) {
  return limit.kind == VALUE_MISSING ? -1 : integer_of(render, limit);
}

static struct value replace(struct render *render, const struct call *call) {
  struct span old = text_of(render, call->argument[0]), new = text_of(render, call->argument[1]);
  int64_t most = limit_of(render, call->argument[2]);
  return make_string(replace_text(render, call->self.text, old, new, most));
}

static struct span separator_of(struct render *render, struct value separator) {
  if (!text_of(render, separator).count)
    fail(render, CHAT_FAILED, "a separator is empty");
  return separator.text;
}

static ptrdiff_t find_space_from(struct render *render, int side, struct span text) {
  for (size_t i = 0; i < text.count; i++) {
    size_t at = side == LEFT_SIDE ? i : text.count - 1 - i;
    spend(render, 1);
    if (is_space(render, text.at[at]))
      return at;
  }
  return -1;
}

static struct value split(struct render *render, const struct call *call) {
  int side = call->variant;
  bool at_spaces = !is_given(call->argument[0]);
  struct span separator = at_spaces ? TEXT(" ") : separator_of(render, call->argument[0]);
  int64_t most = limit_of(render, call->argument[1]);
  struct span rest = call->self.text;
  struct array pieces = {0};
  while (true) {
    if (at_spaces)
      rest = strip_text(render, rest, make_none(), side);
    ptrdiff_t at =
        at_spaces ? find_space_from(render, side, rest) : find_from(render, side, rest, separator);
    if (at < 0 || (int64_t)pieces.count == most)
      break;
    struct span before = part_of(rest, 0, at), after = rest_of(rest, at + separator.count);
    push(render, &pieces, make_string(side == LEFT_SIDE ? before : after));
    rest = side == LEFT_SIDE ? after : before;
  }
  if (rest.count || !at_spaces)
    push(render, &pieces, make_string(rest));
  struct value list = make_array(render, VALUE_LIST, pieces);
  return side == LEFT_SIDE ? list : reversed(render, list);
}

static struct value splitlines(struct render *render, const struct call *call) {
  struct array lines = split_lines(render, call->self.text, is_true(call->argument[0]));
  return make_array(render, VALUE_LIST, lines);
}

static struct value partition(struct render *render, const struct call *call) {
  struct span text = call->self.text, separator = separator_of(render, call->argument[0]);
  ptrdiff_t start = find_from(render, call->variant, text, separator);
  size_t end = start + separator.count;
  if (start < 0) {
    end = call->variant == LEFT_SIDE ? text.count : 0;
    start = end;
  }
  struct array parts = {0};
  push(render, &parts, make_string(part_of(text, 0, start)));
  push(render, &parts, make_string(part_of(text, start, end)));
  push(render, &parts, make_string(rest_of(text, end)));
  return make_array(render, VALUE_TUPLE, parts);
}

static bool has_affix(struct render *render, struct span text, struct span affix, int side) {
  return affix.count <= text.count &&
         is_at(render, text, side == LEFT_SIDE ? 0 : text.count - affix.count, affix);
}

static struct value has_any_affix(struct render *render, const struct call *call) {
  struct value wanted = call->argument[0];
  struct array affixes = {.at = &wanted, .count = 1};
  if (wanted.kind == VALUE_TUPLE)
    affixes = *wanted.array;
  for (size_t i = 0; i < affixes.count; i++)
    if (has_affix(render, call->self.text, text_of(render, affixes.at[i]), call->variant))
      return make_boolean(true);
  return make_boolean(false);
}

static struct value remove_affix(struct render *render, const struct call *call) {
  struct span text = call->self.text, affix = text_of(render, call->argument[0]);
  if (!has_affix(render, text, affix, call->variant))
    return call->self;
  return make_string(call->variant == LEFT_SIDE ? rest_of(text, affix.count)
                                                : part_of(text, 0, text.count - affix.count));
}

static struct value find(struct render *render, const struct call *call) {
  struct span text = call->self.text, part = text_of(render, call->argument[0]);
  struct value start = call->argument[1], none = make_none();
  struct span searched = get_slice(render, call->self, start, call->argument[2], none).text;
  if (!part.count && is_given(start))
    fail(render, CHAT_UNSUPPORTED, "finding an empty string from a position");
  ptrdiff_t at = find_from(render, call->variant, searched, part);
  return make_integer(at < 0 ? -1 : searched.at - text.at + at);
}

static struct value find_or_fail(struct render *render, const struct call *call) {
  struct value at = find(render, call);
  if (at.integer < 0)
    fail(render, CHAT_FAILED, "a substring was not found");
  return at;
}

static struct value count(struct render *render, const struct call *call) {
  struct span part = text_of(render, call->argument[0]);
  int64_t found = 0;
  for (ptrdiff_t at = 0; (at = find_text(render, call->self.text, part, at)) >= 0; found++)
    at += part.count ? part.count : 1;
  return make_integer(found);
}

static struct value join(struct render *render, const struct call *call) {
  struct array items = items_of(render, call->argument[0]);
  struct list out = {0};
  spend(render, items.count);
  for (size_t i = 0; i < items.count; i++) {
    if (i)
      put_text(render, &out, call->self.text);
    put_text(render, &out, text_of(render, items.at[i]));
  }
  return make_string(span_of(out));
}

enum { SPACES, DIGITS, LETTERS, ALPHANUMERICS };

static struct value consists_of(struct render *render, const struct call *call) {
  const struct character_tables *tables = render->characters;
  const struct span sets[] = {[SPACES] = tables->spaces,
                              [DIGITS] = tables->digits,
                              [LETTERS] = tables->letters,
                              [ALPHANUMERICS] = tables->alphanumerics};
  struct span text = call->self.text;
  size_t members = 0;
  while (members < text.count && is_member(sets[call->variant], text.at[members]))
    members++;
  spend(render, members);
  return make_boolean(members && members == text.count);
}

/* The argument for the field {}, {0} or {name}, or NULL. `automatic` counts the first kind. */
static const struct value *field_value(struct render *render, const struct arguments *given,
                                       struct span field, size_t *automatic) {
  bool is_digit = field.count == 1 && '0' <= *field.at && *field.at <= '9';
  if (field.count && !is_digit)
    return find_entry(render, &given->named, make_string(field));
  size_t index = is_digit ? *field.at - '0' : (*automatic)++;
  return index < given->positional.count ? &given->positional.at[index] : NULL;
}

static struct value format(struct render *render, const struct call *call) {
  struct span text = call->self.text;
  struct list out = {0};
  size_t automatic = 0;
  spend(render, text.count);
  for (size_t i = 0; i < text.count; i++) {
    uint32_t character = text.at[i];
    bool is_brace = character == '{' || character == '}';
    if (!is_brace || (i + 1 < text.count && text.at[i + 1] == character)) {
      put_character(render, &out, character);
      i += is_brace;
      continue;
    }
    ptrdiff_t end = character == '{' ? find_text(render, text, TEXT("}"), i) : -1;
    const struct value *value = NULL;
    if (end >= 0)
      value = field_value(render, &call->given, part_of(text, i + 1, end), &automatic);
    if (!value)
      fail(render, CHAT_UNSUPPORTED, "the format '%s' with these values", c_string(render, text));
    put_text(render, &out, to_text(render, *value));
    i = end;
  }
  return make_string(span_of(out));
}

const struct builtin STRING_METHODS[] = {
    {"capitalize", in_case, .variant = CAPITALIZED},
    {"count", count, .parameters = {"sub"}, .required = 1},
    {"endswith", has_any_affix, .parameters = {"suffix"}, .required = 1, .variant = RIGHT_SIDE},
    {"find", find, .parameters = {"sub", "start", "end"}, .required = 1, .variant = LEFT_SIDE},
    {"format", format, .is_variadic = true},
    {"index", find_or_fail, .parameters = {"sub", "start", "end"}, .required = 1,
     .variant = LEFT_SIDE},
    {"isalnum", consists_of, .variant = ALPHANUMERICS},
    {"isalpha", consists_of, .variant = LETTERS},
    {"isdigit", consists_of, .variant = DIGITS},
    {"isspace", consists_of, .variant = SPACES},
    {"join", join, .parameters = {"iterable"}, .required = 1},
    {"lower", in_case, .variant = LOWER_CASE},
    {"lstrip", strip, .parameters = {"chars"}, .variant = LEFT_SIDE},
    {"partition", partition, .parameters = {"sep"}, .required = 1, .variant = LEFT_SIDE},
    {"removeprefix", remove_affix, .parameters = {"prefix"}, .required = 1, .variant = LEFT_SIDE},
    {"removesuffix", remove_affix, .parameters = {"suffix"}, .required = 1, .variant = RIGHT_SIDE},
    {"replace", replace, .parameters = {"old", "new", "count"}, .required = 2},
    {"rfind", find, .parameters = {"sub", "start", "end"}, .required = 1, .variant = RIGHT_SIDE},
    {"rpartition", partition, .parameters = {"sep"}, .required = 1, .variant = RIGHT_SIDE},
    {"rsplit", split, .parameters = {"sep", "maxsplit"}, .variant = RIGHT_SIDE},
    {"rstrip", strip, .parameters = {"chars"}, .variant = RIGHT_SIDE},
    {"split", split, .parameters = {"sep", "maxsplit"}, .variant = LEFT_SIDE},
    {"splitlines", splitlines, .parameters = {"keepends"}},
    {"startswith", has_any_affix, .parameters = {"prefix"}, .required = 1, .variant = LEFT_SIDE},
    {"strip", strip, .parameters = {"chars"}, .variant = BOTH_SIDES},
    {"title", in_case, .variant = TITLE_CASE},
    {"upper", in_case, .variant = UPPER_CASE},
    {0}};
