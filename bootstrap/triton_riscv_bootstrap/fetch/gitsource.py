"""Shallow fetches of one commit, with its submodules."""

import posixpath
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from triton_riscv_bootstrap.errors import OFFLINE_HINT, BootstrapError, redact

if TYPE_CHECKING:
    import git

# In `submodules`: every submodule, and theirs in turn.
ALL = "*"
# A server that sends next to nothing for this long has stalled.
_STALL_SECONDS = "60"
# Git writes this only once every object has come.
FETCHED = "refs/pinned"
_ENVIRONMENT = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_HTTP_LOW_SPEED_LIMIT": "1",
    "GIT_HTTP_LOW_SPEED_TIME": _STALL_SECONDS,
    "GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh",
}


@dataclass(frozen=True)
class Refs:
    """The commits that a repository's names stand for."""

    head: str
    branches: dict[str, str]
    tags: dict[str, str]


def remote_refs(url: str, *, offline: bool) -> Refs:
    import git

    failure = f"cannot list the tags of {redact(url)}"
    if offline:
        raise BootstrapError(f"{failure}, as --offline is given", "Leave --offline out")
    try:
        listing = git.Git().ls_remote(
            "--", url, "HEAD", "refs/heads/*", "refs/tags/*", env=_ENVIRONMENT
        )
    except git.GitCommandError as error:
        hint = "Check the address, or name a mirror with git's `url.MIRROR.insteadOf`"
        raise BootstrapError(f"{failure}: {_reason(error, url)}", hint) from None
    # An annotated tag is followed by a line with the suffix, which has its commit.
    pairs = (line.split("\t") for line in str(listing).splitlines())
    refs = {name.removesuffix("^{}"): commit for commit, name in pairs}

    def under(prefix: str) -> dict[str, str]:
        return {
            n.removeprefix(prefix): commit for n, commit in refs.items() if n.startswith(prefix)
        }

    return Refs(refs.get("HEAD", ""), under("refs/heads/"), under("refs/tags/"))


def _reason(error: "git.GitCommandError", url: str) -> str:
    reason = str(error.stderr).strip().removeprefix("stderr: ").strip("'")
    return reason.replace(url, redact(url))


def checkout(
    url: str,
    commit: str,
    folder: Path,
    submodules: Sequence[str] = (),
    *,
    offline: bool = False,
    report: Callable[[str], None] = lambda message: None,
) -> None:
    """Make `folder` hold `commit`, which is all that is fetched.

    Running it again finishes an interrupted fetch and otherwise uses no network. A finished
    checkout is left as it is, with whatever was edited or committed there.
    """
    # Importing gitpython runs git, which only the users of source builds should need.
    import git

    folder.mkdir(parents=True, exist_ok=True)
    repository = git.Repo(folder) if (folder / ".git" / "HEAD").exists() else git.Repo.init(folder)
    with repository:
        repository.git.update_environment(**_ENVIRONMENT)
        try:
            if not repository.head.is_valid():
                _fetch_commit(repository, url, commit, offline, report)
            links = _submodules(repository, url, commit)
        except git.GitCommandError as error:
            raise BootstrapError(
                f"cannot fetch commit {commit} from {redact(url)}: {_reason(error, url)}",
                "check the address and the commit; git's `url.MIRROR.insteadOf` names a mirror",
            ) from None
    if unknown := set(submodules) - {ALL, *links}:
        raise BootstrapError(
            f"commit {commit} of {redact(url)} has no submodule {', '.join(sorted(unknown))}",
            f"its submodules are: {', '.join(links) or 'none'}",
        )
    for path, (address, pinned) in links.items():
        if ALL in submodules or path in submodules:
            checkout(
                address, pinned, folder / path, _inner(submodules), offline=offline, report=report
            )


def _inner(submodules: Sequence[str]) -> Sequence[str]:
    return [ALL] if ALL in submodules else []


def _fetch_commit(
    repository: "git.Repo", url: str, commit: str, offline: bool, report: Callable[[str], None]
) -> None:
    # Without a HEAD the folder is unfinished and ours, so its lock files are a killed git's.
    for stale in Path(repository.git_dir).rglob("*.lock"):
        stale.unlink()
    if repository.git.rev_parse("--verify", "--quiet", FETCHED, with_exceptions=False) != commit:
        if offline:
            raise BootstrapError(
                f"commit {commit} of {redact(url)} is not in the store",
                OFFLINE_HINT,
            )
        report(f"fetching {redact(url)} at {commit[:12]}")
        repository.git.fetch("--depth=1", "--no-tags", "--", url, f"+{commit}:{FETCHED}")
    repository.git(c="core.autocrlf=false").checkout("--force", "--detach", commit)


def _submodules(repository: "git.Repo", url: str, commit: str) -> dict[str, tuple[str, str]]:
    """Path to address and commit, as `commit` itself records them."""
    if not repository.git.ls_tree(commit, "--", ".gitmodules"):
        return {}
    listing = repository.git.config("--blob", f"{commit}:.gitmodules", "--null", "--list")
    settings = dict(entry.partition("\n")[::2] for entry in listing.split("\0"))
    links = {}
    for key, path in settings.items():
        if not key.endswith(".path"):
            continue
        entry = repository.git.ls_tree(commit, "--", path).split()
        if entry and entry[1] == "commit":
            address = settings.get(key.removesuffix("path") + "url", "")
            links[path] = (_resolve(url, address), entry[2])
    return links


def _resolve(parent: str, address: str) -> str:
    if not address.startswith(("./", "../")):
        return address
    parts = urlsplit(parent)
    path = posixpath.normpath(posixpath.join(parts.path, address))
    return parent.removesuffix(parts.path) + path
