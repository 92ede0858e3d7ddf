"""A Jinja template as the nodes of jinja/template.h, from jinja2's own parse tree.

What the C cannot run becomes a node that refuses it by name, if it is ever reached.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import reduce

from jinja2 import nodes
from jinja2.idtracking import VAR_LOAD_UNDEFINED, Symbols

from .tables import c_text

_OPERATIONS = {
    "+": "OP_ADD",
    "-": "OP_SUBTRACT",
    "*": "OP_MULTIPLY",
    "/": "OP_DIVIDE",
    "//": "OP_FLOOR_DIVIDE",
    "%": "OP_MODULO",
    "**": "OP_POWER",
    "~": "OP_CONCATENATE",
    "eq": "OP_EQUAL",
    "ne": "OP_NOT_EQUAL",
    "lt": "OP_LESS",
    "lteq": "OP_LESS_OR_EQUAL",
    "gt": "OP_GREATER",
    "gteq": "OP_GREATER_OR_EQUAL",
    "in": "OP_IN",
}
_MACRO_EXTRAS = {"caller", "kwargs", "varargs"}


@dataclass(frozen=True)
class Node:
    kind: str
    line: int
    children: tuple["Node", ...] = ()
    value: str = ""
    """The initialiser of its union, if it has one."""


def compile_template(tree: nodes.Template, variables: Mapping[str, str]) -> Node:
    """`variables` are strings that the template can read, such as `bos_token`."""
    definitions = [
        _node("SET", tree, _named("NAME", tree, name), _constant(tree, text))
        for name, text in variables.items()
    ]
    return _node("SEQUENCE", tree, *definitions, _Scope(None, tree).body(tree, tree.body))


def c_nodes(root: Node, symbol: str) -> str:
    """Defines an array that starts with the root, and has each node's children side by side."""
    ordered, rows = [root], []
    for node in ordered:
        fields = [f".kind = NODE_{node.kind}", f".line = {node.line}"]
        if node.children:
            fields.append(f".child_count = {len(node.children)}")
            fields.append(f".children = {symbol} + {len(ordered)}")
        if node.value:
            fields.append(node.value)
        rows.append(f"\n  {{{', '.join(fields)}}},")
        ordered.extend(node.children)
    return f"static const struct node {symbol}[{len(rows)}] = {{{''.join(rows)}}};\n"


def _node(kind: str, source: nodes.Node, *children: Node, value: str = "") -> Node:
    return Node(kind, source.lineno or 1, children, value)


def _named(kind: str, source: nodes.Node, name: str, *children: Node) -> Node:
    return _node(kind, source, *children, value=f".text = {c_text(name)}")


def _unsupported(source: nodes.Node, what: str) -> Node:
    return _named("UNSUPPORTED", source, what)


def _constant(source: nodes.Node, value: object) -> Node:
    match value:
        case None:
            return _node("NONE", source)
        case bool():
            return _node("BOOLEAN", source, value=f".integer = {value:d}")
        case int() if value < 2**63:
            return _node("INTEGER", source, value=f".integer = {value}")
        case float() if math.isfinite(value):
            return _node("FLOAT", source, value=f".real = {value.hex()}")
        case str() if not any("\ud800" <= character <= "\udfff" for character in value):
            return _named("STRING", source, value)
    return _unsupported(source, f"the constant {value!a}")


def _binary(source: nodes.Node, operator: str, left: Node, right: Node) -> Node:
    if operator == "notin":
        return _node("NOT", source, _binary(source, "in", left, right))
    return _node("BINARY", source, left, right, value=f".operation = {_OPERATIONS[operator]}")


def _comparisons(source: nodes.Compare) -> Node:
    operands = _expressions([source.expr, *(each.expr for each in source.ops)])
    links = (
        _binary(source, each.op, left, right)
        for each, left, right in zip(source.ops, operands, operands[1:], strict=False)
    )
    return reduce(lambda left, right: _node("AND", source, left, right), links)


def _application(source: nodes.Call | nodes.Filter | nodes.Test) -> Node:
    if source.dyn_args or source.dyn_kwargs:
        return _unsupported(source, "arguments with * or **")
    # The filter of a block has no operand: it takes the block's output.
    first = _expression(source.node) if source.node else _named("NAME", source, "")
    arguments = _expressions([*source.args, *source.kwargs])
    if isinstance(source, nodes.Call):
        return _node("CALL", source, first, *arguments)
    kind = "FILTER" if isinstance(source, nodes.Filter) else "TEST"
    return _named(kind, source, source.name, first, *arguments)


def _expressions(sources: Iterable[nodes.Node]) -> list[Node]:
    return [_expression(source) for source in sources]


def _expression(source: nodes.Node) -> Node:
    match source:
        case nodes.Const(value=value) | nodes.TemplateData(data=value):
            return _constant(source, value)
        case nodes.Name(name="self"):
            return _unsupported(source, "the variable 'self'")
        case nodes.Name():
            return _named("NAME", source, source.name)
        case nodes.NSRef():
            return _named("ATTRIBUTE", source, source.attr, _named("NAME", source, source.name))
        case nodes.List():
            return _node("LIST", source, *_expressions(source.items))
        case nodes.Tuple():
            return _node("TUPLE", source, *_expressions(source.items))
        case nodes.Dict():
            parts = (part for pair in source.items for part in (pair.key, pair.value))
            return _node("DICT", source, *_expressions(parts))
        case nodes.Getattr():
            return _named("ATTRIBUTE", source, source.attr, _expression(source.node))
        case nodes.Getitem(arg=nodes.Slice() as bounds):
            given = (bounds.start, bounds.stop, bounds.step)
            limits = (_expression(each) if each else _constant(source, None) for each in given)
            return _node("SLICE", source, _expression(source.node), *limits)
        case nodes.Getitem():
            return _node("ITEM", source, *_expressions([source.node, source.arg]))
        case nodes.Call() | nodes.Filter() | nodes.Test():
            return _application(source)
        case nodes.Keyword():
            return _named("KEYWORD", source, source.key, _expression(source.value))
        case nodes.And() | nodes.Or():
            operands = _expressions([source.left, source.right])
            return _node(source.operator.upper(), source, *operands)
        case nodes.BinExpr():
            return _binary(source, source.operator, *_expressions([source.left, source.right]))
        case nodes.Concat():
            operands = _expressions(source.nodes)
            return reduce(lambda left, right: _binary(source, "~", left, right), operands)
        case nodes.Compare():
            return _comparisons(source)
        case nodes.Not():
            return _node("NOT", source, _expression(source.node))
        case nodes.Neg():
            return _node("NEGATE", source, _expression(source.node))
        case nodes.Pos():
            return _node("NEGATE", source, _node("NEGATE", source, _expression(source.node)))
        case nodes.CondExpr():
            lacking = _named("UNDEFINED", source, "an if's missing else")
            otherwise = _expression(source.expr2) if source.expr2 else lacking
            parts_given = _expressions([source.test, source.expr1])
            return _node("CONDITIONAL", source, *parts_given, otherwise)
    return _unsupported(source, f"an expression of the kind {type(source).__name__}")


def _printed(source: nodes.Node) -> Node:
    """`safe` changes nothing here. Elsewhere it would make later additions escape HTML."""
    match source:
        case nodes.Filter(name="safe", node=nodes.Expr() as operand, args=[], kwargs=[]):
            return _expression(operand)
    return _expression(source)


class _Scope:
    """Compiles the statements that share their variables: a template's, a loop's or a macro's."""

    def __init__(self, parent: "_Scope | None", source: nodes.Node, **branch: str) -> None:
        self._symbols: Symbols = Symbols(parent._symbols if parent else None)
        self._symbols.analyze_node(source, **branch)
        is_loop = branch.get("for_branch") == "body"
        is_transparent = isinstance(source, nodes.For | nodes.With)
        self._can_leave: bool = is_loop or bool(is_transparent and parent and parent._can_leave)
        if is_loop:
            self._symbols.declare_parameter("loop")

    def body(self, source: nodes.Node, statements: list[nodes.Node]) -> Node:
        """In Jinja, a name that is set before it is read hides a given one from the start."""
        hidden = [
            _node("SET", source, _named("NAME", source, name), _named("UNDEFINED", source, name))
            for name, slot in self._symbols.refs.items()
            if self._symbols.loads[slot][0] == VAR_LOAD_UNDEFINED
        ]
        return _node("SEQUENCE", source, *hidden, *map(self._statement, statements))

    def _sequence(self, source: nodes.Node, statements: list[nodes.Node]) -> Node:
        return _node("SEQUENCE", source, *map(self._statement, statements))

    def _inner(self, source: nodes.Node, statements: list[nodes.Node], **branch: str) -> Node:
        return _Scope(self, source, **branch).body(source, statements)

    def _statement(self, source: nodes.Node) -> Node:
        match source:
            case nodes.Output():
                return _node("SEQUENCE", source, *map(_printed, source.nodes))
            case nodes.If():
                return self._conditions(source)
            case nodes.For():
                return self._loop(source)
            case nodes.Assign():
                return _node("SET", source, *_expressions([source.target, source.node]))
            case nodes.AssignBlock():
                return _node("SET", source, _expression(source.target), self._captured(source))
            case nodes.FilterBlock():
                return self._captured(source)
            case nodes.With():
                targets = _node("TUPLE", source, *_expressions(source.targets))
                values = _node("TUPLE", source, *_expressions(source.values))
                return _node("WITH", source, targets, values, self._inner(source, source.body))
            case nodes.Macro():
                return self._macro(source)
            case nodes.CallBlock(call=nodes.Call(node=nodes.ExtensionAttribute())):
                nothing = _node("TUPLE", source)  # transformers' tag `generation` only prints
                return _node("WITH", source, nothing, nothing, self._inner(source, source.body))
            case nodes.Break() | nodes.Continue() if not self._can_leave:
                return _unsupported(source, "leaving a loop from within a set or filter block")
            case nodes.Break() | nodes.Continue():
                return _node(type(source).__name__.upper(), source)
        tag = type(source).__name__.lower().removesuffix("block") or "block"
        return _unsupported(source, f"the tag '{tag}'")

    def _conditions(self, source: nodes.If) -> Node:
        result = self._sequence(source, source.else_)
        for branch in reversed([source, *source.elif_]):
            body = self._sequence(branch, branch.body)
            result = _node("IF", branch, _expression(branch.test), body, result)
        return result

    def _loop(self, source: nodes.For) -> Node:
        if source.recursive:
            return _unsupported(source, "a recursive loop")
        target, items = _expressions([source.target, source.iter])
        condition = _expression(source.test) if source.test else _constant(source, True)
        body = self._inner(source, source.body, for_branch="body")
        otherwise = self._inner(source, source.else_, for_branch="else")
        return _node("FOR", source, target, items, condition, body, otherwise)

    def _captured(self, source: nodes.AssignBlock | nodes.FilterBlock) -> Node:
        result = _expression(source.filter) if source.filter else _named("NAME", source, "")
        return _node("CAPTURE", source, self._inner(source, source.body), result)

    def _macro(self, source: nodes.Macro) -> Node:
        names = [parameter.name for parameter in source.args]
        read = {name.name for name in source.find_all(nodes.Name) if name.ctx == "load"}
        if extras := read & _MACRO_EXTRAS - {*names}:
            body = _unsupported(source, f"a macro that reads '{min(extras)}'")
        else:
            body = self._inner(source, source.body)
        required = names[: len(names) - len(source.defaults)]
        defaults = [_named("UNDEFINED", source, name) for name in required]
        defaults += _expressions(source.defaults)
        parameters = (
            _named("KEYWORD", source, name, default)
            for name, default in zip(names, defaults, strict=True)
        )
        return _named("MACRO", source, source.name, body, *parameters)
