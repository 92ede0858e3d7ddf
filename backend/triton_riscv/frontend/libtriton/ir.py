"""Triton's `ir` module, with Triton's names for our classes."""

from .building.builder import Builder
from .building.constants import make_attr
from .building.dots import deduce_scale_factor
from .mlir.enums import (
    ATOMIC_OP,
    CACHE_MODIFIER,
    DESCRIPTOR_REDUCE_KIND,
    EVICTION_POLICY,
    INPUT_PRECISION,
    MEM_SEMANTIC,
    MEM_SYNC_SCOPE,
    PADDING_OPTION,
    PROPAGATE_NAN,
    ROUNDING_MODE,
    ScaleDotElemTypeTY,
)
from .mlir.modules import Module, parse_mlir_module
from .mlir.nodes import Operation, Value
from .mlir.types import Type
from .passes import PassManager

__all__ = [
    "ATOMIC_OP",
    "CACHE_MODIFIER",
    "DESCRIPTOR_REDUCE_KIND",
    "EVICTION_POLICY",
    "INPUT_PRECISION",
    "MEM_SEMANTIC",
    "MEM_SYNC_SCOPE",
    "PADDING_OPTION",
    "PROPAGATE_NAN",
    "ROUNDING_MODE",
    "ScaleDotElemTypeTY",
    "block_argument",
    "builder",
    "context",
    "deduce_scale_factor",
    "load_dialects",
    "make_attr",
    "module",
    "operation",
    "parse_mlir_module",
    "pass_manager",
    "type",
    "value",
]

builder, module, operation, pass_manager, type = Builder, Module, Operation, PassManager, Type
value = block_argument = Value


class context:
    """Types and attributes are plain values here, so there is nothing to own them."""


def load_dialects(context: context) -> None:
    """The dialects live in triton-riscv-opt."""
