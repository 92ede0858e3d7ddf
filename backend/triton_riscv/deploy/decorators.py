"""What `triton.autotune` and `triton.heuristics` add to the arguments of an executable's launch."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import combinations, takewhile
from typing import Any
from unittest import mock

import numpy as np
import triton.language as tl
from triton.runtime.autotuner import Heuristics

from ..compat.tuning import wrappers_of
from ..compilation.target import HOST_IS_RISCV, default_march
from ..errors import InputError
from ..launch import arrays
from ..settings import current_settings
from .data import read
from .signature import parse_type
from .toolchain import RiscvToolchain


def agreeing(tuner: Any, given: Mapping[str, Any]) -> list[Any]:
    """The configurations that have the given values or, if none does, all of them."""
    found = [
        config
        for config in tuner.configs
        if all(given.get(name, value) == value for name, value in config.kwargs.items())
    ]
    if not found and any(config.pre_hook for config in tuner.configs):
        hooks = [config.pre_hook for config in tuner.configs]
        if any(_origin(hook) != _origin(hooks[0]) for hook in hooks):
            raise InputError(
                f"no configuration of {tuner.base_fn.__name__} has the given constants, so it is "
                "not known which pre_hook they need; give the constants of one configuration"
            )
    return found or list(tuner.configs)


def _origin(hook: Any) -> object:
    """A list of configurations often makes its hook anew for each."""
    return getattr(hook, "__code__", hook)


def evaluate(name: str, heuristic: Any, values: Mapping[str, Any]) -> Any:
    try:
        return heuristic(dict(values))
    except KeyError as error:
        raise InputError(f"the heuristic for {name} needs a value for {error}") from None


def launch_values(
    kernel: Any,
    given: Mapping[str, Any],
    types: Mapping[str, Any],
    grid: Any,
    toolchain: RiscvToolchain | None,
) -> dict[str, Any]:
    """The values that the decorators choose, and the buffers that their hooks have changed.

    A given value always wins. Nothing is tuned without a `toolchain`, which says for which CPU.
    """
    if not (wrappers := list(wrappers_of(kernel))):
        return {}
    values = {name: _as_launched(name, value, types.get(name)) for name, value in given.items()}
    added: dict[str, Any] = {}
    for wrapper in wrappers:
        if isinstance(wrapper, Heuristics):
            for name, heuristic in wrapper.values.items():
                if name not in given:
                    values[name] = added[name] = evaluate(name, heuristic, values)
            continue
        config, *others = agreeing(wrapper, given)
        is_reset = False
        if others and toolchain and not config.kwargs.keys() & given.keys():
            copies = {n: v.clone() if hasattr(v, "clone") else v for n, v in values.items()}
            config = _tune(wrapper, copies, grid, toolchain.march)
            is_reset = bool(wrapper.reset_to_zero or wrapper.user_defined_pre_hook)
        chosen = {name: value for name, value in config.all_kwargs().items() if name not in given}
        values |= chosen
        added |= chosen
        if toolchain and (is_reset or config.pre_hook):
            buffers = _copies(values, given)
            values |= buffers
            added |= buffers
            if is_reset:  # as in Triton's own launch, after it has tuned
                wrapper.pre_hook(dict(values), reset_only=True)
            if config.pre_hook:
                config.pre_hook(dict(values))
    return added


def _copies(values: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Of the buffers, for a hook to change. Copies would not overlap as the given ones do."""
    copies = {name: value.clone() for name, value in values.items() if hasattr(value, "clone")}
    memory = {name: read(f"argument {name}", given[name]).array for name in copies if name in given}
    for first, second in combinations(memory, 2):
        if np.shares_memory(memory[first], memory[second]):
            raise InputError(
                f"{first} and {second} share memory, so a pre_hook or reset_to_zero cannot prepare "
                "them for an executable; prepare them yourself, and pass the kernel without "
                "triton.autotune"
            )
    return copies


def _as_launched(name: str, value: Any, declared: object) -> Any:
    """Heuristics and launches expect tensors, where an executable also takes lists and arrays."""
    if not (isinstance(value, list | range) or hasattr(value, "ctypes") or declared):
        return value
    if (
        declared == "constexpr"
        or value is None
        or (data := read(f"argument {name}", value)).is_scalar
    ):
        return value
    element = parse_type(name, declared).element if declared else data.natural_element()
    if hasattr(value, "data_ptr") and element == data.element:
        return value
    return arrays.Array(data.stored_as(element).copy(), tl.str_to_ty(element.name, None))


def _tune(tuner: Any, values: dict[str, Any], grid: Any, march: str) -> Any:
    leading = [values.pop(name) for name in list(takewhile(values.__contains__, tuner.arg_names))]
    with _on_riscv(march):
        tuner.run(*leading, grid=(grid,) if isinstance(grid, int) else grid, warmup=False, **values)
    return tuner.best_config


@contextmanager
def _on_riscv(march: str) -> Iterator[None]:
    """What suits this machine says nothing of a board. Launches read the variables."""
    settings = current_settings()
    is_riscv = settings.board or (HOST_IS_RISCV and not settings.emulated)
    variables = {} if is_riscv else {"TRITON_RISCV_TARGET": "qemu"}
    if not is_riscv and march != default_march(settings):
        variables["TRITON_RISCV_MARCH"] = march
    with mock.patch.dict(os.environ, variables):
        yield
