"""Functions, branches, loops and the grid."""

from ..mlir.attributes import boolean, int32_array, string
from ..mlir.modules import Module
from ..mlir.nodes import Block, Function, Operation, Region, Value
from ..mlir.types import I32, Signature, Type
from .cursor import Cursor


class Control(Cursor):
    def create_module(self) -> Module:
        return Module(self.get_loc())

    def get_or_insert_function(
        self, module: Module, symbol: str, type: Signature, visibility: str, noinline: bool
    ) -> Function:
        """Despite the name, it is the caller that inserts a new one."""
        if module.has_function(symbol):
            return module.get_function(symbol)
        function = Function(symbol, type, visibility, self.get_loc())
        function.set_attr("noinline", boolean(noinline))
        return function

    def call(self, function: Function, arguments: list[Value]) -> Operation:
        callee = f"@{string(function.symbol)}"
        return self.add("tt.call", arguments, function.type.results, callee=callee)

    def ret(self, values: list[Value]) -> None:
        self.add("tt.return", values)

    def create_branch(self, target: Block, values: list[Value]) -> None:
        self.add("cf.br", values).successors = [target]

    def create_cond_branch(self, condition: Value, if_true: Block, if_false: Block) -> None:
        branch = self.add("cf.cond_br", [condition], operandSegmentSizes=int32_array([1, 0, 0]))
        branch.successors = [if_true, if_false]

    def create_if_op(self, types: list[Type], condition: Value, has_else: bool) -> Operation:
        choice = self.add("scf.if", [condition], types)
        choice.regions = [Region(), Region()]
        for region in choice.regions[: 1 + has_else]:
            region.add_block((), choice.location)
        return choice

    def create_for_op(self, low: Value, high: Value, step: Value, starts: list[Value]) -> Operation:
        types = [value.type for value in starts]
        loop = self.add("scf.for", (low, high, step, *starts), types)
        loop.regions = [Region()]
        loop.regions[0].add_block((low.type, *types), loop.location)
        return loop

    def create_while_op(self, types: list[Type], starts: list[Value]) -> Operation:
        loop = self.add("scf.while", starts, types)
        loop.regions = [Region(), Region()]
        return loop

    def create_condition_op(self, condition: Value, values: list[Value]) -> None:
        self.add("scf.condition", (condition, *values))

    def create_yield_op(self, values: list[Value]) -> None:
        self.add("scf.yield", values)

    def create_get_program_id(self, axis: int) -> Value:
        return self.compute("tt.get_program_id", (), I32, axis=string("xyz"[axis]))

    def create_get_num_programs(self, axis: int) -> Value:
        return self.compute("tt.get_num_programs", (), I32, axis=string("xyz"[axis]))

    def create_barrier(self) -> None:
        self.add("ttg.barrier", ())

    def create_grid_dependency_wait(self) -> None:
        self.add("tt.grid_dependency_wait", ())

    def create_grid_dependency_launch_dependents(self) -> None:
        self.add("tt.grid_dependency_launch_dependents", ())
