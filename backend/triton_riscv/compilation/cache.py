"""Triton's file cache with digests, so that a damaged file counts as missing and is made again."""

import hashlib
import json
from pathlib import Path
from typing import Any

from triton.runtime.cache import FileCacheManager

_TUNING_RESULTS = ".autotune.json"  # the one kind of file that Triton reads outside a group


class CheckedCacheManager(FileCacheManager):  # type: ignore[misc]
    def put_group(self, filename: str, group: dict[str, str]) -> Any:
        record = {"child_paths": group, "sha256": _digests(group)}
        return super().put(json.dumps(record), _group_file(filename))

    def get_group(self, filename: str) -> dict[str, str] | None:
        try:
            record = json.loads(Path(self.cache_dir, _group_file(filename)).read_bytes())
            group: dict[str, str] = record["child_paths"]
            return group if _digests(group) == record["sha256"] else None
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            return None

    def put(self, data: Any, filename: str, binary: bool = True) -> Any:
        path = super().put(data, filename, binary)
        if filename.endswith(_TUNING_RESULTS):
            self.put_group(filename, {filename: path})
        return path

    def get_file(self, filename: str) -> Any:
        if filename.endswith(_TUNING_RESULTS):
            return (self.get_group(filename) or {}).get(filename)
        return super().get_file(filename)


def _group_file(filename: str) -> str:
    """Triton's own name for it, which torch.compile also knows."""
    return f"__grp__{filename}"


def _digests(group: dict[str, str]) -> dict[str, str]:
    return {
        name: hashlib.sha256(Path(path).read_bytes()).hexdigest() for name, path in group.items()
    }
