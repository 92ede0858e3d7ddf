"""What `triton.language.extra.libdevice` means on this backend.

The compiler implements CUDA's symbols, so this is CUDA's module and the one function it lacks.
"""

from triton.language.extra.cuda.libdevice import *  # noqa: F403
from triton.language.extra.cuda.libdevice import tanh

fast_tanhf = tanh
