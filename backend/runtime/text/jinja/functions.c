/* Calling a builtin; the global functions; and the methods of dicts, lists and loops. */
#include "builtins.h"

static const struct builtin *find_builtin(const struct builtin *table, struct span name) {
  for (; table->name; table++)
    if (is_named(name, table->name))
      return table;
  return NULL;
}

static bool bind_arguments(struct render *render, const struct builtin *builtin,
                           struct call *call) {
  const struct arguments *given = &call->given;
  size_t bound = 0;
  for (int i = 0; i < MAX_PARAMETERS && builtin->parameters[i]; i++) {
    const struct value *found = NULL;
    for (size_t key = 0; key < given->named.keys.count; key++)
      if (is_named(given->named.keys.at[key].text, builtin->parameters[i]))
        found = &given->named.values.at[key];
    if ((size_t)i < given->positional.count)
      found = &given->positional.at[i];
    if (!found && i < builtin->required)
      return false;
    if (found) {
      call->argument[i] = *found;
      bound++;
    }
  }
  return bound == given->positional.count + given->named.keys.count;
}

struct value call_builtin(struct render *render, const struct builtin *table, const char *kind,
                          struct span name, struct value self, struct arguments arguments) {
  const struct builtin *builtin = find_builtin(table, name);
  if (!builtin)
    fail(render, CHAT_UNSUPPORTED, "the %s '%s'", kind, c_string(render, name));
  struct call call = {.self = self, .given = arguments, .variant = builtin->variant};
  if (!builtin->is_variadic && !bind_arguments(render, builtin, &call))
    fail(render, CHAT_UNSUPPORTED, "the %s '%s' with these arguments", kind, builtin->name);
  descend(render);
  struct value result = builtin->function(render, &call);
  ascend(render);
  return result;
}

static struct value raise_exception(struct render *render, const struct call *call) {
  fail(render, CHAT_REJECTED, "%s", c_string(render, to_text(render, call->argument[0])));
}

/* Python fills in three fields itself. Its now() has no time zone, so two of them are empty. */
static struct span c_time_format(struct render *render, struct span format) {
  struct list out = {0};
  for (size_t i = 0; i < format.count; i++) {
    uint32_t field = format.at[i] == '%' && i + 1 < format.count ? format.at[i + 1] : 0;
    char microseconds[24];
    snprintf(microseconds, sizeof microseconds, "%06ld", render->now.tv_nsec / 1000);
    if (field == 'f')
      put_ascii(render, &out, microseconds);
    else if (field != 'z' && field != 'Z')
      put_text(render, &out, part_of(format, i, i + (field ? 2 : 1)));
    i += field != 0;
  }
  return span_of(out);
}

static struct value strftime_now(struct render *render, const struct call *call) {
  enum { MAX_BYTES = 1024 };
  struct span format = text_of(render, call->argument[0]);
  spend(render, MAX_BYTES + 16 * format.count);
  struct list marked = {0}; /* The mark tells an empty result from one that does not fit. */
  put_character(render, &marked, '>');
  put_text(render, &marked, c_time_format(render, format));
  struct tm local;
  char *bytes = reserve(render, MAX_BYTES, 1);
  size_t count = 0;
  tzset();
  if (localtime_r(&render->now.tv_sec, &local) && !has_character(format, 0))
    count = strftime(bytes, MAX_BYTES, c_string(render, span_of(marked)), &local);
  /* With room for every byte, the list does not grow, and so stays the run's own memory. */
  struct list text = {.at = reserve(render, count, sizeof *text.at), .room = count};
  if (!count || decode_utf8(bytes, count, &text) < count)
    fail(render, CHAT_UNSUPPORTED, "the time format '%s'", c_string(render, format));
  return make_string(part_of(span_of(text), 1, text.count));
}

static struct value range(struct render *render, const struct call *call) {
  enum { MAX_RANGE = 100000 }; /* As in Jinja's sandbox. */
  const struct value *argument = call->argument;
  bool has_start = argument[1].kind != VALUE_MISSING;
  int64_t next = has_start ? integer_of(render, argument[0]) : 0;
  int64_t stop = integer_of(render, argument[has_start ? 1 : 0]);
  int64_t step = argument[2].kind == VALUE_MISSING ? 1 : integer_of(render, argument[2]);
  if (!step)
    fail(render, CHAT_FAILED, "a range's step is zero");
  struct array items = {0};
  while (step > 0 ? next < stop : next > stop) {
    if (items.count == MAX_RANGE)
      fail(render, CHAT_FAILED, "a range has more than %d items", MAX_RANGE);
    push(render, &items, make_integer(next));
    if (__builtin_add_overflow(next, step, &next))
      break;
  }
  return make_array(render, VALUE_RANGE, items);
}

static void set_pairs(struct render *render, struct value mapping, struct array pairs) {
  for (size_t i = 0; i < pairs.count; i++) {
    struct array pair = items_of(render, pairs.at[i]);
    if (pair.count != 2)
      fail(render, CHAT_FAILED, "a dict's entry has %zu parts", pair.count);
    if (mapping.kind == VALUE_NAMESPACE)
      set_namespace_entry(render, mapping, pair.at[0], pair.at[1]);
    else
      set_entry(render, mapping.dict, pair.at[0], pair.at[1]);
  }
}

/* dict() and namespace() */
static struct value mapping(struct render *render, const struct call *call) {
  struct value made = make_dict(render, call->variant);
  struct array positional = call->given.positional;
  if (positional.count > 1)
    fail(render, CHAT_FAILED, "a dict is made of %zu unnamed arguments", positional.count);
  if (positional.count) {
    struct value source = positional.at[0];
    if (source.kind == VALUE_UNDEFINED)
      fail_on(render, source, "made a dict");
    bool is_dict = source.kind == VALUE_DICT;
    set_pairs(render, made, is_dict ? pairs_of(render, source.dict) : items_of(render, source));
  }
  set_pairs(render, made, pairs_of(render, &call->given.named));
  return made;
}

const struct builtin FUNCTIONS[] = {
    {"dict", mapping, .variant = VALUE_DICT, .is_variadic = true},
    {"namespace", mapping, .variant = VALUE_NAMESPACE, .is_variadic = true},
    {"raise_exception", raise_exception, .parameters = {"message"}, .required = 1},
    {"range", range, .parameters = {"start", "stop", "step"}, .required = 1},
    {"strftime_now", strftime_now, .parameters = {"format"}, .required = 1},
    {0}};

struct value find_function(struct span name) {
  /* The last three exist in Jinja, so they are defined here too, and refused when called. */
  if (find_builtin(FUNCTIONS, name) || is_named(name, "cycler") || is_named(name, "joiner") ||
      is_named(name, "lipsum"))
    return (struct value){.kind = VALUE_FUNCTION, .text = name};
  return make_undefined(name);
}

static struct value get(struct render *render, const struct call *call) {
  require_hashable(render, call->argument[0]);
  const struct value *entry = find_entry(render, call->self.dict, call->argument[0]);
  if (entry)
    return *entry;
  return call->argument[1].kind == VALUE_MISSING ? make_none() : call->argument[1];
}

static struct value keys(struct render *render, const struct call *call) {
  return make_array(render, VALUE_VIEW, call->self.dict->keys);
}

static struct value values(struct render *render, const struct call *call) {
  return make_array(render, VALUE_VIEW, call->self.dict->values);
}

static struct value items(struct render *render, const struct call *call) {
  return make_array(render, VALUE_VIEW, pairs_of(render, call->self.dict));
}

/* Nothing can change a list or a dict. */
static struct value copy(struct render *render, const struct call *call) { return call->self; }

static struct value count(struct render *render, const struct call *call) {
  int64_t found = 0;
  for (size_t i = 0; i < call->self.array->count; i++)
    found += is_equal(render, call->self.array->at[i], call->argument[0]);
  return make_integer(found);
}

static struct value index_of(struct render *render, const struct call *call) {
  for (size_t i = 0; i < call->self.array->count; i++)
    if (is_equal(render, call->self.array->at[i], call->argument[0]))
      return make_integer(i);
  fail(render, CHAT_FAILED, "an item is not in the list");
}

static struct value cycle(struct render *render, const struct call *call) {
  struct array choices = call->given.positional;
  if (!choices.count)
    fail(render, CHAT_FAILED, "loop.cycle has nothing to choose from");
  return choices.at[loop_attribute(render, call->self, TEXT("index0")).integer % choices.count];
}

/* get_attribute has already matched each name with the kinds of values that have it. */
static const struct builtin OTHER_METHODS[] = {
    {"copy", copy, .required = 0},
    {"count", count, .parameters = {"value"}, .required = 1},
    {"cycle", cycle, .is_variadic = true},
    {"get", get, .parameters = {"key", "default"}, .required = 1},
    {"index", index_of, .parameters = {"value"}, .required = 1},
    {"items", items, .required = 0},
    {"keys", keys, .required = 0},
    {"values", values, .required = 0},
    {0}};

struct value call_method(struct render *render, struct value method, struct arguments arguments) {
  struct value self = *method.receiver;
  const struct builtin *table = self.kind == VALUE_STRING ? STRING_METHODS : OTHER_METHODS;
  return call_builtin(render, table, "method", method.text, self, arguments);
}
