"""What every kernel does with its sums: `activation((sums + bias) * scale + shift + residual)`."""

import triton
import triton.language as tl

from .operands import Tensor, check

ACTIVATIONS = ("relu", "relu6", "gelu", "gelu_tanh", "silu", "sigmoid")


def epilogue_arguments(
    out: Tensor,
    bias: Tensor | None = None,
    scale: Tensor | None = None,
    shift: Tensor | None = None,
    residual: Tensor | None = None,
    activation: str | None = None,
) -> dict[str, object]:
    """Checks them against the result, and names them as the kernels do."""
    by_channel = {"bias": bias, "scale": scale, "shift": shift}
    check("residual", residual, out.shape)
    for name, vector in by_channel.items():
        check(name, vector, out.shape[-1:])
    if activation is not None and activation not in ACTIVATIONS:
        raise ValueError(f"the activation {activation!r} is not one of {', '.join(ACTIVATIONS)}")
    return {"out": out, **by_channel, "residual": residual, "ACTIVATION": activation}


@triton.jit
def lanes(COUNT: tl.constexpr):
    """Offsets have 64 bits, so that no tensor is too large."""
    return tl.arange(0, COUNT).to(tl.int64)


@triton.jit
def program(AXIS: tl.constexpr):
    return tl.program_id(AXIS).to(tl.int64)


@triton.jit
def zero_sums(out, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    return tl.zeros(
        (ROWS, COLUMNS), tl.float64 if out.dtype.element_ty == tl.float64 else tl.float32
    )


@triton.jit
def multiply(left, right, sums):
    """Returns `sums + left @ right`. Neither factor is rounded to the other's type."""
    if left.dtype != right.dtype:
        left, right = left.to(sums.dtype), right.to(sums.dtype)
    return tl.dot(left, right, sums, out_dtype=sums.dtype)


@triton.jit
def activate(x, ACTIVATION: tl.constexpr):
    if ACTIVATION == "relu":
        x = tl.where(x < 0, 0, x)  # a maximum would lose a NaN
    elif ACTIVATION == "relu6":
        x = tl.where(x < 0, 0, tl.where(x > 6, 6, x))
    elif ACTIVATION == "gelu":
        x = 0.5 * x * (1 + tl.erf(x * 0.7071067811865476))
    elif ACTIVATION == "gelu_tanh":
        x = x / (1 + tl.exp(x * (-1.5957691216057308 - 0.07135481627260025 * x * x)))
    elif ACTIVATION == "silu":
        x = x / (1 + tl.exp(-x))
    elif ACTIVATION == "sigmoid":
        x = 1 / (1 + tl.exp(-x))
    return x


@triton.jit
def finish(
    sums, out, bias, residual, starts, live_rows, columns, live_columns, ACTIVATION: tl.constexpr,
    scale=None, shift=None,
):  # fmt: skip
    """Stores a block. `starts` are the offsets of its rows, in `out` and in `residual` alike."""
    offsets = starts[:, None] + columns[None, :]
    live = live_rows[:, None] & live_columns[None, :]
    if bias is not None:
        sums += tl.load(bias + columns, live_columns).to(sums.dtype)[None, :]
    if scale is not None:
        sums *= tl.load(scale + columns, live_columns).to(sums.dtype)[None, :]
    if shift is not None:
        sums += tl.load(shift + columns, live_columns).to(sums.dtype)[None, :]
    if residual is not None:
        sums += tl.load(residual + offsets, live).to(sums.dtype)
    tl.store(out + offsets, activate(sums, ACTIVATION), live)
