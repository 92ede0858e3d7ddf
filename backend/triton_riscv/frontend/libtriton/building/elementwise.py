"""Operations that work element by element."""

from collections.abc import Callable, Sequence
from enum import Enum

from ..mlir.attributes import boolean, string, word
from ..mlir.nodes import Operation, Value
from ..mlir.types import BOOL, Type
from .cursor import Cursor

# In the order in which the arith dialect numbers them.
_PREDICATES = {
    "arith.cmpi": "eq ne slt sle sgt sge ult ule ugt uge",
    "arith.cmpf": "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une",
}


def _same_type(name: str) -> Callable[..., Value]:
    return lambda builder, *operands: builder.compute(name, operands, operands[0].type)


def _cast(name: str) -> Callable[[Cursor, Value, Type], Value]:
    return lambda builder, value, type: builder.compute(name, (value,), type)


def _compare(name: str, predicate: str) -> Callable[[Cursor, Value, Value], Value]:
    number = f"{_PREDICATES[name].split().index(predicate)} : i64"
    return lambda builder, x, y: builder.compute(
        name, (x, y), BOOL.shaped(x.type.shape), predicate=number
    )


class Elementwise(Cursor):
    create_add = _same_type("arith.addi")
    create_sub = _same_type("arith.subi")
    create_mul = _same_type("arith.muli")
    create_sdiv = _same_type("arith.divsi")
    create_udiv = _same_type("arith.divui")
    create_srem = _same_type("arith.remsi")
    create_urem = _same_type("arith.remui")
    create_umulhi = _same_type("tt.mulhiui")
    create_iabs = _same_type("math.absi")
    create_minsi = _same_type("arith.minsi")
    create_minui = _same_type("arith.minui")
    create_maxsi = _same_type("arith.maxsi")
    create_maxui = _same_type("arith.maxui")
    create_and = _same_type("arith.andi")
    create_or = _same_type("arith.ori")
    create_xor = _same_type("arith.xori")
    create_shl = _same_type("arith.shli")
    create_lshr = _same_type("arith.shrui")
    create_ashr = _same_type("arith.shrsi")
    create_addptr = _same_type("tt.addptr")

    create_fadd = _same_type("arith.addf")
    create_fsub = _same_type("arith.subf")
    create_fmul = _same_type("arith.mulf")
    create_fdiv = _same_type("arith.divf")
    create_frem = _same_type("arith.remf")
    create_fneg = _same_type("arith.negf")
    create_minimumf = _same_type("arith.minimumf")
    create_maximumf = _same_type("arith.maximumf")
    create_minnumf = _same_type("arith.minnumf")
    create_maxnumf = _same_type("arith.maxnumf")
    create_approx_divf = _same_type("tt.approx_divf")
    create_precise_divf = _same_type("tt.precise_divf")
    create_precise_sqrt = _same_type("tt.precise_sqrt")
    create_fabs = _same_type("math.absf")
    create_ceil = _same_type("math.ceil")
    create_cos = _same_type("math.cos")
    create_erf = _same_type("math.erf")
    create_exp = _same_type("math.exp")
    create_exp2 = _same_type("math.exp2")
    create_floor = _same_type("math.floor")
    create_fma = _same_type("math.fma")
    create_log = _same_type("math.log")
    create_log2 = _same_type("math.log2")
    create_rsqrt = _same_type("math.rsqrt")
    create_sin = _same_type("math.sin")
    create_sqrt = _same_type("math.sqrt")

    create_bitcast = _cast("tt.bitcast")
    create_fp_ext = _cast("arith.extf")
    create_fp_trunc = _cast("arith.truncf")
    create_fp_to_si = _cast("arith.fptosi")
    create_fp_to_ui = _cast("arith.fptoui")
    create_si_to_fp = _cast("arith.sitofp")
    create_ui_to_fp = _cast("arith.uitofp")
    create_int_to_ptr = _cast("tt.int_to_ptr")
    create_ptr_to_int = _cast("tt.ptr_to_int")

    create_icmpEQ = _compare("arith.cmpi", "eq")
    create_icmpNE = _compare("arith.cmpi", "ne")
    create_icmpSLT = _compare("arith.cmpi", "slt")
    create_icmpSLE = _compare("arith.cmpi", "sle")
    create_icmpSGT = _compare("arith.cmpi", "sgt")
    create_icmpSGE = _compare("arith.cmpi", "sge")
    create_icmpULT = _compare("arith.cmpi", "ult")
    create_icmpULE = _compare("arith.cmpi", "ule")
    create_icmpUGT = _compare("arith.cmpi", "ugt")
    create_icmpUGE = _compare("arith.cmpi", "uge")
    create_fcmpOEQ = _compare("arith.cmpf", "oeq")
    create_fcmpOLT = _compare("arith.cmpf", "olt")
    create_fcmpOLE = _compare("arith.cmpf", "ole")
    create_fcmpOGT = _compare("arith.cmpf", "ogt")
    create_fcmpOGE = _compare("arith.cmpf", "oge")
    create_fcmpUNE = _compare("arith.cmpf", "une")

    def create_int_cast(self, value: Value, type: Type, is_signed: bool) -> Value:
        bits, wanted = (int(each.element.removeprefix("i")) for each in (value.type, type))
        if wanted > bits:
            return self.compute("arith.extsi" if is_signed else "arith.extui", (value,), type)
        return self.compute("arith.trunci" if wanted < bits else "arith.bitcast", (value,), type)

    def create_fp_to_fp(self, value: Value, type: Type, rounding: Enum | None) -> Value:
        chosen = {"rounding": word(rounding)} if rounding else {}
        return self.compute("tt.fp_to_fp", (value,), type, **chosen)

    def create_select(self, condition: Value, x: Value, y: Value) -> Value:
        return self.compute("arith.select", (condition, x, y), x.type)

    def create_clampf(self, value: Value, low: Value, high: Value, nan: Enum) -> Value:
        return self.compute("tt.clampf", (value, low, high), value.type, propagateNan=word(nan))

    def create_extern_elementwise(
        self, library: str, path: str, symbol: str, operands: list[Value], type: Type, is_pure: bool
    ) -> Value:
        return self.compute("tt.extern_elementwise", operands, type, symbol=string(symbol))

    def create_inline_asm(
        self,
        text: str,
        constraints: str,
        operands: list[Value],
        types: Sequence[Type],
        is_pure: bool,
        pack: int,
    ) -> Operation:
        """The compiler refuses it, unless nothing uses it."""
        name = "tt.elementwise_inline_asm"
        return self.add(name, operands, types, text=string(text), pure=boolean(is_pure))
