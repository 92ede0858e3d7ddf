"""Python that Triton runs before each launch, and that compiled programs cannot run.

The hooks of `triton.autotune` itself, with `reset_to_zero` and `restore_value`, are not among it:
Triton runs those only while it times the configurations.
"""

from typing import Any

from ..errors import InputError


def refuse_pre_hook(tuner: Any, config: Any, output: str) -> None:
    """`output` is what is being made, such as "a library"."""
    if config.pre_hook:
        name = tuner.base_fn.__name__
        raise InputError(
            f"the configuration {config.kwargs} of {name} has a pre_hook, which {output} cannot "
            f"run. Do its work before each launch, and use the kernel without triton.autotune, "
            f"as in `untuned = {name}.fn`"
        )


def refuse_pre_run_hooks(function: Any, output: str) -> None:
    if function.pre_run_hooks:
        raise InputError(
            f"{function.__name__} has a hook from add_pre_run_hook, which {output} cannot run. "
            "Remove it, and do its work before each launch"
        )
