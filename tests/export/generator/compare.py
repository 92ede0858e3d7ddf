"""Compares `torch.compile` and an export with eager torch, call after call."""

import torch
from torch.export import Dim

from export.generator.modules import design_of, instance
from support.c_library import Exported, RefusedError
from support.worker import WrongResultError
from triton_riscv import CompileError, export_model

_EXAMPLE = {"n": 5, "m": 11}
_TOLERANCES = {torch.float64: 1e-6, torch.float32: 1e-4, torch.float16: 1e-2, torch.bfloat16: 6e-2}


@torch.no_grad()
def compare(seed, statements, file, ways):
    design = design_of(seed)
    source = design.source(statements)
    file.write_text(source)
    for way in ways:
        {"compile": _check_compiled, "export": _check_exported}[way](design, source, file)


def _check_compiled(design, source, file):
    torch._dynamo.reset()
    module, how = instance(source, file), {"dynamic": bool(design.calls[0])}
    compiled = torch.compile(module, backend="triton_riscv", options={"strict": True}, **how)
    try:
        _check_calls("torch.compile", compiled, design, source)
    except WrongResultError:
        raise
    except (RuntimeError, AssertionError, TypeError):
        if not (design.shares_memory and _torch_cannot_trace(design, source, file, how)):
            raise


def _torch_cannot_trace(design, source, file, how):
    """It refuses some writes to tensors that share memory, whatever the backend."""
    torch._dynamo.reset()
    compiled = torch.compile(instance(source, file), backend="aot_eager_decomp_partition", **how)
    try:
        _check_calls("torch", compiled, design, source)
    except (RuntimeError, AssertionError, TypeError) as error:
        return not isinstance(error, WrongResultError)
    return False


def _check_exported(design, source, file):
    dims = dict.fromkeys(_EXAMPLE, Dim.AUTO)
    shapes = [{at: dims[n] for at, n in enumerate(shape) if n in dims} for shape in design.shapes]
    examples, folder = tuple(design.inputs(0, _EXAMPLE)), file.with_suffix("")
    try:
        export_model(instance(source, file), examples, folder, dynamic_shapes=shapes, host=True)
    except CompileError as error:
        if design.shares_memory and "which tensors share the memory" in str(error):
            return
        raise
    _check_calls("the export", Exported(folder), design, source, dense=True)


def _check_calls(name, ours, design, source, *, dense=False):
    eager = instance(source)
    for call, sizes in enumerate(_possible_calls(design, source)):
        given, own = (design.inputs(call, sizes, dense=dense) for _ in range(2))
        try:
            found = [*ours(*given), *given]
        except RefusedError as error:
            # torch's trace may need more of a size than 2, and the program must then say so.
            if 2 in sizes.values() and "must be" in str(error):
                continue
            raise
        expected = [*eager(*own), *own]
        for label, one, other in zip("abcxy", found, expected, strict=True):
            _check(f"{name}, call {call} with {sizes}, {label}", one, other, design.dtype)


def _possible_calls(design, source):
    for sizes in design.calls:
        try:
            instance(source)(*design.inputs(0, sizes))
        except (RuntimeError, IndexError):
            continue
        yield sizes


def _check(label, found, expected, dtype):
    """Halves may be computed in float32, and sums in another order."""
    tolerance = max(_TOLERANCES.get(each, 0) for each in (dtype, expected.dtype))
    if not expected.is_floating_point():
        tolerance = 0
    try:
        torch.testing.assert_close(found, expected, rtol=tolerance, atol=tolerance, equal_nan=True)
    except AssertionError as error:
        raise WrongResultError(f"{label}: {error}\nfound {found}\nexpected {expected}") from None
