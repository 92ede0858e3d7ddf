"""The rows of the benchmark: what each measures, on which cases, and where it can."""

import platform
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import triton

from triton_riscv.compilation.target import HOST_IS_RISCV

from . import compiling, front_ends, hot_loops, limits, speed, timing, traffic, unrolling
from .c_versions import CVersions
from .cases import (
    BYTE_SQUARES,
    FIELD,
    LARGE_PRODUCTS,
    ON_ALL_CORES,
    PEERS,
    SPELLINGS,
    SQUARES,
    STREAMS,
    TUNED_PEERS,
    VARIANTS,
    WORKLOADS,
    YARDSTICK,
    Case,
)
from .machine import VLEN
from .models import generation, language, prompts, quality, resnet, tasks, vision
from .peers.libraries import against_libraries
from .results import Table
from .trust.llama_rates import against_published_rates
from .trust.small_loops import MEASURED_CORES, against_measurements

BOARD_ROWS = ("yardstick", "variants", "threads")
# Each takes minutes, so is asked for by name.
MODEL_ROWS = (
    *("decode", "prefill", "perplexity", "resnet", "trust-llama", "trust-matrix"),
    *("prompt", "prompt-larger", "divergence", "vision", "fidelity", "generation", "quality"),
    "tasks",
)

Run = Callable[[list[Case], CVersions], list[Table]]


class Row(NamedTuple):
    summary: str
    run: Run
    cases: list[Case] | None
    """None if the row has kernels of its own."""
    possible: bool = True
    counts: bool = False


def all_rows(weights: Sequence[str] = (), models: Path = Path()) -> dict[str, Row]:
    on_x86 = platform.machine() == "x86_64"  # tools.yaml and peers.yaml are for no other

    def emulated(summary: str, run: Run, cases: list[Case] | None) -> Row:
        return Row(summary, run, cases, possible=not HOST_IS_RISCV, counts=True)

    def in_beats(summary: str, *, vlen: int = VLEN, march: str = "") -> Row:
        return emulated(summary, partial(speed.field_in_beats, vlen=vlen, march=march), FIELD)

    def over_peers(summary: str, cases: list[Case]) -> Row:
        return Row(summary, lambda some, c: against_libraries(some), cases, on_x86, counts=True)

    def of_models(summary: str, run: Callable[[], list[Table]], *, counts: bool = True) -> Row:
        return Row(summary, lambda cases, c: run(), None, on_x86, counts)

    return {
        "yardstick": Row(
            "modelled cycles over RVV intrinsics'; wall time on a board",
            speed.yardstick,
            YARDSTICK,
            counts=not HOST_IS_RISCV,
        ),
        "variants": Row(
            "the same with other block sizes and shapes",
            speed.variants,
            VARIANTS,
            counts=not HOST_IS_RISCV,
        ),
        "field": emulated("libraries' and Inductor's kernels, over floors", speed.field, FIELD),
        "spellings": emulated("the same kinds, written otherwise", speed.field, SPELLINGS),
        "rva23": in_beats("the same in beats, for RVA23", march="rva23u64"),
        "rva23-half": in_beats("and with 16-bit arithmetic", march="rva23u64_zfh_zvfh_zvfbfwma"),
        "vlen128": in_beats("and at VLEN 128", vlen=128),
        "vlen1024": in_beats("and at VLEN 1024", vlen=1024),
        "peak": emulated("matrix multiplication, over the core's peak", limits.of_peak, SQUARES),
        "matrix": emulated("int8 products on the matrix unit", limits.of_matrix_unit, BYTE_SQUARES),
        "cores": emulated("its cycles on one core, over those on all", limits.on_all, ON_ALL_CORES),
        "streams": emulated("cycles over the memory's limit", limits.of_bandwidth, STREAMS),
        "trust": emulated(
            "the simulator against small loops that were timed on real cores",
            lambda cases, c: [t for name in MEASURED_CORES for t in against_measurements(name)],
            None,
        ),
        "trust-llama": of_models(
            "the simulator against llama.cpp's published rates on a K1",
            lambda: [against_published_rates()],
        ),
        "trust-matrix": of_models(
            "the same with the matrix unit", lambda: [against_published_rates(matrix_unit=True)]
        ),
        "peers": over_peers("modelled cycles over OpenBLAS's, XNNPACK's and ncnn's", PEERS),
        "peers-tuned": over_peers("the same with larger blocks", TUNED_PEERS),
        "traffic": Row(
            "bytes that large products fetch from memory, over the unavoidable",
            lambda cases, c: [traffic.over_unavoidable(cases)],
            LARGE_PRODUCTS,
            possible=not HOST_IS_RISCV,
            counts=True,
        ),
        "mca": Row(
            "llvm-mca's cycles for the hot loops, over the simulator's",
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
        "decode": of_models(
            "cycles and bytes for a token of an exported SmolLM2-135M, over llama.cpp's",
            partial(language.decode, weights, models),
        ),
        "prefill": of_models(
            "its cycles for each token of a prompt, over llama.cpp's",
            partial(language.prefill, weights, models),
        ),
        "prompt": of_models(
            "the same on all cores, beside llama.cpp's better build",
            partial(prompts.on_all_cores, weights, models),
        ),
        "prompt-larger": of_models(
            "the same for 0.5 billion parameters, with the matrix unit and without",
            partial(prompts.of_a_larger_model, models),
        ),
        "generation": of_models(
            "its tokens a second in int4 on all cores, with speculation, over llama.cpp's",
            partial(generation.against_llama, models),
        ),
        "quality": of_models(
            "KL divergence of SmolLM2 and GPT-2 in int4, beside llama.cpp's formats",
            partial(quality.against_llama, models),
            counts=False,
        ),
        "tasks": of_models(
            "cycles of each task's program on all cores, and `transcribe` over whisper.cpp",
            partial(tasks.from_input_to_answer, models),
        ),
        "perplexity": of_models(
            "SmolLM2's perplexity, over llama.cpp's",
            partial(language.perplexity, weights, models),
            counts=False,
        ),
        "divergence": of_models(
            "its KL divergence from f32 in int8", partial(prompts.divergence, weights), counts=False
        ),
        "vision": of_models(
            "cycles of ResNet-18 and MobileNetV2 in int8, over f32's",
            partial(vision.in_integers, models),
        ),
        "fidelity": of_models(
            "ResNet-18's logits in int8, against f32's", vision.fidelity, counts=False
        ),
        "resnet": Row(
            "cycles of an exported ResNet-18",
            lambda cases, c: resnet.over_direct(models),
            None,
            possible=not HOST_IS_RISCV,
            counts=True,
        ),
    }
