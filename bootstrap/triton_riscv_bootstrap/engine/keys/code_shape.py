"""Reads a Python file as what it does: its syntax tree, less all that cannot change a result.

Left out are comments, layout, docstrings, annotations, messages, the methods that only look at a
result, and where in this package a name comes from. No Python version reads a file differently.
"""

import ast
from collections import defaultdict
from functools import cache
from pathlib import Path

PACKAGE = "triton_riscv_bootstrap"
LOOSE = ""  # stands for the statements of a file that define no name
_OBSERVERS = {
    *("verify", "check_environment", "prerequisites", "missing_prerequisites", "caveat", "tools"),
    *("programs", "variables", "preloads", "python_paths", "compile_commands"),
}
_UNREAD_FIELDS = {"annotation", "returns", "ctx", "kind", "type_comment", "type_params"}


class Code:
    """`uses` has the dotted names that each definition reads, and `.name` for each attribute."""

    def __init__(self, path: Path, package: str) -> None:
        tree = ast.parse(path.read_bytes())
        self.imports: dict[str, str] = {}
        self.stars: list[str] = []
        self.statements: list[tuple[str, object]] = []  # each with the name that it defines
        self.uses: dict[str, set[str]] = defaultdict(set)
        self.methods: dict[str, set[str]] = {}  # the uses of each method
        self._read_imports(tree, package)
        for statement in tree.body:
            name = _defined_name(statement)
            if name != "__all__" and (shape := self._shape(statement, self.uses[name])):
                self.statements.append((name, shape))

    def _read_imports(self, node: ast.AST, package: str) -> None:
        if isinstance(node, ast.Import):
            for alias in node.names:
                top = alias.name.partition(".")[0]
                self.imports[alias.asname or top] = alias.name if alias.asname else top
        elif isinstance(node, ast.ImportFrom):
            parents = package.rsplit(".", node.level - 1)[:1] if node.level else []
            module = ".".join(filter(None, [*parents, node.module]))
            self.stars += [module for alias in node.names if alias.name == "*"]
            self.imports |= {a.asname or a.name: f"{module}.{a.name}" for a in node.names}
        for child in ast.iter_child_nodes(node):
            if not isinstance(child, ast.expr):
                self._read_imports(child, package)

    def _shape(self, node: object, uses: set[str]) -> object:
        match node:
            case list():
                return [shape for item in node if (shape := self._shape(item, uses))]
            case ast.Import() | ast.ImportFrom() | ast.Pass() | ast.Expr(value=ast.Constant()):
                return None
            case ast.Expr(value=ast.Call() as call) if _is_message(call):
                return None
            case ast.Raise() | ast.Assert():
                return type(node).__name__
            case ast.Call() if _is_message(node):
                return "message"
            case ast.Constant(value=value):
                return ascii(value)
            case ast.JoinedStr(values=parts):  # some Pythons add empty parts
                kept = [p for p in parts if not isinstance(p, ast.Constant) or p.value]
                return ["JoinedStr", self._shape(kept, uses)]
            case ast.Name() | ast.Attribute():
                return self._name(node, uses)
            case ast.ClassDef():
                head = self._shape([*node.decorator_list, *node.bases, *node.keywords], uses)
                members = (self._member(member, uses) for member in node.body)
                return ["class", node.name, head, list(filter(None, members))]
            case ast.AST():
                read = (field for field in ast.iter_fields(node) if field[0] not in _UNREAD_FIELDS)
                return [type(node).__name__, {n: s for n, v in read if (s := self._shape(v, uses))}]
        return repr(node)

    def _member(self, member: ast.stmt, uses: set[str]) -> object:
        if (name := _defined_name(member)) in _OBSERVERS:
            return None
        own: set[str] = set()
        shape = self._shape(member, own)
        self.methods.setdefault(name, set()).update(own)
        uses |= own
        return shape

    def _name(self, node: ast.expr, uses: set[str]) -> object:
        attributes: list[str] = []
        while isinstance(node, ast.Attribute):
            attributes.insert(0, node.attr)
            node = node.value
        if isinstance(node, ast.Name) and node.id in self.imports:
            dotted = ".".join([self.imports[node.id], *attributes])
            uses.add(dotted)
            return split_own(dotted)[1] if dotted.startswith(f"{PACKAGE}.") else dotted
        uses.update(f".{attribute}" for attribute in attributes)
        if isinstance(node, ast.Name):
            uses.add(node.id)
            return ".".join([node.id, *attributes])
        return [self._shape(node, uses), *attributes]


@cache
def read(path: Path, package: str) -> Code:
    return Code(path, package)


@cache
def own_path(module: str) -> Path | None:
    """The file of one of this package's modules, which is not imported to find it."""
    base = Path(__file__).parents[3].joinpath(*module.split("."))
    return next(filter(Path.is_file, (base / "__init__.py", base.with_suffix(".py"))), None)


def split_own(dotted: str) -> tuple[str, str]:
    """A name from this package, as its module and the rest."""
    module, *rest = dotted.split(".")
    while rest and own_path(f"{module}.{rest[0]}"):
        module += f".{rest.pop(0)}"
    return module, ".".join(rest)


def _defined_name(statement: ast.stmt) -> str:
    match statement:
        case (
            ast.FunctionDef(name=name)
            | ast.ClassDef(name=name)
            | ast.Assign(targets=[ast.Name(id=name)])
            | ast.AnnAssign(target=ast.Name(id=name))
        ):
            return name
    return LOOSE


def _is_message(call: ast.Call) -> bool:
    match call.func:
        case (
            ast.Attribute(attr="announce")
            | ast.Attribute(value=ast.Attribute(attr="reporter") | ast.Name(id="reporter"))
        ):
            return True
    return False
