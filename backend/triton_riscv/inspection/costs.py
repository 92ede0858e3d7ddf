"""The counting plugin's records (backend/runtime/plugin), summed by kernel and source line."""

import os
from collections import defaultdict
from collections.abc import Collection
from dataclasses import astuple, dataclass, field
from pathlib import Path

from ..compilation.line_tables import source_lines
from ..remote.qemu.beats import KERNEL_FILES as KERNEL_FILES
from .listing import Origin


@dataclass(frozen=True)
class Cost:
    instructions: int = 0
    beats: int = 0
    vector_instructions: int = 0
    vector_beats: int = 0
    l1_misses: int = 0
    l2_misses: int = 0

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(*map(sum, zip(astuple(self), astuple(other), strict=True)))

    @property
    def vector_share(self) -> float:
        return self.vector_instructions / self.instructions


@dataclass
class KernelCost:
    name: str
    variants: int = 0
    """How many compiled forms of it ran, such as an autotuner's configurations."""
    lines: dict[Origin | None, Cost] = field(default_factory=lambda: defaultdict(Cost))
    """None stands for code that belongs to no one line."""

    @property
    def total(self) -> Cost:
        return sum(self.lines.values(), Cost())


def read_costs(records: bytes) -> list[KernelCost]:
    """The most expensive kernel first."""
    libraries: dict[Path, dict[int, Cost]] = defaultdict(lambda: defaultdict(Cost))
    for record in records.splitlines():
        numbers, root, rest = record.partition(b"/")
        address, *counts = map(int, numbers.split())  # the misses may be absent
        libraries[Path(os.fsdecode(root + rest))][address] += Cost(*counts)

    kernels: dict[str, KernelCost] = {}
    for library, costs in libraries.items():
        name = library.name.rsplit(".", 2)[0]
        kernel = kernels.setdefault(name, KernelCost(name))
        kernel.variants += 1
        origins = _find_origins(library, costs)
        for offset, cost in costs.items():
            kernel.lines[origins.get(offset)] += cost
    return sorted(kernels.values(), key=lambda kernel: -kernel.total.beats)


def _find_origins(library: Path, addresses: Collection[int]) -> dict[int, Origin]:
    if not library.exists():
        return {}
    lines = source_lines(library, map(hex, addresses))
    return {address: Origin(*line) for address, line in zip(addresses, lines, strict=True) if line}
