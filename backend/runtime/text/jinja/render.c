/* Walks a template's tree. */
#include "builtins.h"

struct scope {
  struct dict variables;
  const struct scope *parent;
};

struct macro {
  const struct node *node;
  const struct scope *scope; /* Where it was defined. */
};

/* A loop's condition is tried on an item only when that item is needed, as in Jinja: the body may
 * change a namespace that the condition reads. */
struct loop {
  const struct node *node;
  const struct scope *scope;
  struct array candidates, accepted;
  size_t tried, index;
};

enum { FOR_TARGET, FOR_ITEMS, FOR_CONDITION, FOR_BODY, FOR_ELSE };

enum flow { NEXT_STATEMENT, NEXT_ITEM, LEAVE_LOOP };

static struct value evaluate(struct render *render, const struct node *node,
                             const struct scope *scope);
static enum flow execute(struct render *render, const struct node *node, struct scope *scope,
                         struct list *out);

static struct scope *new_scope(struct render *render, const struct scope *parent) {
  struct scope *scope = reserve(render, 1, sizeof *scope);
  scope->parent = parent;
  return scope;
}

static void define(struct render *render, struct scope *scope, struct span name,
                   struct value value) {
  set_entry(render, &scope->variables, make_string(name), value);
}

static struct value look_up(struct render *render, const struct scope *scope, struct span name) {
  for (; scope; scope = scope->parent) {
    const struct value *value = find_entry(render, &scope->variables, make_string(name));
    if (value)
      return *value;
  }
  return find_function(name);
}

static void assign(struct render *render, const struct node *target, struct value value,
                   struct scope *scope) {
  if (target->kind == NODE_NAME) {
    define(render, scope, target->text, value);
  } else if (target->kind == NODE_ATTRIBUTE) {
    struct value namespace = evaluate(render, target->children, scope);
    set_namespace_entry(render, namespace, make_string(target->text), value);
  } else {
    struct array items = items_of(render, value);
    if (items.count != (size_t)target->child_count)
      fail(render, CHAT_FAILED, "%zu values are unpacked into %d names", items.count,
           target->child_count);
    for (size_t i = 0; i < items.count; i++)
      assign(render, &target->children[i], items.at[i], scope);
  }
}

static bool has_item(struct render *render, struct loop *loop, size_t index) {
  const struct node *children = loop->node->children;
  while (loop->accepted.count <= index && loop->tried < loop->candidates.count) {
    struct value item = loop->candidates.at[loop->tried++];
    struct scope *scope = new_scope(render, loop->scope);
    assign(render, &children[FOR_TARGET], item, scope);
    if (is_true(evaluate(render, &children[FOR_CONDITION], scope)))
      push(render, &loop->accepted, item);
  }
  return index < loop->accepted.count;
}

static size_t count_items(struct render *render, struct loop *loop) {
  has_item(render, loop, SIZE_MAX);
  return loop->accepted.count;
}

struct value loop_attribute(struct render *render, struct value value, struct span name) {
  struct loop *loop = value.loop;
  int64_t index = loop->index;
  if (is_named(name, "index"))
    return make_integer(index + 1);
  if (is_named(name, "index0"))
    return make_integer(index);
  if (is_named(name, "first"))
    return make_boolean(index == 0);
  if (is_named(name, "last"))
    return make_boolean(!has_item(render, loop, index + 1));
  if (is_named(name, "length"))
    return make_integer(count_items(render, loop));
  if (is_named(name, "revindex"))
    return make_integer(count_items(render, loop) - index);
  if (is_named(name, "revindex0"))
    return make_integer(count_items(render, loop) - index - 1);
  if (is_named(name, "previtem") && index)
    return loop->accepted.at[index - 1];
  if (is_named(name, "nextitem") && has_item(render, loop, index + 1))
    return loop->accepted.at[index + 1];
  if (is_named(name, "depth"))
    return make_integer(1);
  if (is_named(name, "depth0"))
    return make_integer(0);
  return make_undefined(name);
}

static enum flow run_loop(struct render *render, const struct node *node, const struct scope *scope,
                          struct list *out) {
  const struct node *children = node->children;
  struct loop *loop = reserve(render, 1, sizeof *loop);
  loop->node = node;
  loop->scope = scope;
  loop->candidates = items_of(render, evaluate(render, &children[FOR_ITEMS], scope));
  if (children[FOR_CONDITION].kind == NODE_BOOLEAN && children[FOR_CONDITION].integer) {
    loop->accepted = loop->candidates;
    loop->tried = loop->candidates.count;
  }
  /* Jinja runs the else body unless some pass got to the end of the loop's body. */
  bool has_finished_a_pass = false;
  enum flow flow = NEXT_STATEMENT;
  for (size_t index = 0; flow != LEAVE_LOOP && has_item(render, loop, index); index++) {
    struct scope *inner = new_scope(render, scope);
    loop->index = index;
    assign(render, &children[FOR_TARGET], loop->accepted.at[index], inner);
    define(render, inner, TEXT("loop"), (struct value){.kind = VALUE_LOOP, .loop = loop});
    flow = execute(render, &children[FOR_BODY], inner, out);
    has_finished_a_pass |= flow == NEXT_STATEMENT;
  }
  if (has_finished_a_pass)
    return NEXT_STATEMENT;
  return execute(render, &children[FOR_ELSE], new_scope(render, scope), out);
}

static struct value capture(struct render *render, const struct node *body, struct scope *scope) {
  struct list out = {0};
  execute(render, body, scope, &out);
  return make_string(span_of(out));
}

static struct value call_macro(struct render *render, const struct macro *macro,
                               struct arguments given) {
  const struct node *parameters = macro->node->children + 1;
  size_t count = macro->node->child_count - 1, used = 0;
  struct scope *scope = new_scope(render, macro->scope);
  bool *is_bound = reserve(render, count, sizeof *is_bound);
  for (size_t i = 0; i < count; i++) {
    struct span name = parameters[i].text;
    const struct value *value = i < given.positional.count
                                    ? &given.positional.at[i]
                                    : find_entry(render, &given.named, make_string(name));
    define(render, scope, name, value ? *value : make_undefined(name));
    is_bound[i] = value != NULL;
    used += is_bound[i];
  }
  if (used != given.positional.count + given.named.keys.count)
    fail(render, CHAT_FAILED, "the macro '%s' does not take these arguments",
         c_string(render, macro->node->text));
  for (size_t i = 0; i < count; i++)
    if (!is_bound[i])
      define(render, scope, parameters[i].text, evaluate(render, parameters[i].children, scope));
  return capture(render, macro->node->children, scope);
}

/* A call, a filter or a test. */
static struct value apply(struct render *render, const struct node *node,
                          const struct scope *scope) {
  struct value first = evaluate(render, node->children, scope);
  struct arguments arguments = {0};
  for (int i = 1; i < node->child_count; i++) {
    const struct node *child = &node->children[i];
    if (child->kind == NODE_KEYWORD)
      set_entry(render, &arguments.named, make_string(child->text),
                evaluate(render, child->children, scope));
    else
      push(render, &arguments.positional, evaluate(render, child, scope));
  }
  if (node->kind == NODE_FILTER)
    return call_builtin(render, FILTERS, "filter", node->text, first, arguments);
  if (node->kind == NODE_TEST)
    return call_builtin(render, TESTS, "test", node->text, first, arguments);
  switch (first.kind) {
  case VALUE_MACRO:
    return call_macro(render, first.macro, arguments);
  case VALUE_METHOD:
    return call_method(render, first, arguments);
  case VALUE_FUNCTION:
    return call_builtin(render, FUNCTIONS, "function", first.text, make_none(), arguments);
  default:
    fail_on(render, first, "called");
  }
}

static struct value build_container(struct render *render, const struct node *node,
                                    const struct scope *scope) {
  struct array items = {0};
  for (int i = 0; i < node->child_count; i++)
    push(render, &items, evaluate(render, &node->children[i], scope));
  if (node->kind != NODE_DICT)
    return make_array(render, node->kind == NODE_LIST ? VALUE_LIST : VALUE_TUPLE, items);
  struct value dict = make_dict(render, VALUE_DICT);
  for (size_t i = 0; i < items.count; i += 2)
    set_entry(render, dict.dict, items.at[i], items.at[i + 1]);
  return dict;
}

/* An operator that needs all of its operands, of which a slice has the most. */
static struct value apply_operator(struct render *render, const struct node *node,
                                   const struct scope *scope) {
  struct value operands[4] = {0};
  for (int i = 0; i < node->child_count; i++)
    operands[i] = evaluate(render, &node->children[i], scope);
  switch (node->kind) {
  case NODE_ATTRIBUTE:
    return get_attribute(render, operands[0], node->text);
  case NODE_ITEM:
    return get_item(render, operands[0], operands[1]);
  case NODE_SLICE:
    return get_slice(render, operands[0], operands[1], operands[2], operands[3]);
  case NODE_NEGATE:
    return negate(render, operands[0]);
  case NODE_NOT:
    return make_boolean(!is_true(operands[0]));
  default:
    return operate(render, node->operation, operands[0], operands[1]);
  }
}

static struct value evaluate_expression(struct render *render, const struct node *node,
                                        const struct scope *scope) {
  const struct node *children = node->children;
  switch (node->kind) {
  case NODE_UNDEFINED:
    return make_undefined(node->text);
  case NODE_NONE:
    return make_none();
  case NODE_BOOLEAN:
    return make_boolean(node->integer);
  case NODE_INTEGER:
    return make_integer(node->integer);
  case NODE_FLOAT:
    return make_float(render, node->real);
  case NODE_STRING:
    return make_string(node->text);
  case NODE_NAME:
    return look_up(render, scope, node->text);
  case NODE_LIST:
  case NODE_TUPLE:
  case NODE_DICT:
    return build_container(render, node, scope);
  case NODE_CALL:
  case NODE_FILTER:
  case NODE_TEST:
    return apply(render, node, scope);
  case NODE_AND:
  case NODE_OR: {
    struct value left = evaluate(render, &children[0], scope);
    return is_true(left) == (node->kind == NODE_OR) ? left : evaluate(render, &children[1], scope);
  }
  case NODE_CONDITIONAL: {
    bool holds = is_true(evaluate(render, &children[0], scope));
    return evaluate(render, &children[holds ? 1 : 2], scope);
  }
  case NODE_CAPTURE: {
    struct scope *inner = new_scope(render, scope);
    define(render, inner, TEXT(""), capture(render, &children[0], inner));
    return evaluate(render, &children[1], inner);
  }
  case NODE_UNSUPPORTED:
    fail(render, CHAT_UNSUPPORTED, "%s", c_string(render, node->text));
  default:
    return apply_operator(render, node, scope);
  }
}

static struct value evaluate(struct render *render, const struct node *node,
                             const struct scope *scope) {
  int outer_line = render->line;
  render->line = node->line;
  descend(render);
  struct value value = evaluate_expression(render, node, scope);
  ascend(render);
  render->line = outer_line;
  return value;
}

static enum flow execute_statement(struct render *render, const struct node *node,
                                   struct scope *scope, struct list *out) {
  const struct node *children = node->children;
  switch (node->kind) {
  case NODE_SEQUENCE: {
    enum flow flow = NEXT_STATEMENT;
    for (int i = 0; i < node->child_count && flow == NEXT_STATEMENT; i++)
      flow = execute(render, &children[i], scope, out);
    return flow;
  }
  case NODE_IF: {
    bool holds = is_true(evaluate(render, &children[0], scope));
    return execute(render, &children[holds ? 1 : 2], scope, out);
  }
  case NODE_FOR:
    return run_loop(render, node, scope, out);
  case NODE_SET:
    assign(render, &children[0], evaluate(render, &children[1], scope), scope);
    return NEXT_STATEMENT;
  case NODE_WITH: {
    struct scope *inner = new_scope(render, scope);
    assign(render, &children[0], evaluate(render, &children[1], scope), inner);
    return execute(render, &children[2], inner, out);
  }
  case NODE_MACRO: {
    struct macro *macro = reserve(render, 1, sizeof *macro);
    *macro = (struct macro){.node = node, .scope = scope};
    define(render, scope, node->text, (struct value){.kind = VALUE_MACRO, .macro = macro});
    return NEXT_STATEMENT;
  }
  case NODE_BREAK:
    return LEAVE_LOOP;
  case NODE_CONTINUE:
    return NEXT_ITEM;
  default:
    put_text(render, out, to_text(render, evaluate(render, node, scope)));
    return NEXT_STATEMENT;
  }
}

static enum flow execute(struct render *render, const struct node *node, struct scope *scope,
                         struct list *out) {
  render->line = node->line;
  descend(render);
  enum flow flow = execute_statement(render, node, scope, out);
  ascend(render);
  return flow;
}

static struct scope *scope_of(struct render *render, struct conversation conversation) {
  struct array messages = {0};
  for (size_t i = 0; i < conversation.count; i++) {
    struct value message = make_dict(render, VALUE_DICT);
    struct message given = conversation.messages[i];
    set_entry(render, message.dict, make_string(TEXT("role")), make_string(given.role));
    set_entry(render, message.dict, make_string(TEXT("content")), make_string(given.content));
    push(render, &messages, message);
  }
  struct scope *scope = new_scope(render, NULL);
  define(render, scope, TEXT("messages"), make_array(render, VALUE_LIST, messages));
  define(render, scope, TEXT("add_generation_prompt"),
         make_boolean(conversation.add_generation_prompt));
  define(render, scope, TEXT("tools"), make_none());
  define(render, scope, TEXT("documents"), make_none());
  return scope;
}

/* Apart from its caller, whose local `render` would not be safe to read after a jump. */
static void run(struct render *render, const struct node *root, struct conversation conversation,
                struct list *text) {
  if (setjmp(render->on_error))
    return;
  extend(text, capture(render, root, scope_of(render, conversation)).text);
  if (text->has_failed)
    fail(render, CHAT_TOO_LARGE, "out of memory");
}

enum chat_status render_chat(const struct chat_template *template, struct conversation conversation,
                             struct list *text, struct chat_error *error) {
  struct render render = {
      .characters = template->characters, .now = conversation.now, .error = error};
  run(&render, template->root, conversation, text);
  free_allocations(&render);
  return render.status;
}
