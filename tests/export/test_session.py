"""A language model's C library, under the sanitisers, against transformers."""

import contextlib
import subprocess
from pathlib import Path

import pytest

from support.exports import small_tokenizer
from support.language_models import GROUPED, greedy, tiny
from support.programs import need_component
from support.sanitizers import build_sanitized, sanitize_exports
from triton_riscv.commands import export
from triton_riscv.tools import installed_tools

CONTEXT = 32
LENGTH, FULL, STOPPED = 1, 2, 3


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    need_component("transformers")
    return tmp_path_factory.mktemp("session")


@pytest.fixture(scope="module")
def model(folder):
    with contextlib.chdir(folder), pytest.MonkeyPatch.context() as patch:
        model = tiny("llama", **GROUPED)
        small_tokenizer().save_pretrained("tiny")
        sanitize_exports(patch)
        assert export.main(["tiny", "-o", "out", "--host", "--context", str(CONTEXT)]) == 0
    return model


@pytest.fixture(scope="module")
def said(folder, model):
    sources = [Path(__file__).with_name("use_session.c"), folder / "out/libmodel.a"]
    program = build_sanitized(folder / "use_session", sources, [f"-iquote{folder / 'out'}"])
    leaks = {"ASAN_OPTIONS": "detect_leaks=1", "TRITON_RISCV_THREADS": "1"}
    output = subprocess.check_output([program, folder / "out/weights.bin"], text=True, env=leaks)
    return dict(line.split(": ", 1) for line in output.splitlines())


def numbers(text):
    return [int(word) for word in text.split()]


def test_it_tokenises_texts_and_whole_conversations(said):
    tokenizer, turns = small_tokenizer(), [("user", "Hi"), ("assistant", "Hello"), ("user", "Why?")]
    messages = [{"role": role, "content": content} for role, content in turns]
    chat = tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_dict=False)
    assert numbers(said["chat"]) == chat
    assert numbers(said["prompt"]) == tokenizer.encode("It's a truth that")


def test_a_failure_is_a_status_and_leaves_the_session_usable(said):
    assert said["bad text"] == "3 the prompt is not UTF-8: see the byte 0xe9 at offset 3"
    assert said["no weights"] == "1 the session's weights are not loaded"
    assert said["absent weights"].startswith("6 cannot open the weights file absent")
    assert said["bad limit"].startswith("1 max_tokens must be -1 or more")


def test_each_text_is_that_of_transformers_whatever_the_cache_held(said, model):
    prompt = len(numbers(said["prompt"]))
    for label, count, result in [
        ("first", prompt, [LENGTH, 0, 6]),
        ("continued", prompt + 6, [LENGTH, prompt + 5, 4]),
        ("changed", prompt, [LENGTH, 2, 6]),
        ("reset", prompt, [LENGTH, 0, 6]),
        ("stopped", prompt, [STOPPED, prompt - 1, 2]),
        ("full", prompt, [FULL, prompt - 1, CONTEXT + 1 - prompt]),
    ]:
        text = numbers(said[label])
        assert numbers(said[f"{label} result"]) == result, label
        assert text[count:] == greedy(model, text[:count], result[2]), label


def symbols(archive, *flags):
    """Of the members that are not the kernels' runtime, which every library of ours has."""
    command = [
        installed_tools().path("llvm_bin") / "llvm-nm",
        "--portability",
        "-A",
        *flags,
        archive,
    ]
    rows = [line.split() for line in subprocess.check_output(command, text=True).splitlines()]
    own = ("[task.o]", "[tables.o]", "[plan.o]", "[model.o]", "[inputs.o]", "[weights.o]")
    return {row[1] for row in rows if any(name in row[0] for name in own) and "asan" not in row[1]}


def test_the_library_has_only_prefixed_names_and_never_exits(folder, model):
    defined = symbols(folder / "out/libmodel.a", "--extern-only", "--defined-only")
    assert "triton_riscv_session_generate" in defined
    assert [name for name in defined if not name.startswith(("triton_riscv_", "model_"))] == []
    assert not symbols(folder / "out/libmodel.a", "--undefined-only") & {"exit", "_exit", "abort"}


def test_the_profile_names_each_layers_own_modules(folder, model):
    words = [
        folder / "out/generate",
        "--prompt",
        "We",
        "--tokens",
        "2",
        "--ignore-eos",
        "--profile",
    ]
    report = subprocess.run(words, capture_output=True, check=True).stderr.decode().split()
    assert {"model.layers.0.mlp.up_proj", "model.layers.1.self_attn.q_proj", "lm_head"} <= {*report}
