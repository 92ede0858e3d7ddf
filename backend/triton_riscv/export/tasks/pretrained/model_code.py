"""Running and tracing a model's own code, from transformers."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from transformers import masking_utils
from triton.errors import TritonError

from ....errors import CompileError, InputError, TritonRiscvError


@contextmanager
def naming_failures(family: str) -> Iterator[None]:
    """A model's code may raise anything, when it meets our attention or is traced."""
    try:
        yield
    except CompileError as error:
        raise CompileError(f"cannot export {family}: {error}") from error
    except (TritonRiscvError, TritonError, OSError):
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if Path(frame.filename).name.startswith("modeling_")]
        frame = (own or frames)[-1]
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"cannot export {family}: its code does not run in an export, or cannot be "
            f"traced. {Path(frame.filename).name}:{frame.lineno} raises {type(error).__name__}: "
            f"{cause}"
        ) from error


@contextmanager
def without_full_masks() -> Iterator[None]:
    """While it is traced, transformers makes a mask even where every token sees every other."""

    def make_mask(**options: Any) -> Any:
        is_full = (
            options.get("mask_function") is masking_utils.bidirectional_mask_function
            and options.get("attention_mask") is None
            and options.get("allow_is_bidirectional_skip")
        )
        return None if is_full else masking_utils.sdpa_mask(**options)

    masking_utils.ALL_MASK_ATTENTION_FUNCTIONS["sdpa"] = make_mask
    try:
        yield
    finally:
        del masking_utils.ALL_MASK_ATTENTION_FUNCTIONS["sdpa"]
