"""Takes a `portable` component from a bundle, which carries it ready to use."""

from triton_riscv_bootstrap.building.cross import CrossBuilt
from triton_riscv_bootstrap.building.recipe import Recipe
from triton_riscv_bootstrap.building.steps import Steps
from triton_riscv_bootstrap.engine import status
from triton_riscv_bootstrap.errors import BootstrapError


def is_in_bundle(recipe: Recipe) -> bool:
    bundle = recipe.workspace.bundle
    return bundle is not None and bundle.holds_result(recipe.name, recipe.key)


def unpack(recipe: Recipe, steps: Steps) -> None:
    assert recipe.workspace.bundle
    steps.unpack(recipe.workspace.bundle.copy_result(recipe.name, steps.scratch), recipe.prefix)


def check_obtainable(recipe: Recipe) -> None:
    """Refuses, before any download, what this machine can neither take nor make."""
    workspace, bundle = recipe.workspace, recipe.workspace.bundle
    needs_a_pc = isinstance(recipe, CrossBuilt) and not recipe.pc
    other = bundle.contents.results.get(recipe.name) if bundle else None
    if is_in_bundle(recipe) or not (needs_a_pc or (other and workspace.offline)):
        return
    if bundle and other:
        changes = status.differences(other.inputs, recipe.key_inputs)
        cause = f"{bundle.path} has {recipe.name} as it was in another checkout: {changes}"
    else:
        cause = f"{recipe.name} (portable) is built on a PC, and no bundle here has it"
    command = f"triton-riscv bundle --host {workspace.host.arch} --python {workspace.host.python}"
    raise BootstrapError(
        cause,
        f"Run `{command}` on a PC with the same sources, and give its file to --from. "
        "To build here instead, give --reset and no --from.",
    )
