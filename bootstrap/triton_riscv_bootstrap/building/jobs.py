"""How many compilers and linkers this machine can run at once."""

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

GIB = 1024**3
# What the largest jobs of LLVM, Triton and PyTorch take.
COMPILE_JOB_BYTES = 2 * GIB
LINK_JOB_BYTES = 16 * GIB


@dataclass(frozen=True)
class Machine:
    cores: int
    memory: int

    @classmethod
    def detect(cls, cgroups: Path = Path("/sys/fs/cgroup")) -> "Machine":
        """The usable cores and memory, within the limits of a container."""
        cores = len(os.sched_getaffinity(0))
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        for folder in _own_groups(cgroups):
            version_1 = _words(folder / "cpu.cfs_quota_us") + _words(folder / "cpu.cfs_period_us")
            match _words(folder / "cpu.max") or version_1:
                case [quota, period] if quota.isdigit():
                    cores = min(cores, math.ceil(int(quota) / int(period)))
            match _words(folder / "memory.max") or _words(folder / "memory.limit_in_bytes"):
                case [limit] if limit.isdigit():
                    memory = min(memory, int(limit))
        return cls(cores, memory)


def _own_groups(cgroups: Path) -> Iterator[Path]:
    """This process's and those above them. Version 1 has a folder for each set of controllers."""
    yield cgroups
    for line in _words(Path("/proc/self/cgroup")):
        match line.split(":", 2):
            case [_, controllers, name]:
                group = Path(name.lstrip("/"))
                yield from (cgroups / controllers / part for part in (group, *group.parents))


def _words(path: Path) -> list[str]:
    return path.read_text().split() if os.access(path, os.R_OK) else []


@dataclass(frozen=True)
class Jobs:
    compile: int
    link: int

    @classmethod
    def fitting(cls, machine: Machine, requested: int | None = None) -> "Jobs":
        """Links never leave this machine, so memory bounds them whatever is `requested`."""
        # Rounded, as the kernel keeps part of an 8 GiB board's memory for itself.
        by_memory = max(1, round(machine.memory / COMPILE_JOB_BYTES))
        compiles = requested or min(machine.cores, by_memory)
        links = max(1, int(machine.memory * 1.05) // LINK_JOB_BYTES)
        return cls(compiles, min(compiles, machine.cores, links))
