"""Prints, assertions and assumptions."""

from ..mlir.attributes import boolean, int32_array, string
from ..mlir.nodes import Value
from .cursor import Cursor


class Debugging(Cursor):
    def create_print(self, prefix: str, hex: bool, values: list[Value], signed: list[bool]) -> None:
        signs = int32_array(signed)
        self.add("tt.print", values, prefix=string(prefix), hex=boolean(hex), isSigned=signs)

    def create_assert(self, condition: Value, message: str) -> None:
        self.add("tt.assert", [condition], message=string(message))

    def create_assume(self, condition: Value) -> None:
        self.add("llvm.intr.assume", [condition], op_bundle_sizes=int32_array(()))
