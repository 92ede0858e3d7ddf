"""Fetches or makes all that a host needs, and writes it as a bundle."""

import io
import shutil
import tarfile
import tomllib
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace
from pathlib import Path

from triton_riscv_bootstrap import files, project
from triton_riscv_bootstrap.building import trees
from triton_riscv_bootstrap.building.cross import CrossBuilt
from triton_riscv_bootstrap.building.recipe import Recipe
from triton_riscv_bootstrap.building.workspace import Workspace
from triton_riscv_bootstrap.engine import binary_cache, execute, status
from triton_riscv_bootstrap.engine import plan as planning
from triton_riscv_bootstrap.errors import BootstrapError
from triton_riscv_bootstrap.fetch import bundle_reader, git_objects
from triton_riscv_bootstrap.fetch.resolve import Resolver
from triton_riscv_bootstrap.model import wheels
from triton_riscv_bootstrap.model.environment_state import Choices
from triton_riscv_bootstrap.model.host import choose_host
from triton_riscv_bootstrap.model.lockfile import LockedFile
from triton_riscv_bootstrap.model.manifest import Pin
from triton_riscv_bootstrap.store import RECORDS, download_is_intact

# With these, a checkout runs its sessions or is installed by pip on a machine with no network.
_WAYS_IN = ["nox", "hatchling"]


def check_output(output: Path) -> None:
    """Only an earlier bundle, with nothing of the user's in it, is ever replaced."""
    if not output.exists() or (output.is_dir() and not any(output.iterdir())):
        return
    try:
        contents = bundle_reader.Bundle(output).contents
    except BootstrapError:
        raise BootstrapError(
            f"{output} exists, and is not a bundle", "Name a new file or folder with --output."
        ) from None
    if output.is_dir():
        commits = [c for top, inner in contents.commits.items() for c in (top, *inner.values())]
        ours = {
            bundle_reader.CONTENTS,
            *contents.members.values(),
            *map(bundle_reader.pack_member, commits),
        }
        if other := [name for name, _ in files.walk(output) if name not in ours]:
            raise BootstrapError(
                f"{output} holds {other[0]}, which is not part of the bundle there",
                "Move it away, or name a new file or folder with --output.",
            )


def write(workspace: Workspace, plan: list[Recipe], output: Path) -> int:
    """Returns the bundle's size in bytes."""
    portable = [recipe for recipe in plan if recipe.kind == "portable"]
    _make_portable(workspace, portable)
    downloads = [(file, r.pin) for r in plan if r not in portable for file in r.files]
    fetched = _fetch_all(workspace, downloads)
    installers = _installers(workspace, plan, fetched)
    fetched |= _fetch_all(workspace, [(file, Pin()) for file in installers])
    for_pip = {*installers, *(f for r in plan if r.pin.project_requirements for f in r.files)}
    members = {file.sha256: f"files/{file.sha256}/{file.filename}" for file in fetched}
    members |= {file.sha256: f"wheels/{file.filename}" for file in for_pip}
    sources = {members[file.sha256]: path for file, path in fetched.items()}

    output.parent.mkdir(parents=True, exist_ok=True)
    draft = output.with_name(f".{output.name}.partial")
    with workspace.store.lock(f"bundle-{files.digest_of(str(output))[:12]}", workspace.reporter):
        files.remove(draft)
        draft.mkdir()
        try:
            commits = {
                recipe.pin.git.commit: _pack_commits(recipe, draft, sources)
                for recipe in plan
                if recipe.pin.git and trees.fetched_tree(recipe)
            }
            results = {recipe.name: _pack_result(recipe, draft) for recipe in portable}
            for name, result in results.items():
                members[result.sha256] = f"results/{name}.tar.gz"
                sources[members[result.sha256]] = draft / f"{name}.tar.gz"
            names = {f"{recipe.name}/{recipe.kind}/{workspace.host.arch}" for recipe in plan}
            contents = bundle_reader.Contents(
                format=bundle_reader.FORMAT if results else 1,
                arch=workspace.host.arch,
                python=workspace.host.python if any(r.uses_python for r in plan) else None,
                choices=workspace.choices,
                pins={name: pin for name, pin in workspace.lock.entries.items() if name in names},
                members=dict(sorted(members.items())),
                installers=installers,
                commits=commits,
                results=results,
            )
            text = contents.model_dump_json(indent=1).encode()
            size = sum(path.stat().st_size for path in sources.values())
            with workspace.reporter.progress(f"writing {output.name}"):
                is_tar = output.suffix == ".tar" and not output.is_dir()
                (_write_tar if is_tar else _write_folder)(text, sources, draft, output)
        finally:
            files.remove(draft)
    return size


def _make_portable(workspace: Workspace, portable: list[Recipe]) -> None:
    """Into this machine's store, after its own components that cross-build them."""
    host = choose_host(None, None, workspace.environment)
    pc = replace(workspace, host=host, choices=Choices())
    crossed = [recipe for recipe in portable if isinstance(recipe, CrossBuilt)]
    builders: dict[str, Recipe] = {}
    if not workspace.host.is_local and any(status.assess(r, {}).needs_work for r in crossed):
        for name in [name for recipe in crossed for name in recipe.list_option("built-with")]:
            recipes = planning.make(pc, only=name, record_missing=True)
            execute.run(pc, recipes, {})
            builders[name] = recipes[-1]
    for recipe in crossed:
        recipe.pc = builders
    execute.run(workspace, portable, {})


def _pack_result(recipe: Recipe, draft: Path) -> bundle_reader.Result:
    archive = draft / f"{recipe.name}.tar.gz"
    names = list(files.read_json(recipe.result / RECORDS / "files.json"))
    with recipe.workspace.reporter.progress(f"{recipe.name}: packing"):
        binary_cache.pack(recipe.result, names, archive)
    digest = files.file_digest(archive)
    return bundle_reader.Result(key=recipe.key, inputs=recipe.key_inputs, sha256=digest)


def _fetch_all(
    workspace: Workspace, wanted: list[tuple[LockedFile, Pin]]
) -> dict[LockedFile, Path]:
    def fetch(file: LockedFile, pin: Pin) -> Path:
        workspace.reporter.check_cancelled()
        # Read in full: damage would otherwise show only where it cannot be mended.
        download_is_intact(workspace.store.download(file.sha256, file.filename), thorough=True)
        return downloader.fetch(file, pin)

    downloader = workspace.downloader
    pool = ThreadPoolExecutor(execute.PARALLEL_DOWNLOADS)
    futures = {pool.submit(fetch, file, pin): file for file, pin in wanted}
    return {futures[future]: future.result() for future in as_completed(futures)}


def _installers(
    workspace: Workspace, plan: list[Recipe], fetched: dict[LockedFile, Path]
) -> list[LockedFile]:
    """What pip itself would fetch on that host."""
    sdists = [path for file, path in fetched.items() if wheels.is_sdist(file)]
    wanted = {requirement for path in sdists for requirement in _build_requirements(path)}
    if any(recipe.pin.project_requirements for recipe in plan) and project.IS_CHECKOUT:
        if workspace.offline or workspace.locked:
            workspace.reporter.notice(f"{' and '.join(_WAYS_IN)} are left out: they are not locked")
        else:
            wanted.update(_WAYS_IN)
    if not wanted:
        return []
    if workspace.offline:
        raise BootstrapError(
            f"building {sdists[0].name} needs {', '.join(sorted(wanted))}, and --offline is given",
            "Make this bundle with a network.",
        )
    resolver, host = Resolver(workspace.downloader), workspace.host
    entry = resolver.entry({"requirements": sorted(wanted)}, Pin(), host.arch)
    for requirement in wheels.select(entry, host)[1]:
        resolver.add_wheel(entry, requirement, Pin(), host)
    return wheels.select(entry, host)[0]


def _build_requirements(sdist: Path) -> list[str]:
    settings = {}
    if tarfile.is_tarfile(sdist):
        with tarfile.open(sdist) as tar:
            named = (m for m in tar if m.isreg() and m.name.partition("/")[2] == "pyproject.toml")
            if (member := next(named, None)) and (file := tar.extractfile(member)):
                settings = tomllib.load(file).get("build-system", {})
    return list(settings.get("requires", ["setuptools", "wheel"]))


def _pack_commits(recipe: Recipe, draft: Path, sources: dict[str, Path]) -> dict[str, str]:
    """Packs the pinned commit and its submodules' commits, and returns the latter by path."""
    assert recipe.pin.git
    with execute.working_on(recipe) as steps:
        tree = trees.fetch(steps)
        inner = git_objects.fetched_submodules(tree, recipe.pin.git.commit)
        for path, commit in {".": recipe.pin.git.commit, **inner}.items():
            pack = sources[bundle_reader.pack_member(commit)] = draft / f"{commit}.pack"
            git_objects.export_pack(tree / path, commit, pack)
    return inner


def _write_tar(contents: bytes, sources: dict[str, Path], draft: Path, output: Path) -> None:
    """Not compressed: its members are, and so each can be read without the others."""
    with tarfile.open(draft / "whole", "w") as tar:
        member = tarfile.TarInfo(bundle_reader.CONTENTS)
        member.size = len(contents)
        tar.addfile(member, io.BytesIO(contents))
        for name, path in sorted(sources.items()):
            member = tarfile.TarInfo(name)
            member.size = path.stat().st_size
            with path.open("rb") as file:
                tar.addfile(member, file)
    (draft / "whole").replace(output)


def _write_folder(contents: bytes, sources: dict[str, Path], draft: Path, output: Path) -> None:
    whole = draft / "whole"
    whole.mkdir()
    (whole / bundle_reader.CONTENTS).write_bytes(contents)
    for name, path in sources.items():
        (whole / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, whole / name)
    if output.exists():
        output.rename(draft / "earlier")
    whole.rename(output)
