"""What every kernel does with its sums: `activation(sums + bias + residual)`."""

import triton
import triton.language as tl

ACTIVATIONS = ("relu", "relu6", "gelu", "gelu_tanh", "silu", "sigmoid")


def check_activation(name: str | None) -> None:
    if name is not None and name not in ACTIVATIONS:
        raise ValueError(f"the activation {name!r} is not one of {', '.join(ACTIVATIONS)}")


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
    sums, out, bias, residual, starts, live_rows, columns, live_columns, ACTIVATION: tl.constexpr
):
    """Stores a block. `starts` are the offsets of its rows, in `out` and in `residual` alike."""
    offsets = starts[:, None] + columns[None, :]
    live = live_rows[:, None] & live_columns[None, :]
    if bias is not None:
        sums += tl.load(bias + columns, live_columns).to(sums.dtype)[None, :]
    if residual is not None:
        sums += tl.load(residual + offsets, live).to(sums.dtype)
    tl.store(out + offsets, activate(sums, ACTIVATION), live)
