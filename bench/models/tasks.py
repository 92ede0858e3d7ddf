"""Each task's program in int8 on all modelled cores, from its start to its answer."""

import difflib
import sys
import wave
from pathlib import Path

import numpy as np

from ..counting import Run, count_program, emulator_command
from ..machine import execute, modelled_core, modelled_mcpu, settings
from ..peers import whisper
from ..peers.llama import Llama
from ..peers.roots import install, install_packages
from ..results import BenchError, Figure, Table
from .language import MODEL, exported

EMBEDDER, TRANSLATOR = "sentence-transformers/all-MiniLM-L6-v2", "google-t5/t5-small"
TRANSCRIBER, CLASSIFIER = "openai/whisper-tiny", "microsoft/resnet-50"
CALIBRATION_PHOTOGRAPHS = ("motorcycle_left.png", "color.png", "camera.png", "grass.png")
_SENTENCE = "A board with eight small cores can answer questions with no help from a server."


def photographs() -> Path:
    return install_packages("photographs", "PIL") / "skimage/data"


def recordings() -> list[Path]:
    return sorted(install("recordings")["recordings"].rglob("*.wav"))


def samples_of(recording: Path) -> np.typing.NDArray[np.float32]:
    with wave.open(str(recording)) as file:
        whole = np.frombuffer(file.readframes(file.getnframes()), "<i2")
    return np.asarray(whole / 32768, np.float32)


def _program(models: Path, model: str, name: str, *flags: object) -> Path:
    folder = models / f"{model.partition('/')[2]}-int8"
    if not (folder / name).exists():
        export = [sys.executable, "-m", "triton_riscv_bootstrap", "export", model, "-o", folder]
        with settings(mcpu=modelled_mcpu()):
            execute(*export, "--weights=int8", *flags)
    return folder / name


def _run(program: Path, *arguments: object, expected: str) -> Run:
    """A count is worth nothing if the program computes nonsense."""
    core = modelled_core()
    threads = f"--threads={int(core['cores'])}"
    run = count_program([*emulator_command(core), program, threads, *arguments], core)
    if expected not in run.output:
        raise BenchError(f"{program.name} printed {run.output[:200]!r}, without {expected!r}")
    return run


def _classifier(models: Path) -> Path:
    (folder := models / "photographs").mkdir(parents=True, exist_ok=True)
    for name in CALIBRATION_PHOTOGRAPHS:
        (folder / name).write_bytes((photographs() / name).read_bytes())
    return _program(models, CLASSIFIER, "classify", "--calibration-images", folder)


def from_input_to_answer(models: Path) -> list[Table]:
    core = modelled_core()
    second = int(core["megahertz"] * 10**6)
    table = Table(f"A whole run on a modelled {core.name}", ("cycles", "cycles in a second"))
    chat = "--chat", "--prompt", "What is the capital of France?", "--tokens=8"
    translation = "--prompt", f"translate English to German: {_SENTENCE}"
    speech = recordings()[0], "--language=en"
    runs = {
        "chat": _run(exported(models, "int8"), *chat, expected="Paris"),
        "embed": _run(_program(models, EMBEDDER, "embed"), "--text", _SENTENCE, expected="]"),
        "translate": _run(_program(models, TRANSLATOR, "generate"), *translation, expected="Frage"),
        "classify": _run(_classifier(models), photographs() / "coffee.png", expected="espresso"),
        "transcribe": _run(_program(models, TRANSCRIBER, "transcribe"), *speech, expected="power"),
    }
    for name, run in runs.items():
        table.add(name, Figure(run.cycles, second))

    beside = Table("whisper-tiny in 8 bits", ("ours", "whisper.cpp"))
    ours, samples = runs["transcribe"], samples_of(recordings()[0])
    theirs = whisper.transcribe(TRANSCRIBER, samples, int(core["cores"]), Llama(MODEL))
    if difflib.SequenceMatcher(a=ours.output.split(), b=theirs.output.split()).ratio() < 0.7:
        raise BenchError(f"whisper.cpp printed {theirs.output!r}, and we {ours.output!r}")
    beside.add("cycles", Figure(ours.cycles, theirs.cycles))
    beside.aim("ratio", max, 0.5)
    return [table, beside]
