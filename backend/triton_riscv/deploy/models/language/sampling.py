"""How `generate` chooses tokens by default, as the `struct sampling_settings` of sampling.h."""

from typing import Any

from .tables import Tables


def c_sampling_settings(generation_config: Any, tables: Tables) -> str:
    """`generation_config` may be None."""
    return "{.temperature = 1, .top_p = 1}"
