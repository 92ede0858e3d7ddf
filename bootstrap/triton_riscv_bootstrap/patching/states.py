"""Where a tree stands against a series, and the step that brings the two together."""

from dataclasses import dataclass, field
from enum import Enum

from triton_riscv_bootstrap.errors import BootstrapError
from triton_riscv_bootstrap.patching.scratch import (
    Applied,
    File,
    Files,
    Rejected,
    apply_text,
    difference,
    merge,
)
from triton_riscv_bootstrap.patching.series import Patch
from triton_riscv_bootstrap.patching.tree import Tree


class State(Enum):
    """The words that `status` and `apply` print for a patch."""

    APPLIED = ("applied", "SKIPPED (patch already applied)")
    PENDING = ("not applied", "APPLIED")
    CHANGED = ("changed since it was applied", "REAPPLIED (patch changed)")
    REMOVED = ("applied, but no longer in the series", "UNWOUND (no longer in the series)")
    SOURCE_ONLY = ("left out (for the source only)", "LEFT OUT (for the source only)")
    OPT_IN = ("left out (opt-in)", "LEFT OUT (opt-in)")
    CONFLICT = ("conflict", "CONFLICT")


@dataclass
class Report:
    states: dict[str, State] = field(default_factory=dict)
    edited: list[str] = field(default_factory=list)  # files with changes that no patch holds
    problem: BootstrapError | None = None
    writes: dict[str, File | None] = field(default_factory=dict)

    def lines(self, *, acted: bool) -> list[str]:
        lines = [f"{name}: {state.value[acted]}" for name, state in self.states.items()]
        return lines + [f"{name}: edited, and in no patch yet" for name in self.edited]


@dataclass
class Replay:
    """A series played on the unpatched text: `steps[i]` is what patch i meets."""

    steps: list[Files]
    contained: set[str]  # patches that the unpatched text has already
    failure: tuple[Patch, Rejected] | None = None

    @property
    def result(self) -> Files:
        return self.steps[-1]


def _try(patch: Patch, files: Files, *, reverse: bool = False) -> Applied | Rejected:
    return apply_text(patch.text, {path: files[path] for path in patch.paths}, reverse=reverse)


def _contained(original: Files, patches: list[Patch]) -> set[str]:
    """Peel patches off from the last, as an earlier one may show only under a later one."""
    found = set()
    for patch in reversed(patches):
        peeled = _try(patch, original, reverse=True)
        if isinstance(peeled, Rejected):
            continue
        # Elsewhere in the file, the same lines may only look like this patch's result.
        again = Rejected([]) if peeled.exact else _try(patch, original)
        if isinstance(again, Rejected) or not again.exact:
            found.add(patch.name)
            original = {**original, **peeled.files}
    return found


def replay(original: Files, patches: list[Patch]) -> Replay:
    played = _replay(original, patches, _contained(original, patches))
    # A patch that restores lines removed by an earlier one looks contained, and is not.
    plain = _replay(original, patches, set()) if played.contained else played
    undoes = any(
        patch.name in played.contained
        and any(before[path] != original[path] for path in patch.paths)
        and isinstance(_try(patch, before, reverse=True), Rejected)
        for patch, before in zip(patches, played.steps, strict=False)
    )
    return plain if not plain.failure and (undoes or played.failure) else played


def _replay(original: Files, patches: list[Patch], contained: set[str]) -> Replay:
    played = Replay([original], contained)
    for patch in patches:
        outcome = Applied({}, True) if patch.name in contained else _try(patch, played.result)
        if isinstance(outcome, Applied) and outcome.files:
            after = {**played.result, **outcome.files}
            outcome = Rejected(["it changes nothing"]) if after == played.result else outcome
        if isinstance(outcome, Rejected):
            played.failure = patch, outcome
            break
        played.steps.append({**played.result, **outcome.files})
    return played


def wanted(tree: Tree, series: list[Patch]) -> list[Patch]:
    return [patch for patch in tree.place(series) if patch.enabled and tree.holds(patch)]


def status(tree: Tree, series: list[Patch]) -> Report:
    """What `apply` would do. Nothing is written."""
    series = tree.place(series)
    patches, recorded = wanted(tree, series), tree.recorded()
    names = sorted({path for patch in patches + recorded for path in patch.paths})
    original, current = tree.original(names), tree.read(names)
    new = replay(original, patches)
    old = new if recorded == patches else replay(original, recorded)
    report = Report(edited=[name for name in tree.changed() if name not in original])

    collisions = []
    for name in names:
        now, before, after = current[name], old.result[name], new.result[name]
        if any(now == step[name] for step in old.steps + new.steps):
            report.writes[name] = after
            continue
        report.edited.append(name)
        merged = now if before == after else merge(before, now, after)
        if merged is None and before != after:
            collisions.append(name)
        else:
            report.writes[name] = merged
    report.writes = {name: file for name, file in report.writes.items() if file != current[name]}
    report.edited.sort()

    texts = {patch.name: patch.text for patch in recorded}
    for patch in series:
        if patch not in patches:
            state = State.OPT_IN if tree.holds(patch) else State.SOURCE_ONLY
        elif texts.get(patch.name, patch.text) != patch.text:
            state = State.CHANGED
        else:
            index = patches.index(patch)
            is_there = patch.name in new.contained or all(
                _has(name, current[name], old, new, index, patch.name in texts)
                or (name in report.edited and name not in [*report.writes, *collisions])
                for name in patch.paths
            )
            state = State.APPLIED if is_there else State.PENDING
        report.states[patch.name] = state
    gone = set(texts) - {patch.name for patch in patches}
    report.states |= {name: State.REMOVED for name in texts if name in gone}

    if new.failure:
        patch, rejected = new.failure
        report.states[patch.name] = State.CONFLICT
        report.problem = BootstrapError(
            f"{patch.name} does not apply to {tree.root}: {'; '.join(rejected.reasons)}",
            "nothing was changed; mend the patch or take it out of the series",
        )
    elif collisions:
        report.problem = _collision(tree, collisions[0], current, patches, report)
    return report


def _has(name: str, now: File | None, old: Replay, new: Replay, index: int, known: bool) -> bool:
    """Whether this file already holds the change of the series' patch `index`."""
    if any(now == step[name] for step in new.steps[index + 1 :]):
        return True
    return known and now != old.steps[0][name] and now == old.result[name]


def _collision(
    tree: Tree, name: str, current: Files, patches: list[Patch], report: Report
) -> BootstrapError:
    cause = f"{tree.path(name)} has edits on lines that the series must change"
    for patch in patches:
        if name in patch.paths and report.states[patch.name] is not State.APPLIED:
            outcome = _try(patch, current)
            if isinstance(outcome, Rejected):
                report.states[patch.name] = State.CONFLICT
                cause += f" ({patch.name}: {'; '.join(outcome.reasons)})"
                break
    return BootstrapError(
        cause,
        "nothing was changed; undo those edits, or put the series back as it was and save them "
        "with `triton-riscv patch export`",
    )


def apply_locked(tree: Tree, series: list[Patch]) -> Report:
    report = status(tree, series)
    if report.problem:
        raise report.problem
    # Merged files are the only ones whose old text nothing else holds.
    if merged := [name for name in report.edited if name in report.writes]:
        tree.keep("before-last-merge.diff", difference(tree.original(merged), tree.read(merged)))
    tree.write(report.writes)
    tree.record(wanted(tree, series))
    return report


def apply(tree: Tree, series: list[Patch]) -> Report:
    """Make the tree its unpatched text plus the series, plus whatever edits it had."""
    with tree.locked():
        return apply_locked(tree, series)
