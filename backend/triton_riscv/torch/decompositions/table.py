"""All our decompositions, by the operator that each replaces."""

import torch

from .attention import ATTENTION
from .data_dependent import DATA_DEPENDENT
from .encoder_layers import ENCODER_LAYERS
from .matmul import MATMULS
from .norms import NORMS
from .pooling import POOLS
from .resizing import RESIZINGS
from .scatter import SCATTERS
from .sort import SORTS

aten = torch.ops.aten

DECOMPOSITIONS = {
    **ATTENTION,
    **DATA_DEPENDENT,
    **ENCODER_LAYERS,
    **MATMULS,
    **NORMS,
    **POOLS,
    **RESIZINGS,
    **SCATTERS,
    **SORTS,
    aten._efficientzerotensor.default: torch.zeros,
}
KEPT_WHOLE = (aten.gelu.default, aten.silu.default, aten.hardtanh.default)
"""Activations that Inductor would take apart before we can fuse them into a kernel's epilogue."""
