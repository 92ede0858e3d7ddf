"""Lets `torch.export` see a module's own launches of Triton kernels."""

import contextlib
from collections.abc import Iterator
from unittest import mock

import torch
from triton.runtime import JITFunction
from triton.runtime.autotuner import Autotuner

from ...compat.hooks import refuse_pre_run_hooks


def _trace(
    kernel: JITFunction, *arguments: object, grid: object, warmup: bool, **named: object
) -> None:
    refuse_pre_run_hooks(kernel, "an export")
    own = {name: value for name, value in named.items() if name in kernel.arg_names}
    bound = kernel.signature.bind(*arguments, **own)
    bound.apply_defaults()
    torch.library.wrap_triton(kernel)[grid](**bound.arguments)


def _take_first(tuner: Autotuner, *arguments: object, **named: object) -> None:
    """Nothing can be timed without data, and this computer is not the board."""
    tuner.nargs = dict(zip(tuner.arg_names, arguments, strict=False))
    config, *_ = tuner.prune_configs(named)
    if config.pre_hook:
        config.pre_hook(tuner.nargs | named | config.all_kwargs())
    tuner.fn.run(*arguments, **named, **config.all_kwargs())


@contextlib.contextmanager
def tracing_launches() -> Iterator[None]:
    with (
        mock.patch.object(JITFunction, "run", _trace),
        mock.patch.object(Autotuner, "run", _take_first),
    ):
        yield
