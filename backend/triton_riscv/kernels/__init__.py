"""Triton kernels for the heavy operations of models. They take NumPy arrays or torch tensors.

| Operation | Modules |
|---|---|
| Matrix multiplication | `matrix_multiplication`, `float16_rows`, `integer_rows` |
| With a scale for each group of weights | `block_matmul`, `block_rows` |
| Convolution | `convolutions`, `winograd_transforms` |
| Others | `flash_attention`, `sorting`, `copying` |
| Weights | `packing`, `weight_formats` |
| What they share | `epilogue`, `operands`, `tiles` |
"""

from .convolutions.direct import Integers, convolution
from .convolutions.gradients import convolution_weight_gradient, transposed_convolution
from .convolutions.winograd import winograd_convolution
from .flash_attention import attention
from .matrix_multiplication import grouped_matmul, integer_matmul, matmul
from .packing import Packed, pack, pack_winograd
from .weight_formats import quantise

__all__ = [
    "Integers",
    "Packed",
    "attention",
    "convolution",
    "convolution_weight_gradient",
    "grouped_matmul",
    "integer_matmul",
    "matmul",
    "pack",
    "pack_winograd",
    "quantise",
    "transposed_convolution",
    "winograd_convolution",
]
