"""Linear layers whose weights are packed already."""

import torch
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

from .....kernels.packing import Packed, pack_groups
from .....kernels.weight_formats import WEIGHT_FORMATS, quantise_as
from .....model_ir.ir import Origin
from .....torch.mapped import Spill
from .....torch.operators import QUANTISED_LINEAR


class Quantised(torch.nn.Module):  # type: ignore[misc]
    """Its buffers are the arrays of one matrix in the format of that name."""

    def __init__(
        self, name: str, shape: tuple[int, ...], spill: Spill, **arrays: Tensor | None
    ) -> None:
        super().__init__()
        self.format, self.shape = name, shape
        for field, array in arrays.items():
            if array is not None:
                spill.move(array)
            self.register_buffer(field, array)


class QuantisedLinear(Quantised):
    def __init__(self, name: str, packed: Packed, depth: int, spill: Spill) -> None:
        arrays = {field: getattr(packed, field) for field in ("values", "scales", "column_scales")}
        tensors = {k: None if v is None else torch.from_numpy(v) for k, v in arrays.items()}
        super().__init__(name, (packed.columns, depth), spill, **tensors)
        self.register_parameter("bias", None)

    def forward(self, x: Tensor) -> Tensor:
        columns, depth = self.shape
        arrays = self.values, self.scales, self.column_scales
        result = QUANTISED_LINEAR(x.reshape(-1, depth), columns, *arrays)
        result = result.reshape(*x.shape[:-1], columns)
        return result if self.bias is None else result + self.bias


def in_groups(
    name: str, values: Tensor, scales: Tensor, column_scales: Tensor, bits: int, spill: Spill
) -> QuantisedLinear:
    """`values` are [depth, columns]."""
    packed = pack_groups(values.numpy(), scales.numpy(), column_scales.numpy(), bits=bits)
    return QuantisedLinear(name, packed, len(values), spill)


def in_bytes(matrix: Tensor, spill: Spill) -> QuantisedLinear:
    packed = quantise_as(matrix.numpy(), WEIGHT_FORMATS["int8"])
    return QuantisedLinear("int8", packed, len(matrix), spill)


def is_linear(module: nn.Module) -> bool:
    """A subclass with a `forward` of its own may do anything with its weight."""
    return type(module).forward in (nn.Linear.forward, Conv1D.forward)


def matrix_of(linear: nn.Module) -> Tensor:
    """[depth, columns], in float32."""
    return linear.weight if isinstance(linear, Conv1D) else linear.weight.T


def replace_module(root: nn.Module, old: nn.Module, new: nn.Module) -> None:
    for path, module in list(root.named_modules(remove_duplicate=False)):
        if module is old:
            root.set_submodule(path, new)


def replace_linear(root: nn.Module, old: nn.Module, new: QuantisedLinear) -> None:
    if old.bias is not None:
        new.bias = nn.Parameter(old.bias, requires_grad=False)
    replace_module(root, old, new)


def origins(cached: nn.Module) -> dict[int, Origin]:
    """For `triton-riscv inspect`, by each array's address."""
    return {
        array.data_ptr(): Origin(
            (f"{path.removeprefix('model.')}.weight",), module.shape, module.format, field
        )
        for path, module in reversed(list(cached.named_modules()))
        if isinstance(module, Quantised)
        for field, array in module.named_buffers(recurse=False)
    }
