"""What Triton's Python asks of its compiled library, under the names that it uses.

Triton imports this as `triton._C.libtriton` before anything else of its own. So the modules here
import each other by relative names, and the rest of Triton and of the backend only when called.
"""

from . import gluon_ir, ir, passes
from .gpu_only import make_tensordesc_args
from .specialization import native_specialize_impl
from .variables import get_cache_invalidating_env_vars, getenv, getenv_bool

__all__ = [
    "get_cache_invalidating_env_vars",
    "getenv",
    "getenv_bool",
    "gluon_ir",
    "ir",
    "make_tensordesc_args",
    "native_specialize_impl",
    "passes",
]
