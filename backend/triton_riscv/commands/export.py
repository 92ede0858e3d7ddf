"""`triton-riscv export`: a pretrained model as a program for RISC-V."""

import argparse
import importlib.util
import shlex
import signal
import sys
import time
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from triton.errors import TritonError

from ..deploy.toolchain import RiscvToolchain
from ..errors import InputError, SettingError, TritonRiscvError
from ..export import c_libraries
from ..export.tasks.pretrained.model_path import check_format
from ..export.tasks.pretrained.options import Options
from ..kernels.weight_formats import WEIGHT_FORMATS
from ..tools import installed_tools

_CONTEXTS = range(4, (1 << 20) + 1)
_SECONDS_BETWEEN_LOGGED_COUNTS = 30
_MOST_TEXT_BYTES = 1 << 24
_FOR_SOME_PROGRAMS = {
    "calibration_images": ("classify",),
    "calibration_text": ("generate",),
    "context": ("generate", "embed"),
    "draft": ("generate",),
    "kv_cache": ("generate", "transcribe"),
}


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="triton-riscv export",
        description="Export a model as a static program for its task (generate, embed, transcribe "
        "or classify), a C library and a weights file.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("model", metavar="MODEL", help="its name on Hugging Face, its folder, or a GGUF file")
    add("-o", "--output", type=Path, required=True, metavar="FOLDER", help="where the files go")
    add(
        "--weights",
        choices=WEIGHT_FORMATS,
        help="how they are stored (default: f32, or what suits a GGUF file)",
    )
    calibration = parser.add_mutually_exclusive_group().add_argument
    calibration(
        "--no-calibration",
        action="store_true",
        help="round int4 weights plainly: minutes sooner, but larger and less accurate",
    )
    calibration(
        "--calibration-text",
        type=Path,
        metavar="FILE",
        help="calibrate int4 weights on this UTF-8 text (default: on text that the model writes)",
    )
    calibration(
        "--calibration-images",
        type=Path,
        metavar="FOLDER",
        help="with int8 weights, run an image model's convolutions in 8 bits, fitted to these",
    )
    add(
        "--kv-cache",
        choices=("f32", "int16", "int8"),
        help="its type (default: f32 with f32 weights, or else int16)",
    )
    add("--draft", metavar="MODEL", help="a smaller model of the family, to guess tokens ahead")
    add(
        "--context",
        type=int,
        metavar="N",
        help="the most tokens, prompt included (default: the model's, up to 2048)",
    )
    cpu = parser.add_mutually_exclusive_group().add_argument
    cpu("--march", metavar="ISA", help="such as rv64gcv (default: TRITON_RISCV_MARCH)")
    cpu("--mcpu", metavar="CORE", help="a core that LLVM knows, such as spacemit-x60")
    cpu("--host", action="store_true", help="for this computer, to judge the model's answers")
    options = parser.parse_args(argv)
    if options.context is not None and options.context not in _CONTEXTS:
        parser.error(f"--context must be from {_CONTEXTS[0]} to {_CONTEXTS[-1]}")
    if options.calibration_text and options.weights != "int4":
        parser.error("--calibration-text needs --weights int4")
    if options.calibration_images and options.weights not in ("int8", "int4"):
        parser.error("--calibration-images needs --weights int8")
    return options


def _read_calibration_text(path: Path) -> str:
    if path.stat().st_size > _MOST_TEXT_BYTES:
        raise InputError(f"{path} has over {_MOST_TEXT_BYTES} bytes; some 40,000 are enough")
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8, at byte {error.start}; save it as that") from None
    if "\0" in text:
        raise InputError(f"{path} has zero bytes, as UTF-16 has; save it as UTF-8")
    return text


class _Progress:
    """A line for each step. A count takes one line, which a terminal shows as it grows.

    A log gets a further line of a count only now and then.
    """

    def __init__(self) -> None:
        self._start, self._topic = time.monotonic(), ""
        self._last_shown = self._start

    def __call__(self, news: str) -> None:
        topic = news.partition(":")[0]
        is_repeated = topic == self._topic and topic not in ("note", "warning")
        self._topic = topic
        now = time.monotonic()
        line = f"[{now - self._start:4.0f} s] {news}"
        if is_repeated and sys.stderr.isatty():
            line = f"\x1b[A\x1b[K{line}"  # in the place of the last one
        elif is_repeated and now - self._last_shown < _SECONDS_BETWEEN_LOGGED_COUNTS:
            return
        self._last_shown = now
        print(line, file=sys.stderr, flush=True)


def _require(module: str, package: str) -> None:
    if not importlib.util.find_spec(module):
        is_from_wheel = installed_tools().is_from_wheel
        install = "pip install" if is_from_wheel else "triton-riscv bootstrap --with"
        raise SettingError(f"{package} is not installed; run `{install} {package}`")


def _export(options: argparse.Namespace) -> None:
    for package in ("torch", "transformers"):
        _require(package, package)
    c_libraries.include_flags()  # a missing one is named now, and not after minutes
    progress = _Progress()
    check_format(options.model)
    if options.draft is not None:
        check_format(options.draft)
    text = options.calibration_text and _read_calibration_text(options.calibration_text)
    progress("importing torch and transformers")
    from transformers.utils.logging import disable_progress_bar

    from ..export.tasks.choice import program_for
    from ..export.tasks.generation import generation_config
    from ..export.tasks.pretrained.source import open_source

    if not sys.stderr.isatty():
        disable_progress_bar()
    source = open_source(options.model)
    program = program_for(source)
    for name, programs in _FOR_SOME_PROGRAMS.items():
        if getattr(options, name) is not None and program not in programs:
            flag = f"--{name.replace('_', '-')}"
            raise InputError(f"{source.name} gets the program {program}, which takes no {flag}")
    draft = None if options.draft is None else open_source(options.draft)
    if draft and program_for(draft) != "generate":
        raise InputError(f"{draft.name} is no language model, so it cannot be a draft model")
    for each in filter(None, [source, draft] if program == "generate" else []):
        if not each.gguf:
            generation_config.check_file(each.name)
    # After the refusals, as importing Inductor takes seconds.
    from ..export.machine import Machine

    toolchain = None
    if options.march is not None or options.mcpu is not None:
        toolchain = replace(RiscvToolchain.from_env(), march=options.march or "", llc_features=None)
    machine = Machine(toolchain, options.mcpu, host=options.host)
    wanted = Options(
        weights=options.weights,
        context=options.context,
        kv_cache=options.kv_cache,
        calibrates=not options.no_calibration,
        calibration_text=text,
        calibration_images=options.calibration_images,
    )
    _exporter(program)(source, options.output, machine, progress, wanted, *filter(None, [draft]))
    path = shlex.quote(f"{options.output}/{program}")
    progress(f"done; try: {'' if options.host else 'triton-riscv run '}{path} --help")


def _exporter(program: str) -> Callable[..., None]:
    """Each imports what only its task needs."""
    if program == "embed":
        from ..export.tasks.embedding.export import export_embedder

        return export_embedder
    if program == "transcribe":
        from ..export.tasks.transcription.export import export_transcriber

        return export_transcriber
    if program == "classify":
        _require("PIL", "pillow")
        from ..export.tasks.classification.export import export_classifier

        return export_classifier
    from ..export.tasks.generation.export import export_language_model

    return export_language_model


def main(argv: Sequence[str]) -> int:
    options = _parse(argv)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", FutureWarning)  # torch's, about its own code
            _export(options)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except (TritonRiscvError, TritonError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    return 0
