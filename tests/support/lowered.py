"""Runs a lowered model's launches from Python, as an exported program does from C."""

import sympy
import torch
import triton
from triton.compiler import ASTSource

from triton_riscv.kernels.weight_formats import WEIGHT_FORMATS
from triton_riscv.model_ir.ir import View
from triton_riscv.torch.importer.lowering import Lowering


def lower(exported, weights="f32", layers=()):
    return Lowering(WEIGHT_FORMATS[weights], layers=layers).functions(exported)


def dtype_of(buffer):
    return getattr(torch, buffer.dtype.name)


class Runner:
    def __init__(self):
        self.kept, self.kernels = {}, {}

    def __call__(self, function, *inputs):
        sizes = {
            symbol: size
            for view, tensor in zip(function.inputs, inputs, strict=True)
            for symbol, size in zip(view.shape, tensor.shape, strict=True)
            if not isinstance(symbol, int)
        }
        assert all(condition.subs(sizes) for condition in function.conditions)
        own = {view.buffer: x.flatten() for view, x in zip(function.inputs, inputs, strict=True)}

        def value(given):
            if not isinstance(given, View):
                return int(given.subs(sizes)) if isinstance(given, sympy.Expr) else given
            buffer = given.buffer
            memory = own if buffer.data is None else self.kept
            if buffer not in memory and buffer.data is None:
                own[buffer] = torch.full((value(buffer.elements),), 96, dtype=dtype_of(buffer))
            elif buffer not in memory:
                self.kept[buffer] = torch.tensor(buffer.data).view(dtype_of(buffer))
            layout = [[*map(value, each)] for each in (given.shape, given.strides)]
            return memory[buffer].as_strided(*layout, value(given.offset))

        for launch in function.launches:
            key = launch.kernel, repr(launch.signature), repr(launch.constants)
            if key not in self.kernels:
                source = ASTSource(launch.kernel, launch.signature, launch.constants)
                self.kernels[key] = triton.compile(source, options={"debug": False})
            given = launch.constants | {k: value(v) for k, v in launch.arguments.items()}
            self.kernels[key][tuple(map(value, launch.grid))](*map(given.get, launch.signature))
        return [value(view) for view in function.outputs]
