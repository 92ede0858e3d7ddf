"""Exports of modules that launch Triton kernels themselves."""

import torch
import triton
import triton.language as tl
from torch.export import Dim

from support.exports import Calling, runs_like
from triton_riscv import export_model


@triton.jit
def doubled(x):
    return 2 * x


@triton.jit
def scale(
    x, BLOCK: tl.constexpr, bias, step, out, n, factor, flip, TYPE: tl.constexpr = tl.float32
):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    y = doubled(tl.load(x + at * step, at < n)) * factor
    tl.static_assert(y.dtype == TYPE and n.dtype == tl.int32)
    if bias is not None:
        y += tl.load(bias)
    tl.store(out + at, -y if flip else y, at < n)


tuned = triton.autotune([triton.Config({"BLOCK": n}) for n in (16, 64)], key=[])(scale)


def launched(kernel, x, bias, factor, **block):
    out, n = x.new_empty(x.shape), x.shape[0]
    kernel[lambda given: (triton.cdiv(n, given["BLOCK"]),)](
        x, bias=bias, step=x.stride(0), out=out, n=n, factor=factor, flip=bias is None, **block
    )
    return out


@torch.library.triton_op("tests::scale", mutates_args=())
def as_an_operator(x: torch.Tensor) -> torch.Tensor:
    return launched(torch.library.wrap_triton(tuned), x, None, 0.25, TYPE=tl.float32)


def three_ways(x, bias):
    plain = launched(scale, x[:, 1], bias, 1 / x.shape[0], BLOCK=32, num_warps=4)
    return plain, launched(tuned, plain.relu(), None, 3.0), as_an_operator(plain)


def by_torch(x, bias):
    plain = 2 * x[:, 1] / len(x) + bias[0]
    return plain, -6 * plain.relu(), -plain / 2


def test_launches_keep_their_arguments_types_and_serve_every_size():
    torch.manual_seed(0)
    example, shapes = (torch.ones(8, 3), torch.ones(2)), ({0: Dim.DYNAMIC}, None)
    folder = export_model(Calling(three_ways), example, "out", dynamic_shapes=shapes)
    for rows in 3, 100:
        runs_like(folder, by_torch, torch.randn(rows, 3), torch.randn(2))
