"""Triton kernels for the heavy operations of models. They take NumPy arrays or torch tensors."""

from .attending import attention
from .convolutions import convolution
from .gradients import convolution_weight_gradient, transposed_convolution
from .packing import Packed, pack, pack_winograd, quantise
from .products import grouped_matmul, matmul
from .winograd import winograd_convolution

__all__ = [
    "Packed",
    "attention",
    "convolution",
    "convolution_weight_gradient",
    "grouped_matmul",
    "matmul",
    "pack",
    "pack_winograd",
    "quantise",
    "transposed_convolution",
    "winograd_convolution",
]
