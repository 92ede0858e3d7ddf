"""Works out which files a patch means, when its paths lack git's `a/` and `b/`.

Git drops each path's first folder unseen, so `diff -u src/a.txt.orig src/a.txt` would change a
top-level `a.txt`. Such headers are rewritten in git's form before git reads them.
"""

import os
import posixpath
import re
from collections.abc import Callable
from dataclasses import dataclass

from triton_riscv_bootstrap.errors import BootstrapError

_NOTHING = "/dev/null"
_SECTION = re.compile(
    r"^diff --git (?P<both>.*)\n"
    r"(?P<details>(?:(?:old|new|deleted|copy|rename|similarity|dissimilarity|index) .*\n)*)"
    r"(?P<names>--- .*\n\+\+\+ .*\n)?"
    r"|^--- (?P<old>[^\t\n]+)(?P<old_date>.*)\n\+\+\+ (?P<new>[^\t\n]+)(?P<new_date>.*)\n(?=@@ )",
    re.MULTILINE,
)
_DATE = re.compile(r" +\d{4}-\d\d-\d\d \d\d:.*")  # after a tab that has become spaces


@dataclass(frozen=True)
class Layout:
    """What is known of the tree. With the defaults, the headers alone decide."""

    name: str = ""
    has_file: Callable[[str], bool] = lambda path: False
    has_folder: Callable[[str], bool] = lambda path: False


def in_gits_form(name: str, text: bytes, layout: Layout) -> bytes:
    decoded = os.fsdecode(text)
    pairs = filter(None, map(_plain_names, _SECTION.finditer(decoded)))
    found = {pair: _existing(name, *pair, layout) for pair in pairs}
    # Files that the tree has tell how to read the paths of new ones.
    drops = next((path not in pair for pair, path in found.items() if path), None)

    def rewrite(section: re.Match[str]) -> str:
        if names := _unprefixed_names(section):
            old, new = _prefixed("a/", names[0]), _prefixed("b/", names[1])
            lines = (section["names"] or "").replace(f"--- {names[0]}", f"--- {old}", 1)
            lines = lines.replace(f"+++ {names[1]}", f"+++ {new}", 1)
            return f"diff --git {old} {new}\n{section['details']}{lines}"
        if not (pair := _plain_names(section)):
            return section[0]
        path = found[pair] or _guess(*pair, layout, drops)
        if path.startswith(("/", "../")):
            return section[0]  # it is refused as it stands
        old, new = (
            _NOTHING if side == _NOTHING else _quoted(prefix + path)
            for prefix, side in zip(("a/", "b/"), pair, strict=True)
        )
        return f"--- {old}{section['old_date']}\n+++ {new}{section['new_date']}\n"

    return os.fsencode(_SECTION.sub(rewrite, decoded))


def _plain_names(section: re.Match[str]) -> tuple[str, str] | None:
    """The two paths of a header that git did not write, unless they are in its form."""
    if not section["old"]:
        return None
    old, new = (_unquoted(_DATE.sub("", section[side]).rstrip()) for side in ("old", "new"))
    if old.startswith(("a/", _NOTHING)) and new.startswith(("b/", _NOTHING)):
        return None
    return posixpath.normpath(old), posixpath.normpath(new)


def _unprefixed_names(section: re.Match[str]) -> tuple[str, str] | None:
    """The two paths of a header of `git diff --no-prefix`."""
    if not (both := section["both"]):
        return None
    moved = re.findall(r"(?m)^(?:rename|copy) (?:from|to) (.*)", section["details"])
    old, new = moved if len(moved) == 2 else [both[: len(both) // 2]] * 2
    return (old, new) if both == f"{old} {new}" else None


def _existing(name: str, old: str, new: str, layout: Layout) -> str | None:
    """The one file of the tree that the header can mean, if it has one."""
    if old == _NOTHING:
        return None
    written = [path for path in _by_likelihood(old, new) if _is_inside(path)]
    found = [path for path in written if layout.has_file(path)]
    if len(found) == 2 and _is_backup(*found):
        found.pop()
    if _compares_trees(old, new, layout) and layout.has_file(inner := _inner(old, new)):
        found.append(inner)
    if len(found) > 1:
        raise BootstrapError(
            f"{name} compares {old} with {new}, which can mean {' or '.join(found)} in the tree",
            "write its header as `--- a/PATH` and `+++ b/PATH`, from the root of the source",
        )
    return found[0] if found else None


def _guess(old: str, new: str, layout: Layout, drops: bool | None) -> str:
    """For a new file, or one that is missing, which git then reports."""
    likeliest = _by_likelihood(old, new)[0]
    top = likeliest.partition("/")[0]
    if drops is None:
        drops = _compares_trees(old, new, layout) and not layout.has_folder(top)
    return _inner(old, new) if drops else likeliest


def _by_likelihood(old: str, new: str) -> list[str]:
    paths = [path for path in dict.fromkeys([new, old]) if path != _NOTHING] or [_NOTHING]
    if len(paths) == 2 and (_is_backup(old, new) or not _is_inside(new)):
        paths.reverse()
    return paths


def _is_backup(path: str, other: str) -> bool:
    """Whether `other` is `path` with an ending, such as `.orig`, on the file or on a folder."""
    parts, others = path.split("/"), other.split("/")
    return len(parts) == len(others) and all(map(str.startswith, others, parts))


def _compares_trees(old: str, new: str, layout: Layout) -> bool:
    """Whether the first folders can be two copies of the whole tree, as in `diff -ru old new`."""
    paths = [path for path in (old, new) if path != _NOTHING]
    depths, tops = {path.count("/") for path in paths}, {path.split("/")[0] for path in paths}
    if len(depths) != 1 or 0 in depths:
        return False
    return len(tops) == 2 or all(_is_wrapper(t, layout) and not layout.has_folder(t) for t in tops)


def _is_wrapper(folder: str, layout: Layout) -> bool:
    """Whether it is a usual name for a tree's own root, such as `zlib-1.3`."""
    is_ours = f"{layout.name}-".startswith(f"{folder}-")
    return is_ours or bool(re.fullmatch(r"[a-z]|.+-v?\d.*", folder))


def _inner(old: str, new: str) -> str:
    inner = [path if path == _NOTHING else path.split("/", 1)[-1] for path in (old, new)]
    return _by_likelihood(*inner)[0]


def _is_inside(path: str) -> bool:
    return not path.startswith("/") and ".." not in path.split("/")


def _prefixed(prefix: str, name: str) -> str:
    return f'"{prefix}{name[1:]}' if name.startswith('"') else prefix + name


def _unquoted(name: str) -> str:
    """`diff` quotes an unusual name as C does."""
    if not (name.startswith('"') and name.endswith('"')):
        return name
    return os.fsdecode(os.fsencode(name[1:-1]).decode("unicode_escape").encode("latin-1"))


def _quoted(path: str) -> str:
    if not re.search(r'[\s"\\]', path):
        return path
    return '"' + re.sub(r'[\x00-\x1f"\\]', lambda found: f"\\{ord(found[0]):03o}", path) + '"'
