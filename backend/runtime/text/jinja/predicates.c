/* Jinja's tests, as in `x is defined`. */
#include "builtins.h"

static struct value has_kind(struct render *render, const struct call *call) {
  return make_boolean((int)call->self.kind == call->variant);
}

static struct value defined(struct render *render, const struct call *call) {
  return make_boolean(call->self.kind != VALUE_UNDEFINED);
}

static struct value is_boolean(struct render *render, const struct call *call) {
  return make_boolean(call->self.kind == VALUE_BOOLEAN && call->self.integer == call->variant);
}

static struct value number(struct render *render, const struct call *call) {
  return make_boolean(is_number(call->self));
}

static struct value iterable(struct render *render, const struct call *call) {
  return make_boolean(is_iterable(call->self));
}

/* Whatever has a length and items. */
static struct value sequence(struct render *render, const struct call *call) {
  enum value_kind kind = call->self.kind;
  return make_boolean(is_indexed(call->self) || kind == VALUE_STRING || kind == VALUE_DICT ||
                      kind == VALUE_UNDEFINED);
}

static struct value callable(struct render *render, const struct call *call) {
  enum value_kind kind = call->self.kind;
  return make_boolean(kind == VALUE_MACRO || kind == VALUE_FUNCTION || kind == VALUE_METHOD ||
                      kind == VALUE_LOOP || kind == VALUE_UNDEFINED);
}

/* The variant is the remainder. The divisor is 2 unless it is given. */
static struct value has_remainder(struct render *render, const struct call *call) {
  struct value divisor = call->argument[0];
  if (divisor.kind == VALUE_MISSING)
    divisor = make_integer(2);
  struct value remainder = operate(render, OP_MODULO, call->self, divisor);
  return make_boolean(is_equal(render, remainder, make_integer(call->variant)));
}

static struct value compare(struct render *render, const struct call *call) {
  return operate(render, call->variant, call->self, call->argument[0]);
}

static struct value same_as(struct render *render, const struct call *call) {
  struct value other = call->argument[0];
  if (call->self.kind != other.kind)
    return make_boolean(false);
  if (other.kind != VALUE_NONE && other.kind != VALUE_BOOLEAN)
    fail(render, CHAT_UNSUPPORTED, "the test 'sameas' but for none, true and false");
  return make_boolean(is_equal(render, call->self, other));
}

#define COMPARISON(name, operation)                                                                \
  {name, compare, .parameters = {"other"}, .required = 1, .variant = (operation)}

const struct builtin TESTS[] = {
    {"boolean", has_kind, .variant = VALUE_BOOLEAN},
    {"callable", callable, .required = 0},
    {"defined", defined, .required = 0},
    {"divisibleby", has_remainder, .parameters = {"num"}, .required = 1},
    {"even", has_remainder, .variant = 0},
    {"false", is_boolean, .variant = false},
    {"float", has_kind, .variant = VALUE_FLOAT},
    {"integer", has_kind, .variant = VALUE_INTEGER},
    {"iterable", iterable, .required = 0},
    {"mapping", has_kind, .variant = VALUE_DICT},
    {"none", has_kind, .variant = VALUE_NONE},
    {"number", number, .required = 0},
    {"odd", has_remainder, .variant = 1},
    {"sameas", same_as, .parameters = {"other"}, .required = 1},
    {"sequence", sequence, .required = 0},
    {"string", has_kind, .variant = VALUE_STRING},
    {"true", is_boolean, .variant = true},
    {"undefined", has_kind, .variant = VALUE_UNDEFINED},
    COMPARISON("==", OP_EQUAL),
    COMPARISON("eq", OP_EQUAL),
    COMPARISON("equalto", OP_EQUAL),
    COMPARISON("!=", OP_NOT_EQUAL),
    COMPARISON("ne", OP_NOT_EQUAL),
    COMPARISON("<", OP_LESS),
    COMPARISON("lt", OP_LESS),
    COMPARISON("lessthan", OP_LESS),
    COMPARISON("<=", OP_LESS_OR_EQUAL),
    COMPARISON("le", OP_LESS_OR_EQUAL),
    COMPARISON(">", OP_GREATER),
    COMPARISON("gt", OP_GREATER),
    COMPARISON("greaterthan", OP_GREATER),
    COMPARISON(">=", OP_GREATER_OR_EQUAL),
    COMPARISON("ge", OP_GREATER_OR_EQUAL),
    COMPARISON("in", OP_IN),
    {0}};
