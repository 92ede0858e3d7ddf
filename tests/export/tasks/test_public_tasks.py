"""Public models with their real weights, from raw input, against transformers.

The first of each task is also exported in int8. `pytest -s` prints the figures of docs/tasks.md.
"""

import difflib
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from support.exports import PROSE, run
from support.language_models import score_error
from support.manual import ROOT
from support.programs import need_component
from support.task_models import (
    cues_in,
    exported,
    label_probabilities,
    whisper_segments,
    write_json,
    write_wav,
)

pytestmark = pytest.mark.slow

PASSAGE = " ".join((ROOT / "bench/models/text.txt").read_text("utf-8").split()[:170])
SENTENCES = re.split(r"(?<=\.) ", PASSAGE)[:-1]
PHOTOGRAPHS = ["astronaut.png", "chelsea.png", "coffee.png", "rocket.jpg", "coins.png", "horse.png"]


@pytest.fixture(autouse=True)
def inputs(monkeypatch):
    need_component("transformers")
    monkeypatch.setattr(sys, "path", [str(ROOT), *sys.path])
    from bench.models import tasks

    with torch.no_grad():
        yield tasks


def in_int8(name, *flags):
    folder = exported("--host", "--weights=int8", *flags, model=name, folder="int8")
    sizes = [Path(each, "weights.bin").stat().st_size / 1e6 for each in ("out", "int8")]
    print(f"\n{name}: {sizes[0]:.0f} MB in f32, and {sizes[1]:.0f} MB in int8")
    return folder


def share_of_same_words(texts, others):
    words, other_words = (" ".join(each).split() for each in (texts, others))
    share = difflib.SequenceMatcher(a=words, b=other_words, autojunk=False).ratio()
    print(f"the same words: {share:.1%} of {len(words)}")
    return share


@pytest.mark.parametrize("size", ["135M", "360M"])
def test_a_conversation(size):
    import transformers

    name = f"HuggingFaceTB/SmolLM2-{size}-Instruct"
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    tokenizer, messages = transformers.AutoTokenizer.from_pretrained(name), []
    questions = ["My name is Ada. What is RISC-V?", "Name a river.", "What is my name?"]
    for question in questions:
        messages.append({"role": "user", "content": question})
        chat = tokenizer.apply_chat_template(
            messages, add_generation_prompt=True, return_tensors="pt"
        )
        made = model.generate(**chat, max_new_tokens=40)[0, chat["input_ids"].shape[1] :]
        messages.append({"role": "assistant", "content": tokenizer.decode(made, True)})
    program = exported("--host", model=name) / "generate"
    found = run(program, "--interactive", "--tokens=40", stdin="\n".join(questions).encode())
    assert found == "".join(f"{each['content']}\n" for each in messages[1::2])
    file = write_json("messages.json", messages[:-1])
    assert run(program, "--messages", file, "--tokens=40") == messages[-1]["content"] + "\n"
    if size == "135M":
        ids = [*chat["input_ids"][0].tolist(), *made.tolist()]
        error = score_error(model, in_int8(name) / "generate", ids)
        print(f"a token's log-probability differs by {error:.3f}, as a mean of {len(ids) - 1}")
        assert error < 0.2


@pytest.mark.parametrize("model", ["all-MiniLM-L6-v2", "all-mpnet-base-v2"])
def test_embeddings(model):
    import transformers

    name, texts = f"sentence-transformers/{model}", ["", PROSE, 3 * PASSAGE, *SENTENCES]
    encoder = transformers.AutoModel.from_pretrained(name)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    cut = {"truncation": True, "max_length": 256 if "Mini" in name else 384, "return_tensors": "pt"}
    means = [encoder(**tokenizer(text, **cut)).last_hidden_state[0].mean(0) for text in texts]
    expected = torch.nn.functional.normalize(torch.stack(means))

    def embedded(folder):
        lines = run(folder / "embed", *(f"--text={text}" for text in texts)).splitlines()
        return torch.tensor([json.loads(line) for line in lines])

    torch.testing.assert_close(
        embedded(exported("--host", model=name)), expected, rtol=0, atol=1e-5
    )
    if "Mini" in name:
        least = (embedded(in_int8(name)) * expected).sum(1).min()
        print(f"the least cosine of {len(texts)}: {least:.4f}")
        assert least > 0.99


@pytest.mark.parametrize(
    "name", ["google-t5/t5-small", "google/flan-t5-small", "facebook/bart-large-cnn"]
)
def test_an_encoder_decoder(name):
    import transformers

    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(name, dtype=torch.float32)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    prompts = [f"summarize: {PASSAGE}"]
    if "t5" in name:
        prompts += [f"translate English to German: {sentence}" for sentence in SENTENCES]
    made = (model.generate(**tokenizer(p, return_tensors="pt"), max_new_tokens=70) for p in prompts)
    expected = [tokenizer.backend_tokenizer.decode(each[0].tolist()) for each in made]

    def written(folder):
        return [run(folder / "generate", "--prompt", each, "--tokens=70")[:-1] for each in prompts]

    assert written(exported("--host", model=name)) == expected
    if name == "google-t5/t5-small":
        assert share_of_same_words(written(in_int8(name)), expected) > 0.7


@pytest.mark.parametrize("name", ["openai/whisper-tiny", "openai/whisper-base"])
def test_speech(name, inputs):
    import transformers

    kinds = "AutoModelForSpeechSeq2Seq", "AutoFeatureExtractor", "AutoTokenizer"
    whisper = [getattr(transformers, kind).from_pretrained(name) for kind in kinds]
    files = inputs.recordings()
    sentences = [inputs.samples_of(file) for file in files]
    expected = [whisper_segments(*whisper, each)[0][2].strip() for each in sentences]

    def written(folder):
        return [run(folder / "transcribe", file).strip() for file in files]

    folder = exported("--host", model=name)
    assert written(folder) == expected
    samples = write_wav("long.wav", np.concatenate([*sentences, *sentences[::-1], *sentences[:3]]))
    cues = [
        (round(a, 2), round(b, 2), t.strip()) for a, b, t in whisper_segments(*whisper, samples)
    ]
    found = cues_in(run(folder / "transcribe", "long.wav", "--format=srt"))
    assert [(round(a, 2), round(b, 2), text) for a, b, text in found] == cues and cues[-1][1] > 60
    if "tiny" in name:
        assert share_of_same_words(written(in_int8(name)), expected) > 0.9


@pytest.mark.parametrize("name", ["microsoft/resnet-50", "google/vit-base-patch16-224"])
def test_images(name, inputs):
    import transformers

    files = [inputs.photographs() / file for file in PHOTOGRAPHS]
    classify = transformers.pipeline("image-classification", name, top_k=1000, device="cpu")
    expected = [[(each["label"], each["score"]) for each in classify(str(f))] for f in files]

    def distance(folder):
        """The largest difference in a probability, and the best labels that agree."""
        most = same = 0
        for file, theirs in zip(files, expected, strict=True):
            ours = label_probabilities(run(folder / "classify", file, "--top=1000"))
            same += ours[0][0] == theirs[0][0]
            # No dictionary, as two labels are "crane": the bird and the machine.
            for (label, value), (other, wanted) in zip(sorted(ours), sorted(theirs), strict=True):
                assert label == other
                most = max(most, abs(value - wanted))
        print(f"probabilities differ by up to {most}; the same label {same} times of {len(files)}")
        return most, same

    most, same = distance(exported("--host", model=name))
    assert most < 1e-5 and same == len(files)
    if "resnet" in name:
        assert distance(in_int8(name))[1] >= len(files) - 1
        Path("photographs").mkdir()
        calibration = (inputs.photographs() / file for file in inputs.CALIBRATION_PHOTOGRAPHS)
        subprocess.run(["cp", *calibration, "photographs"], check=True)
        assert distance(in_int8(name, "--calibration-images=photographs"))[1] >= len(files) - 2
