"""What each component needs done, and why."""

from dataclasses import dataclass
from typing import Any, Literal

from triton_riscv_bootstrap import store
from triton_riscv_bootstrap.building.recipe import Recipe

Action = Literal["none", "reuse", "install", "build", "repair"]
_NAMED_REASONS = 5


@dataclass(frozen=True)
class Status:
    action: Action
    reason: str

    @property
    def needs_work(self) -> bool:
        return self.action not in ("none", "reuse")


def assess(recipe: Recipe, state: dict[str, Any]) -> Status:
    """Compares the component with the store, and with what the environment was last given."""
    before = state.get("components", {}).get(recipe.name, {}).get("inputs")
    reason = "not installed" if before is None else differences(before, recipe.key_inputs)
    record = store.read_record(recipe.result)
    if record is None:
        return Status("build" if recipe.compiles else "install", reason or "not in the store")
    if not recipe.relocatable and record["prefix"] != str(recipe.result):
        return Status("repair", "the store has moved")
    if damaged := store.damaged_files(recipe.result):
        return Status("repair", f"damaged: {listing(damaged)}")
    return Status("reuse", reason) if reason else Status("none", "up to date")


def damaged_downloads(recipe: Recipe, *, thorough: bool = False) -> list[str]:
    """An absent download is no damage: only building needs it."""
    paths = [recipe.workspace.store.download(file.sha256, file.filename) for file in recipe.files]
    return [
        path.name
        for path in paths
        if path.exists() and not store.download_is_intact(path, thorough=thorough)
    ]


def listing(items: list[str]) -> str:
    more = len(items) - _NAMED_REASONS
    return ", ".join(items[:_NAMED_REASONS]) + (f" and {more} more" if more > 0 else "")


def differences(before: dict[str, str], now: dict[str, str]) -> str:
    reasons = []
    for label in now | before:
        old, new = before.get(label), now.get(label)
        kind, _, name = label.partition(" ")
        subject = {"file": name.rpartition("/")[2], "needs": name}.get(kind, label)
        if kind == "code" and old != new:
            reasons.append(f"{name} changed")
        elif old is None or new is None:
            reasons.append(f"{subject} {'added' if old is None else 'removed'}")
        elif old != new:
            readable = label in ("version", "source", "host", "Python") or kind == "option"
            reasons.append(f"{subject} changed" + (f" from {old} to {new}" if readable else ""))
    return listing(reasons)
