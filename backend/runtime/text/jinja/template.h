/* Runs a chat template as transformers does. The export parses it with jinja2, and writes the tree
 * as nodes; render.c walks them. What is not implemented is refused when it is reached, so a
 * branch for tools or images does not stop a plain conversation. */
#ifndef TRITON_RISCV_JINJA_TEMPLATE_H
#define TRITON_RISCV_JINJA_TEMPLATE_H

#include "../text.h"

#include <time.h>

/* Each comment lists the node's children. */
enum node_kind {
  NODE_UNDEFINED,
  NODE_NONE,
  NODE_BOOLEAN,
  NODE_INTEGER,
  NODE_FLOAT,
  NODE_STRING,
  NODE_NAME,
  NODE_LIST,        /* the items */
  NODE_TUPLE,       /* the items */
  NODE_DICT,        /* keys and values in turn */
  NODE_ATTRIBUTE,   /* the object */
  NODE_ITEM,        /* the object, the key */
  NODE_SLICE,       /* the object, start, stop, step */
  NODE_CALL,        /* the function, the arguments */
  NODE_FILTER,      /* the operand, the arguments */
  NODE_TEST,        /* the operand, the arguments */
  NODE_KEYWORD,     /* the value of a named argument */
  NODE_BINARY,      /* left, right */
  NODE_NEGATE,      /* the operand */
  NODE_NOT,         /* the operand */
  NODE_AND,         /* left, right */
  NODE_OR,          /* left, right */
  NODE_CONDITIONAL, /* the condition, the value if it holds, the other value */
  NODE_CAPTURE,     /* a body, and an expression in which the empty name is that body's output */
  NODE_SEQUENCE,    /* statements; an expression among them is printed */
  NODE_IF,          /* the condition, the body, the other body */
  NODE_FOR,         /* the target, the items, the condition on an item, the body, the else body */
  NODE_SET,         /* the target, the value */
  NODE_WITH,        /* the target, the value, the body */
  NODE_MACRO,       /* the body, and a keyword for each parameter, with its default */
  NODE_BREAK,
  NODE_CONTINUE,
  NODE_UNSUPPORTED,
};

enum operation {
  OP_ADD,
  OP_SUBTRACT,
  OP_MULTIPLY,
  OP_DIVIDE,
  OP_FLOOR_DIVIDE,
  OP_MODULO,
  OP_POWER,
  OP_CONCATENATE,
  OP_EQUAL,
  OP_NOT_EQUAL,
  OP_LESS,
  OP_LESS_OR_EQUAL,
  OP_GREATER,
  OP_GREATER_OR_EQUAL,
  OP_IN,
};

struct node {
  enum node_kind kind;
  int line, child_count;
  const struct node *children;
  union {
    struct span text; /* A string, or the name of whatever the node is. */
    int64_t integer;
    double real;
    enum operation operation;
  };
};

/* What Python's strings know of characters. A case's row is a character and up to three others. */
struct character_tables {
  struct span spaces, digits, letters, alphanumerics, printable, cased, case_ignorable;
  struct span lower_case, upper_case, title_case;
};

struct chat_template {
  const struct node *root;
  const struct character_tables *characters;
};

struct message {
  struct span role, content;
};

struct conversation {
  const struct message *messages;
  size_t count;
  bool add_generation_prompt;
  struct timespec now; /* For strftime_now. */
};

enum chat_status {
  CHAT_OK,
  CHAT_REJECTED,    /* The template called raise_exception. */
  CHAT_FAILED,      /* It would fail in transformers too. */
  CHAT_UNSUPPORTED, /* It needs something of Jinja or Python that is not implemented here. */
  CHAT_TOO_LARGE,   /* It needs too much memory, time or stack. */
};

struct chat_error {
  char message[512];
};

/* Appends to `text`, or says in `error` why it cannot. */
enum chat_status render_chat(const struct chat_template *template, struct conversation conversation,
                             struct list *text, struct chat_error *error);

#endif
