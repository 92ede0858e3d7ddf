"""The flags that the commands share, and the workspace that they describe."""

import argparse
import os
from pathlib import Path

from triton_riscv_bootstrap import project
from triton_riscv_bootstrap.building.workspace import Workspace
from triton_riscv_bootstrap.engine import binary_cache
from triton_riscv_bootstrap.errors import BootstrapError
from triton_riscv_bootstrap.model import manifest
from triton_riscv_bootstrap.model.environment_state import Choices, read_state
from triton_riscv_bootstrap.model.host import choose_host, local_architecture
from triton_riscv_bootstrap.model.manifest import KINDS, Kind, Manifest
from triton_riscv_bootstrap.report import Reporter
from triton_riscv_bootstrap.store import Store


def add_selection(parser: argparse.ArgumentParser) -> None:
    """Flags that say which toolchain is meant."""
    add = parser.add_argument
    add("--manifest", type=Path, metavar="FILE", help="use this manifest, and the lock beside it")
    for flag, name, text in (
        ("--with", "added", "add an optional component, such as qemu-plugins"),
        ("--without", "dropped", "leave a component out, such as torch"),
    ):
        add(flag, dest=name, action="extend", type=_names, default=[], metavar="NAME", help=text)
    add(
        "--source",
        action="append",
        type=_source,
        default=[],
        metavar="NAME=KIND",
        help=f"how to have a component: {', '.join(KINDS)}",
    )
    add("--reset", action="store_true", help="forget earlier --with, --without and --source")
    add("--host", metavar="ARCH", help="plan for x86_64, aarch64 or riscv64")
    add("--python", metavar="VERSION", help="the environment's Python: a version or a path")
    add("--locked", action="store_true", help="refuse files that have no digest in the lock")
    add("--offline", action="store_true", help="use no network")


def add_jobs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--jobs", "-j", type=_count, metavar="N", help="compile jobs (default: by cores and memory)"
    )


def add_building(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--dry-run", action="store_true", help="print the plan and its commands, and do nothing")
    add("--only", metavar="NAME", help="put one component and its needs in the store, and stop")
    add_jobs(parser)
    add("--launcher", metavar="PROGRAM", help="ccache (the default), distcc, sccache or none")
    add("--from", dest="bundle", type=Path, metavar="BUNDLE", help="take downloads from a bundle")
    add(
        "--binary-cache",
        action="append",
        metavar="FOLDER|URL",
        help="take compiled components from there; a folder is also filled",
    )
    add("--no-verify", action="store_true", help="skip the final check of the whole toolchain")


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _source(text: str) -> tuple[str, Kind]:
    name, _, wanted = text.partition("=")
    for kind in KINDS:
        if kind == wanted:
            return name, kind
    raise argparse.ArgumentTypeError(f"{text!r} is not NAME={'|'.join(KINDS)}")


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def environment_for(chosen: Manifest | None) -> Path:
    """A manifest without the backend is another toolchain, and must not displace the project's."""
    if named := project.named_environment():
        return named
    if chosen and "backend" not in chosen.components:
        return chosen.path.parent / ".venv"
    return project.default_environment()


def open_workspace(
    arguments: argparse.Namespace, store: Store, reporter: Reporter, *, recall_manifest: bool = True
) -> Workspace:
    path = arguments.manifest
    if path is None and recall_manifest:
        path = read_state(environment_for(None)).get("manifest")
    chosen = manifest.load(Path(os.path.abspath(path or project.MANIFEST)))
    store.check_format()
    environment = environment_for(chosen)
    host = choose_host(arguments.host, arguments.python, environment)
    remembered = read_state(environment).get("choices", {}) if host.is_local else {}
    earlier = Choices() if arguments.reset else Choices(**remembered)
    if bundle := getattr(arguments, "bundle", None):
        from triton_riscv_bootstrap.fetch.bundle_reader import Bundle

        bundle = Bundle(bundle)
        bundle.check_host(host)
        earlier = earlier if str(earlier) else bundle.contents.choices
    return Workspace(
        chosen,
        store,
        host,
        reporter,
        environment,
        _merge(earlier, arguments, chosen),
        jobs=getattr(arguments, "jobs", None),
        launcher=getattr(arguments, "launcher", None),
        offline=arguments.offline,
        locked=arguments.locked,
        bundle=bundle,
        binary_caches=binary_cache.locations(getattr(arguments, "binary_cache", None) or []),
    )


def _merge(earlier: Choices, arguments: argparse.Namespace, chosen: Manifest) -> Choices:
    sources = dict(arguments.source)
    if both := {*arguments.added, *sources} & set(arguments.dropped):
        raise BootstrapError(
            f"{both.pop()} is both asked for and left out", "Drop one of the flags."
        )
    kept = set(chosen.components) - set(arguments.dropped)
    still_out = set(earlier.dropped) & set(chosen.components) - {*arguments.added, *sources}
    return Choices(
        sorted(set(earlier.added) & kept | set(arguments.added)),
        sorted(still_out | set(arguments.dropped)),
        {name: kind for name, kind in earlier.sources.items() if name in kept} | sources,
    )


def require_local(workspace: Workspace) -> None:
    host = workspace.host
    if host.is_local:
        return
    planning = "`bootstrap --dry-run` shows that plan, and `bundle` collects its files."
    if host.arch != (local := local_architecture()):
        raise BootstrapError(f"--host is {host.arch}, and this machine is {local}", planning)
    raise BootstrapError(
        f"--python is {host.python}, and PATH has no working python{host.python}",
        f"Install it, or give --python its path. Without it, {planning}",
    )
