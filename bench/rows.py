"""The rows of the benchmark: what each measures, on which cases, and where it can."""

import platform
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import triton

from triton_riscv.compilation.target import HOST_IS_RISCV

from . import compiling, front_ends, hot_loops, speed, timing, traffic, unrolling
from .c_versions import CVersions
from .cases import FIELD, LARGE_PRODUCTS, PEERS, VARIANTS, WORKLOADS, YARDSTICK, Case
from .machine import VLEN
from .models import language, resnet
from .peers.libraries import against_libraries
from .results import Table

BOARD_ROWS = ("yardstick", "variants", "threads")
# Each takes minutes, so is asked for by name.
MODEL_ROWS = ("decode", "prefill", "perplexity", "resnet")


class Row(NamedTuple):
    summary: str
    run: Callable[[list[Case], CVersions], list[Table]]
    cases: list[Case] | None
    """None if the row has kernels of its own."""
    possible: bool = True
    counts: bool = False


def all_rows(
    misses: bool = True, weights: Sequence[str] = (), models: Path = Path()
) -> dict[str, Row]:
    on_x86 = platform.machine() == "x86_64"  # tools.yaml and peers.yaml are for no other

    def field(summary: str, *, vlen: int = VLEN, march: str = "", misses: bool = False) -> Row:
        run = partial(speed.field, vlen=vlen, march=march, misses=misses)
        return Row(summary, run, FIELD, possible=not HOST_IS_RISCV, counts=True)

    return {
        "yardstick": Row(
            "beats over RVV intrinsics; wall time on a board",
            partial(speed.yardstick, misses=misses),
            YARDSTICK,
            counts=not HOST_IS_RISCV,
        ),
        "variants": Row(
            "the same with other block sizes and shapes",
            partial(speed.variants, misses=misses),
            VARIANTS,
            counts=not HOST_IS_RISCV,
        ),
        "field": field("model libraries' and Inductor's kernels, over their floors", misses=misses),
        "rva23": field("the same for RVA23", march="rva23u64"),
        "rva23-half": field("and with its 16-bit arithmetic", march="rva23u64_zfh_zvfh_zvfbfwma"),
        "vlen128": field("the field set at VLEN 128", vlen=128),
        "vlen1024": field("the field set at VLEN 1024", vlen=1024),
        "peers": Row(
            "beats over OpenBLAS and XNNPACK",
            lambda cases, c: against_libraries(cases, misses=misses),
            PEERS,
            possible=on_x86,
            counts=True,
        ),
        "traffic": Row(
            "bytes that large products fetch from memory, over the unavoidable",
            lambda cases, c: [traffic.over_unavoidable(cases)],
            LARGE_PRODUCTS,
            possible=not HOST_IS_RISCV,
            counts=True,
        ),
        "mca": Row(
            "the hot loops under llvm-mca, for two cores",
            hot_loops.report,
            YARDSTICK,
            possible=on_x86,
            counts=True,
        ),
        "calls": Row(
            "calls of malloc or scalar libm", compiling.calls, YARDSTICK + VARIANTS + FIELD
        ),
        "scaling": Row("code size and compile time by block size", compiling.scaling, YARDSTICK),
        "length": Row(
            "compile time of 640 unrolled steps over 64", lambda cases, c: unrolling.growth(), None
        ),
        "compile": Row(
            "cold compile over Triton's for cuda:90",
            compiling.compile_time,
            YARDSTICK,
            possible="nvidia" in triton.backends.backends and not HOST_IS_RISCV,
        ),
        "launch": Row("a tiny launch on each target", timing.launches, [WORKLOADS["add"]]),
        "portable": Row(
            "cold compile and tiny launch, portable front end over the wheel",
            front_ends.portable_over_wheel,
            YARDSTICK,
            possible=front_ends.HAS_WHEEL,
        ),
        "native": Row("wall time over eager torch", timing.against_torch, YARDSTICK),
        "threads": Row(
            "two threads over one",
            timing.threads,
            [WORKLOADS[name] for name in timing.COMPUTE_BOUND],
        ),
        "decode": Row(
            "beats and bytes for a token of an exported SmolLM2-135M, over llama.cpp's",
            lambda cases, c: language.decode(weights, models, misses=misses),
            None,
            possible=on_x86,
            counts=True,
        ),
        "prefill": Row(
            "its beats for each token of a prompt, over llama.cpp's",
            lambda cases, c: language.prefill(weights, models),
            None,
            possible=on_x86,
            counts=True,
        ),
        "perplexity": Row(
            "its perplexity, over llama.cpp's",
            lambda cases, c: language.perplexity(weights, models),
            None,
            possible=on_x86,
        ),
        "resnet": Row(
            "beats of an exported ResNet-18",
            lambda cases, c: resnet.over_direct(models),
            None,
            possible=not HOST_IS_RISCV,
            counts=True,
        ),
    }
