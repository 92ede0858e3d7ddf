"""Carries a plan out: all downloads at once, and each component as soon as it can start."""

import contextlib
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from triton_riscv_bootstrap import files, process, store
from triton_riscv_bootstrap.building import patches
from triton_riscv_bootstrap.building.recipe import Recipe
from triton_riscv_bootstrap.building.steps import Steps
from triton_riscv_bootstrap.building.workspace import Workspace
from triton_riscv_bootstrap.engine import carried, status
from triton_riscv_bootstrap.engine.binary_cache import BinaryCache, Hit
from triton_riscv_bootstrap.engine.status import Status
from triton_riscv_bootstrap.errors import BootstrapError, from_os_error
from triton_riscv_bootstrap.model.lockfile import LockedFile, archive_filename
from triton_riscv_bootstrap.model.manifest import for_host

PARALLEL_DOWNLOADS = 6
_DONE = {
    "none": "up to date",
    "reuse": "reused",
    "install": "installed",
    "build": "built",
    "repair": "repaired",
    "restore": "from cache",
    "unpack": "from bundle",
}


@dataclass(frozen=True)
class Outcome:
    action: str
    seconds: float = 0


def check_prerequisites(recipes: list[Recipe]) -> None:
    missing = [(recipe, item) for recipe in recipes for item in recipe.missing_prerequisites()]
    if missing:
        lines = "".join(f"\n  {item.what} (for {recipe.name})" for recipe, item in missing)
        packages = " ".join(sorted({item.package for _, item in missing} - {""}))
        how = f" On Debian: apt install {packages}" if packages else ""
        raise BootstrapError(
            f"nothing was built, as the system lacks:{lines}",
            f"Install them and run the command again.{how}",
        )


def evidence_notice(recipe: Recipe) -> str | None:
    arch = recipe.workspace.host.arch
    evidence = for_host(recipe.pin.evidence, arch, "run")
    if evidence == "run":
        return None
    notice = f"{recipe.name} ({recipe.kind}, {arch}) is a path that this project has {evidence}"
    return "; ".join(filter(None, [notice, recipe.caveat, "see docs/evidence.md"]))


@contextlib.contextmanager
def working_on(recipe: Recipe) -> Iterator[Steps]:
    """Gives a recipe its lock and its scratch folder, and puts its name and log on any failure."""
    steps = Steps(recipe)
    reporter = steps.reporter
    with _blaming(recipe), steps.store.lock(recipe.name, reporter):
        files.remove(steps.scratch)
        steps.scratch.mkdir(parents=True)
        try:
            yield steps
        finally:
            with contextlib.suppress(OSError):
                files.remove(steps.scratch)


@contextlib.contextmanager
def _blaming(recipe: Recipe) -> Iterator[None]:
    reporter = recipe.workspace.reporter
    try:
        yield
    except (BootstrapError, OSError) as caught:
        reporter.check_cancelled()  # then this is only an effect of being stopped
        error = from_os_error(caught) if isinstance(caught, OSError) else caught
        details = traceback.format_exc() if isinstance(caught, OSError) else error.cause
        reporter.log(details, recipe.name)
        cause = f"{recipe.name}: {error.cause}"
        raise BootstrapError(cause, error.hint, reporter.log_path(recipe.name)) from caught


def run(workspace: Workspace, plan: list[Recipe], state: dict[str, Any]) -> dict[str, Outcome]:
    reporter = workspace.reporter
    statuses = {recipe: status.assess(recipe, state) for recipe in plan}
    pending = [recipe for recipe in plan if statuses[recipe].needs_work]
    check_prerequisites(pending)
    outcomes = {recipe.name: Outcome(_DONE[statuses[recipe].action]) for recipe in plan}
    for recipe, found in statuses.items():
        if state and found.action != "none":
            reporter.say(f"{recipe.name}: {found.reason}")
        if found.action != "none":
            earlier = state.get("components", {}).get(recipe.name, {}).get("result", recipe.result)
            for result in {recipe.result, Path(earlier)}:
                patches.rescue_edits(recipe, result)
        if found.needs_work and (notice := evidence_notice(recipe)):
            reporter.notice(notice)
        if not found.needs_work and (damaged := status.damaged_downloads(recipe)):
            reporter.say(f"{recipe.name}: damaged download: {status.listing(damaged)}")
            outcomes[recipe.name] = Outcome(_DONE["repair"])
            for file in recipe.files:
                if file.filename in damaged:
                    _fetch(recipe, recipe.files.index(file))
    cache = BinaryCache(workspace)
    if pending:
        outcomes |= _Scheduler(workspace, statuses, cache).run(pending)
    for recipe in plan:
        if recipe not in pending:
            cache.offer(recipe)
    return outcomes


def _fetch(recipe: Recipe, index: int) -> Path:
    with _blaming(recipe):
        recipe.workspace.reporter.check_cancelled()
        return recipe.workspace.downloader.fetch(recipe.files[index], recipe.pin)


class _Scheduler:
    def __init__(
        self, workspace: Workspace, statuses: dict[Recipe, Status], cache: BinaryCache
    ) -> None:
        self.cache = cache
        self.hits: dict[Recipe, list[Hit]] = {}
        self.workspace = workspace
        self.reporter = workspace.reporter
        self.statuses = statuses
        self.cores = threading.Lock()

    def run(self, pending: list[Recipe]) -> dict[str, Outcome]:
        downloads = ThreadPoolExecutor(PARALLEL_DOWNLOADS)
        workers = ThreadPoolExecutor(len(pending))
        futures: list[Future[Any]] = []
        made: dict[str, Future[Outcome]] = {}
        for recipe in pending:
            self.hits[recipe] = [] if carried.is_in_bundle(recipe) else self.cache.find(recipe)
            if not self.hits[recipe]:
                carried.check_obtainable(recipe)
        for recipe in pending:
            wanted = 0 if self.hits[recipe] or carried.is_in_bundle(recipe) else len(recipe.files)
            fetched = [downloads.submit(_fetch, recipe, i) for i in range(wanted)]
            needed = [made[name] for name in recipe.needs if name in made]
            made[recipe.name] = workers.submit(self._make_when_ready, recipe, fetched, needed)
            futures += [*fetched, made[recipe.name]]
        finished = wait(futures, return_when=FIRST_EXCEPTION).done
        if failure := next(filter(None, (future.exception() for future in finished)), None):
            self.reporter.cancelled.set()
            process.stop_all()
            wait(made.values())  # so that they remove what they have staged
            raise failure
        return {name: future.result() for name, future in made.items()}

    def _wait_until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            self.reporter.sleep(0.05)

    def _make_when_ready(
        self, recipe: Recipe, fetched: list[Future[Path]], needed: list[Future[Outcome]]
    ) -> Outcome:
        start = time.monotonic()
        self._wait_until(lambda: all(f.done() and not f.exception() for f in fetched))
        seconds = time.monotonic() - start
        self._wait_until(lambda: all(f.done() and not f.exception() for f in needed))
        with self.cores if recipe.compiles else contextlib.nullcontext():
            start = time.monotonic()
            with working_on(recipe) as steps:
                if not status.assess(recipe, {}).needs_work:  # another run has just made it
                    return Outcome(_DONE["reuse"])
                is_restored = _make(recipe, steps, self.cache, self.hits[recipe])
        action = "restore" if is_restored else self.statuses[recipe].action
        done = _DONE["unpack" if carried.is_in_bundle(recipe) else action]
        outcome = Outcome(done, seconds + time.monotonic() - start)
        self.reporter.say(f"{recipe.name}: {outcome.action} in {outcome.seconds:.1f} s")
        self.cache.offer(recipe)
        return outcome


def _make(recipe: Recipe, steps: Steps, cache: BinaryCache, hits: list[Hit]) -> bool:
    """Tells whether the result came from a binary cache."""
    # What a killed run left for this component, under any key, is of no use to anyone.
    for leftover in steps.store.results.glob(f"{recipe.name}-{'?' * 16}.*"):
        files.remove(leftover)
    recipe.is_staged = True
    try:
        recipe.prefix.mkdir(parents=True)
        is_restored = any(cache.restore(recipe, hit, steps) for hit in hits)
        if not is_restored:
            if carried.is_in_bundle(recipe):
                carried.unpack(recipe, steps)
            else:
                carried.check_obtainable(recipe)
                for file in recipe.files if hits else []:  # these were put off
                    recipe.workspace.downloader.fetch(file, recipe.pin)
                recipe.build(steps)
            if recipe.workspace.host.is_local:  # else it is for a bundle, whose taker verifies it
                recipe.verify(steps)
        record = {"name": recipe.name, "key": recipe.key, "inputs": recipe.key_inputs}
        store.publish(recipe.result, record | {"prefix": str(recipe.result)})
    except Exception:
        with contextlib.suppress(OSError):
            files.remove(recipe.prefix)
        raise
    finally:
        recipe.is_staged = False
    return is_restored


def print_plan(workspace: Workspace, plan: list[Recipe], state: dict[str, Any]) -> None:
    reporter, host = workspace.reporter, workspace.host
    cache = BinaryCache(workspace)
    reporter.say(f"Plan for {host}; nothing is done")
    for recipe in plan:
        found = status.assess(recipe, state) if host.is_local else Status("build", "not installed")
        reporter.say(f"\n{recipe.name} {recipe.version} ({recipe.kind}): {found.reason}", "bold")
        if found.needs_work and recipe.pin.recipe:
            reporter.say(f"  by recipes/{recipe.pin.recipe}")
        if not found.needs_work:
            continue
        if carried.is_in_bundle(recipe):
            reporter.say("  unpack it from the bundle")
            continue
        if host.is_local and (hits := cache.find(recipe)):
            reporter.say(f"  restore it from the binary cache {hits[0].location}")
            continue
        if notice := evidence_notice(recipe):
            reporter.say(f"  notice: {notice}")
        for item in recipe.prerequisites():
            is_missing = host.is_local and not item.is_present
            reporter.say(f"  requires {item.what}{' (missing)' if is_missing else ''}")
        for file in recipe.files:
            reporter.say(f"  fetch {file.filename} ({file.registry}, sha256 {file.sha256})")
        if recipe.files and recipe.pin.index:
            reporter.say(f"  failing the host's indexes, from {' or '.join(recipe.pin.index)}")
        archive = recipe.pin.archive
        for what in recipe.unlocked:
            is_archive = archive and what == archive_filename(archive)
            places = archive.url if archive and is_archive else recipe.pin.index
            where = f" from {' or '.join(places)}" if places else ""
            reporter.say(f"  fetch {what}{where}, and record the digest")
            if is_archive:  # so that its unpacking is printed too
                recipe.files.append(LockedFile("archive", what, "", what, None, "0" * 64))
        recipe.is_staged = True
        steps = Steps(recipe, dry_run=True)
        recipe.build(steps)
        recipe.verify(steps)
        recipe.is_staged = False
