"""Values, operations, blocks and regions, with the methods that Triton and Dynamo call."""

from collections.abc import Callable, Iterable, Sequence

from .attributes import Attributes, Location, int32, string, unquoted
from .types import Signature, Type

_TERMINATORS = ("return", ".yield", ".condition", ".br", ".cond_br")


class Node:
    def id(self) -> int:
        return id(self)


class Value(Node):
    """An operation's result, or a block's argument. `Value()` stands for an absent operand."""

    hints: Attributes | None = None

    def __init__(
        self,
        type: Type = Type("none"),  # noqa: B008 (it is immutable)
        operation: "Operation | None" = None,
        location: Location | None = None,
    ) -> None:
        self.type, self.operation, self.location = type, operation, location

    @property
    def is_absent(self) -> bool:
        return not (self.operation or self.location)

    def get_type(self) -> Type:
        return self.type

    def get_context(self) -> None:
        """Attributes are text, and need none."""

    def get_loc(self) -> Location:
        location = self.operation.location if self.operation else self.location
        return location.copy() if location else Location()

    def set_loc(self, location: Location) -> None:
        (self.operation or self).location = location

    def set_attr(self, name: str, attribute: str) -> None:
        """For hints such as `tl.multiple_of`. Of arguments, only a function's keep them."""
        if self.operation:
            self.operation.set_attr(name, attribute)
        else:
            self.hints = (self.hints or {}) | {name: attribute}

    def replace_all_uses_with(self, other: "Value") -> None:
        """Only the uses so far, which are all in the block that defines this result."""
        assert self.operation and self.operation.block

        def replace(user: Operation) -> None:
            user.operands = [other if value is self else value for value in user.operands]

        operations = self.operation.block.operations
        for operation in operations[operations.index(self.operation) :]:
            operation.walk(replace)


class Block(Node):
    def __init__(self, parent: "Region | None" = None) -> None:
        self.parent = parent
        self.arguments: list[Value] = []
        self.operations: list[Operation] = []

    def add_argument(self, type: Type) -> None:
        self.add_argument_at(type, Location())

    def add_argument_at(self, type: Type, location: Location) -> None:
        self.arguments.append(Value(type, location=location))

    def arg(self, index: int) -> Value:
        return self.arguments[index]

    get_argument = arg

    def get_num_arguments(self) -> int:
        return len(self.arguments)

    def get_parent(self) -> "Region | None":
        return self.parent

    def has_terminator(self) -> bool:
        return bool(self.operations) and self.operations[-1].name.endswith(_TERMINATORS)

    def erase(self) -> None:
        if self.parent:
            self.parent.blocks.remove(self)

    def merge_block_before(self, other: "Block") -> None:
        for operation in self.operations:
            operation.block = other
        other.operations[:0] = self.operations
        self.erase()


class Region(Node):
    def __init__(self) -> None:
        self.blocks: list[Block] = []

    def size(self) -> int:
        return len(self.blocks)

    def push_back(self, block: Block) -> None:
        block.parent = self
        self.blocks.append(block)

    def add_block(self, types: Iterable[Type], location: Location) -> Block:
        block = Block()
        for type in types:
            block.add_argument_at(type, location)
        self.push_back(block)
        return block


class Operation(Node):
    regions: Sequence[Region] = ()
    successors: Sequence[Block] = ()
    block: Block | None = None

    def __init__(
        self,
        name: str,
        operands: Sequence[Value],
        types: Iterable[Type],
        attributes: Attributes,
        location: Location,
    ) -> None:
        self.name, self.operands, self.attributes = name, operands, attributes
        self.location = location
        self.results = [Value(type, self) for type in types]

    def verify(self) -> bool:
        """triton-riscv-opt verifies the whole module as it reads it, and names the line."""
        return True

    def walk(self, visit: "Callable[[Operation], object]") -> None:
        """What is inside an operation comes before it."""
        for region in self.regions:
            for block in region.blocks:
                for operation in block.operations:
                    operation.walk(visit)
        visit(self)

    def set_attr(self, name: str, attribute: str) -> None:
        self.attributes[name] = attribute

    def get_str_attr(self, name: str) -> str | None:
        return unquoted(self.attributes[name]) if name in self.attributes else None

    get_flat_symbol_ref_attr = get_str_attr

    def get_bool_attr(self, name: str) -> bool | None:
        return self.attributes[name] == "true" if name in self.attributes else None

    def get_name(self) -> str:
        return self.name

    def get_block(self) -> Block | None:
        return self.block

    def get_num_operands(self) -> int:
        return len(self.operands)

    def get_operand(self, index: int) -> Value:
        return self.operands[index]

    def get_num_results(self) -> int:
        return len(self.results)

    def get_result(self, index: int) -> Value:
        return self.results[index]

    def get_num_regions(self) -> int:
        return len(self.regions)

    def get_region(self, index: int) -> Region:
        return self.regions[index]

    def get_body(self, index: int = 0) -> Block:
        return self.regions[index].blocks[0]

    # Those of `scf.for`, `scf.if` and `scf.while`.
    def get_induction_var(self) -> Value:
        return self.get_body().arg(0)

    def get_then_block(self) -> Block:
        return self.get_body(0)

    def get_else_block(self) -> Block:
        return self.get_body(1)

    def get_before(self) -> Region:
        return self.regions[0]

    def get_after(self) -> Region:
        return self.regions[1]


class Function(Operation):
    def __init__(self, symbol: str, type: Signature, visibility: str, location: Location) -> None:
        super().__init__("tt.func", (), (), {"sym_name": string(symbol)}, location)
        self.symbol, self.type, self.visibility = symbol, type, visibility
        self.regions = [Region()]

    def add_entry_block(self) -> Block:
        return self.regions[0].add_block(self.type.inputs, self.location)

    def args(self, index: int) -> Value:
        return self.get_body().arg(index)

    def get_num_args(self) -> int:
        return len(self.type.inputs)

    def set_arg_attr(self, index: int, name: str, value: int) -> None:
        self.args(index).set_attr(name, int32(value))

    def reset_type(self, type: Signature) -> None:
        self.type = type
