"""Names that Triton imports on every host, but calls only for a GPU."""

from typing import Any, NoReturn


def refusing(name: str) -> type:
    """A class, since Triton names some in annotations, that stands for a function as well."""

    def refuse(*arguments: Any, **options: Any) -> NoReturn:
        raise NotImplementedError(
            f"{name} serves GPUs, and the portable front end lacks it; "
            "bootstrap with --source triton=prebuilt or --source triton=source"
        )

    return type(name, (), {"__init__": refuse})


make_tensordesc_args = refusing("make_tensordesc_args")
