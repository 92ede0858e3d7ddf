"""The one object through which Triton's code generator writes a function."""

from .blocks import Blocks
from .constants import Constants
from .control import Control
from .debugging import Debugging
from .dots import Dots
from .elementwise import Elementwise
from .memory import Descriptors, Pointers


class Builder(Constants, Elementwise, Blocks, Dots, Pointers, Descriptors, Control, Debugging):
    """Triton has checked the operands' types, and passes every argument by position."""
