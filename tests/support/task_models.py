"""Tiny random models of each task, and what transformers makes of raw input."""

import contextlib
import json
import subprocess
import wave
from pathlib import Path

import numpy as np
import pytest
import torch

from support.exports import PROSE, run
from support.programs import need_component
from support.sanitizers import sanitize_exports
from triton_riscv.commands import export
from triton_riscv.export.machine import Machine


@contextlib.contextmanager
def in_new_folder(tmp_path_factory, *, sanitized=False):
    need_component("transformers")
    folder = tmp_path_factory.mktemp("task")
    torch.manual_seed(0)
    with contextlib.chdir(folder), pytest.MonkeyPatch.context() as patch:
        if sanitized:
            sanitize_exports(patch)
        yield folder


def exported(*flags, model="tiny", folder="out"):
    assert export.main([model, "-o", folder, *map(str, flags)]) == 0
    return Path(folder).absolute()


def call_from_c(folder, statements, content=b""):
    """Runs them in a `main` that has only the export's header, and `content` as `file`."""
    Path("main.c").write_text(
        '#include "model.h"\n#include <stdio.h>\n'
        "int main(int count, char **words) {\n"
        "static char file[1 << 20]; size_t bytes = fread(file, 1, sizeof file, stdin);\n"
        f"triton_riscv_model *model = model_open(words[1]); {statements} }}"
    )
    machine = Machine(None, None, host=False)
    inputs = ["main.c", f"-iquote{folder}", folder / "libmodel.a"]
    subprocess.run([*machine.cc, *inputs, *machine.link_flags, "-lm", "-o", "main"], check=True)
    return run(Path("main").absolute(), folder / "weights.bin", stdin=content)


def write_json(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(json.dumps(content))
    return path


def word_piece(**normalizing):
    from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors
    from transformers import PreTrainedTokenizerFast

    words = sorted({*PROSE.lower().split(), *PROSE.split(), *PROSE.lower(), *PROSE, "n't", "'s"})
    pieces = ["[UNK]", "[CLS]", "[SEP]", *words, *(f"##{word[-3:]}" for word in words)]
    ids = {piece: index for index, piece in enumerate(dict.fromkeys(pieces))}
    made = Tokenizer(models.WordPiece(ids, max_input_chars_per_word=12))
    made.normalizer, made.decoder = normalizers.BertNormalizer(**normalizing), decoders.WordPiece()
    made.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    made.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
    special = {"unk_token": "[UNK]", "cls_token": "[CLS]", "sep_token": "[SEP]"}
    return PreTrainedTokenizerFast(tokenizer_object=made, **special)


def unigram(normalizer=None, *, byte_fallback=False, **metaspace):
    """Many of its scores are equal, so that ties count."""
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors
    from transformers import PreTrainedTokenizerFast

    text = PROSE.replace(" ", "\u2581")
    pieces = sorted({text[at : at + size] for at in range(len(text)) for size in (1, 3)} - {"x"})
    if metaspace.get("split", True):  # then no piece is learnt across a space
        pieces = [piece for piece in pieces if "\u2581" not in piece[1:]]
    pieces += [f"<0x{byte:02X}>" for byte in range(0xF0)] if byte_fallback else []
    scores = [(piece, -2.0 - index % 5) for index, piece in enumerate(pieces)]
    special = [("<pad>", 0.0), ("</s>", 0.0), ("<unk>", 0.0)]
    made = Tokenizer(models.Unigram(special + scores, 2, byte_fallback))
    made.normalizer, made.decoder = normalizer, decoders.Metaspace(**metaspace)
    made.pre_tokenizer = pre_tokenizers.Metaspace(**metaspace)
    made.post_processor = processors.TemplateProcessing("$A </s>", special_tokens=[("</s>", 1)])
    names = {"pad_token": "<pad>", "eos_token": "</s>", "unk_token": "<unk>"}
    return PreTrainedTokenizerFast(tokenizer_object=made, **names)


def write_wav(path, samples, rate=16000):
    """In 16 bits. Returns the samples as they then are."""
    rounded = np.round(np.asarray(samples) * 32767).astype("<i2")
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, rate, 0, "NONE", ""))
        file.writeframes(rounded.tobytes())
    return rounded.astype(np.float32) / 32768


def whisper_segments(model, extractor, tokenizer, samples, *, timestamps=False, **options):
    """Each has its start, its end and its text."""
    is_long = len(samples) // extractor.hop_length > extractor.nb_max_frames
    padding = {"truncation": False, "padding": "longest"} if is_long else {}
    features = extractor(samples, sampling_rate=16000, return_tensors="pt", **padding)
    made = model.generate(
        features.input_features,
        return_timestamps=timestamps or is_long,
        return_segments=True,
        **{"task": "transcribe"} | options,
    )
    first, length = model.generation_config.no_timestamps_token_id, len(samples) / 16000
    return [
        (
            min(float(each["start"]), length),
            min(float(each["end"]), length),
            tokenizer.decode([t for t in each["tokens"] if t < first], skip_special_tokens=True),
        )
        for each in made["segments"][0]
    ]


def cues_in(srt):
    def seconds(time):
        hours, minutes, rest = time.split(":")
        return 3600 * int(hours) + 60 * int(minutes) + float(rest.replace(",", "."))

    cues = [cue.split("\n") for cue in srt.split("\n\n")[:-1]]
    assert [int(number) for number, _, _ in cues] == list(range(1, len(cues) + 1))
    return [(*map(seconds, times.split(" --> ")), text) for _, times, text in cues]


def save_classifier_and_photo():
    """As `tiny` and `photo.png`. Returns transformers' labels, the likeliest first."""
    import transformers
    from PIL import Image

    labels = ["cat", 'a "dog"', "größe", "bird", "fish", "boat", "tree"]
    sizes = {"embedding_size": 16, "hidden_sizes": [16, 32], "depths": [1, 1]}
    config = transformers.ResNetConfig(**sizes, id2label=dict(enumerate(labels)))
    model = transformers.ResNetForImageClassification(config).eval()
    model.save_pretrained("tiny")
    processor = transformers.ConvNextImageProcessorPil(size={"shortest_edge": 32})
    processor.save_pretrained("tiny")
    coarse = np.random.default_rng(0).integers(256, size=(7, 9, 3), dtype=np.uint8)
    image = Image.fromarray(coarse).resize((120, 77))
    image.save("photo.png")
    with torch.no_grad():
        expected = model(**processor(image, return_tensors="pt")).logits[0].softmax(0)
    ranked = sorted(zip(labels, expected.tolist(), strict=True), key=lambda pair: -pair[1])
    return [(name, pytest.approx(value, abs=2e-4)) for name, value in ranked]


def label_probabilities(program_output):
    rows = (line.split("\t") for line in program_output.splitlines())
    return [(name, float(probability)) for probability, name in rows]
