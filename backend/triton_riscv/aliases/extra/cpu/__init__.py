"""`triton.language.extra.cpu`, where kernels written for triton-cpu look for libdevice."""

from . import libdevice

__all__ = ["libdevice"]
