"""Writes a job as the `triton_riscv_program` of standalone.h, with its data in files beside it."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ..compilation.pipeline import Compiled
from .elements import Array
from .job import Buffer, Job


@dataclass
class _Region:
    """Buffers that overlap in Python do so in the executable too, as they would in a launch."""

    start: int
    end: int
    buffers: dict[str, Buffer] = field(default_factory=dict)

    def contents(self) -> Array:
        arrays = [buffer.array for buffer in self.buffers.values()]
        if len(arrays) == 1 and arrays[0].ctypes.data == self.start:
            return arrays[0].reshape(-1).view(np.uint8)
        merged = np.zeros(self.end - self.start, np.uint8)
        for array in arrays:
            offset = array.ctypes.data - self.start
            merged[offset : offset + array.nbytes] = array.reshape(-1).view(np.uint8)
        return merged


def _regions(buffers: dict[str, Buffer]) -> list[_Region]:
    regions: list[_Region] = []
    for name, buffer in sorted(buffers.items(), key=lambda item: item[1].array.ctypes.data):
        start = buffer.array.ctypes.data
        if not regions or start >= regions[-1].end:
            regions.append(_Region(start, start))
        region = regions[-1]
        region.end = max(region.end, start + buffer.array.nbytes)
        region.buffers[name] = buffer
        region.start -= (region.start - start) % buffer.array.itemsize  # keeps it aligned
    # In the order of the parameters, so that the executable does not depend on addresses.
    return sorted(regions, key=lambda region: min(map(list(buffers).index, region.buffers)))


def c_string(text: str) -> str:
    plain = (chr(b) if chr(b).isalnum() and b < 128 else f"\\{b:03o}" for b in os.fsencode(text))
    return f'"{"".join(plain)}"'


def _listed(items: Iterable[object]) -> str:
    return "".join(f"\n  {item}," for item in items)


class _Blobs:
    """Data go in as they are, through the assembler: as C literals they would take minutes."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.declarations: list[str] = []

    def add(self, array: Array | None) -> str:
        if array is None:
            return "NULL"
        symbol = f"triton_riscv_data_{len(self.declarations)}"
        (self._folder / symbol).write_bytes(array.reshape(-1).view(np.uint8).data)
        self.declarations.append(
            f'__asm__(".pushsection .rodata\\n.balign 8\\n{symbol}: .incbin \\"{symbol}\\"\\n'
            f'.popsection");\nextern const float {symbol}[];\n'
        )
        return symbol


def _kind(buffer: Buffer) -> str:
    if buffer.element.is_float:
        return "BFLOAT" if buffer.element.name == "bf16" else "FLOAT"
    return "SIGNED" if buffer.array.dtype.kind == "i" else "UNSIGNED"


def write_program(job: Job, kernel: Compiled, cpu: str, repeat: int, folder: Path) -> Path:
    """Returns the C file, which must be compiled in `folder`."""
    blobs, slots = _Blobs(folder), list(job.signature.types)
    regions, buffers = [], {}
    for index, region in enumerate(_regions(job.buffers)):
        contents = region.contents()
        alignment = max(
            16 if job.signature.types[name].is_multiple_of_16 else buffer.array.itemsize
            for name, buffer in region.buffers.items()
        )
        initial = blobs.add(contents if contents.any() else None)
        regions.append(f"{{{initial}, {contents.size}, {alignment}}}")
        for name, buffer in region.buffers.items():
            array, element = buffer.array, buffer.element
            header = {"descr": array.dtype.str, "fortran_order": False, "shape": array.shape}
            fields = (
                *(c_string(name), slots.index(name), f"&regions[{index}]"),
                *(array.ctypes.data - region.start, array.size),
                *(f"TRITON_RISCV_{_kind(buffer)}", array.itemsize),
                blobs.add(element.fp8_values if element.is_fp8 else None),
                *(blobs.add(buffer.expected), c_string(repr(header))),
            )
            buffers[name] = f"{{{', '.join(map(str, fields))}}}"
    storages = f"(triton_riscv_storage[{len(buffers) + 1}]){{0}}" if kernel.checks_bounds else "0"
    source = folder / "program.c"  # each list has a spare entry, as C has no empty arrays
    source.write_text(f"""#include "triton_riscv/standalone.h"
{"".join(blobs.declarations)}
triton_riscv_kernel {kernel.symbol};
static uint64_t arguments[] = {{{_listed(f"{job.scalars.get(name, 0)}u" for name in slots)} 0}};
static triton_riscv_region regions[] = {{{_listed(regions)} {{0}}}};
static const triton_riscv_buffer buffers[] = {{{_listed(map(buffers.get, job.buffers))} {{0}}}};
triton_riscv_program triton_riscv_this_program = {{
  .name = {c_string(job.signature.function.__name__)}, .cpu = {c_string(cpu)},
  .function = {{.programs = {kernel.symbol}, .arena_bytes = {kernel.arena_bytes}}},
  .grid = {{{", ".join(map(str, job.grid))}}},
  .arguments = arguments, .regions = regions, .buffers = buffers,
  .region_count = {len(regions)}, .buffer_count = {len(buffers)}, .repeat = {repeat},
  .atol = {job.atol.hex()}, .rtol = {job.rtol.hex()},
  .storages = {storages}, .storages_slot = {len(slots)},
}};
""")
    return source
