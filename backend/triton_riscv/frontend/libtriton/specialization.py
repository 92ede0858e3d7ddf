"""The type of a launch's argument, and what else of it selects the compiled kernel.

This runs for every argument of every launch, so each class of argument is looked at only once.
"""

import functools
from collections.abc import Callable
from typing import Any

Specialized = tuple[Any, Any]
Rule = Callable[[Any, Any, bool, bool, bool], Specialized]

_rules: dict[type, Rule] = {}


def native_specialize_impl(
    backend: Any, argument: Any, is_const: bool, specialize: bool, align: bool
) -> Specialized:
    rule = _rules.get(type(argument)) or _rules.setdefault(type(argument), _rule_for(argument))
    return rule(backend, argument, is_const, specialize, align)


def _rule_for(argument: Any) -> Rule:
    from triton.language import constexpr
    from triton.runtime.jit import JITCallable
    from triton.tools.tensor_descriptor import TensorDescriptor

    rules: dict[type, Rule] = {
        bool: lambda *_: ("u1", None),
        int: _integer,
        float: lambda *_: ("fp32", None),
        tuple: _tuple,
        type(None): lambda *_: ("constexpr", None),
        constexpr: lambda backend, value, *_: ("constexpr", value),
        JITCallable: lambda backend, function, *_: ("constexpr", function.cache_key),
        TensorDescriptor: _descriptor,
    }
    for kind, rule in rules.items():
        if isinstance(argument, kind):
            return rule
    if hasattr(argument, "data_ptr"):
        return _tensor
    raise TypeError(f"failed to specialize argument of type: {type(argument).__name__}")


def _integer(
    backend: Any, value: int, is_const: bool, specialize: bool, align: bool
) -> Specialized:
    if value == 1 and specialize:
        return "constexpr", value
    if -(2**31) <= value < 2**31:
        kind = "i32"
    elif -(2**63) <= value < 2**64:
        kind = "i64" if value < 2**63 else "u64"
    else:
        raise OverflowError("integer to be specialized too large to represent")
    if not specialize:
        return kind, None
    return kind, "D" if align and not value & 15 else ""


def _tensor(
    backend: Any, tensor: Any, is_const: bool, specialize: bool, align: bool
) -> Specialized:
    kind = _pointer_to(tensor.dtype, is_const)
    if not specialize:
        return kind, None
    if not backend.supports_native_tensor_specialization:
        return kind, backend.get_tensor_specialization(tensor, align=align)
    return kind, "D" if align and not tensor.data_ptr() & 15 else ""


@functools.cache
def _pointer_to(dtype: Any, is_const: bool) -> str:
    from triton._utils import canonicalize_ptr_dtype

    return str(canonicalize_ptr_dtype(dtype, is_const))


def _descriptor(backend: Any, descriptor: Any, *flags: bool) -> Specialized:
    element = _pointer_to(descriptor.base.dtype, False).removeprefix("*")
    return f"tensordesc<{element}{list(descriptor.block_shape)}>", None


def _tuple(backend: Any, values: Any, *flags: bool) -> Specialized:
    """A parameter's `const` and `do_not_specialize` do not reach inside a tuple."""
    parts = [native_specialize_impl(backend, value, False, True, True) for value in values]
    make = getattr(values, "_make", tuple)
    return make(kind for kind, _ in parts), make(key for _, key in parts)
