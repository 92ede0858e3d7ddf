"""`transcribe` and its server, under the sanitisers, against transformers. A window is 2 s here."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch

from support.exports import run, small_tokenizer
from support.sanitizers import build_sanitized
from support.servers import serving
from support.sshd import use_real_ssh
from support.task_models import cues_in, exported, in_new_folder, whisper_segments, write_wav
from triton_riscv.commands import run as run_command

LANGUAGES = ["en", "de", "fr"]


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    with in_new_folder(tmp_path_factory, sanitized=True):
        import transformers

        tokenizer = small_tokenizer()
        names = ["endoftext", "start of transcript", *LANGUAGES, "translate", "transcribe", "none"]
        tokenizer.add_tokens([f"<|{name}|>" for name in names], special_tokens=True)
        ids = {name: tokenizer.convert_tokens_to_ids(f"<|{name}|>") for name in names}
        end = dict.fromkeys(("eos_token_id", "pad_token_id", "bos_token_id"), ids["endoftext"])
        end["decoder_start_token_id"] = ids["start of transcript"]
        sizes = {"layers": 2, "attention_heads": 2, "ffn_dim": 48}
        sizes = {f"{half}_{k}": v for half in ("encoder", "decoder") for k, v in sizes.items()}
        sizes |= {"max_source_positions": 100, "max_target_positions": 24, "num_mel_bins": 20}
        config = transformers.WhisperConfig(
            vocab_size=len(tokenizer) + 101, d_model=32, init_std=0.35, **sizes, **end
        )
        model = transformers.WhisperForConditionalGeneration(config).eval()
        is_word = [tokenizer.decode([token]).strip().isalnum() for token in range(len(tokenizer))]
        model.generation_config = transformers.GenerationConfig(
            **end,
            max_length=24,
            suppress_tokens=[
                t for t, is_kept in enumerate(is_word) if not is_kept and t != end["eos_token_id"]
            ],
            begin_suppress_tokens=[end["eos_token_id"]],
            lang_to_id={f"<|{code}|>": ids[code] for code in LANGUAGES},
            task_to_id={task: ids[task] for task in ("transcribe", "translate")},
            no_timestamps_token_id=ids["none"],
            max_initial_timestamp_index=10,
            is_multilingual=True,
        )
        extractor = transformers.WhisperFeatureExtractor(feature_size=20, chunk_length=2)
        for each in model, extractor, tokenizer:
            each.save_pretrained("tiny")
        return exported("--host"), (model, extractor, tokenizer)


def recorded(seconds, seed=0):
    chance, times = np.random.default_rng(seed), np.arange(int(seconds * 16000)) / 16000
    sweep = np.sin(2 * np.pi * chance.uniform(100, 900) * times * (1 + times))
    return write_wav("audio.wav", 0.3 * sweep + chance.normal(0, 0.02, len(times)))


def as_cues(segments):
    kept = ((start, end, text.lstrip().replace("\n", " ")) for start, end, text in segments)
    return [(pytest.approx(a, abs=1e-3), pytest.approx(b, abs=1e-3), t) for a, b, t in kept if t]


def as_text(segments):
    return "".join(text for _, _, text in segments).lstrip()


@pytest.mark.parametrize("seconds", [2, 2.005, 2.011, 5.3, 9])
def test_the_subtitles_are_those_of_transformers(made, seconds):
    folder, whisper = made
    for seed in range(3):
        expected = whisper_segments(*whisper, recorded(seconds, seed), timestamps=True)
        assert cues_in(run(folder / "transcribe", "audio.wav", "--format=srt")) == as_cues(expected)
    if seconds > 2.005:
        assert run(folder / "transcribe", "audio.wav") == as_text(expected) + "\n"


def test_short_audio_languages_and_translation(made):
    folder, whisper = made
    texts = set()
    for seconds, flags, options in [
        (0.001, [], {}),
        (0.7, [], {}),
        (0.7, ["--language=de"], {"language": "de"}),
        (0.7, ["--language=French"], {"language": "fr"}),
        (0.7, ["--language=fr", "--translate"], {"language": "fr", "task": "translate"}),
    ]:
        # A random model writes timestamps unasked, and transformers then goes on into the padding.
        expected = as_text(whisper_segments(*whisper, recorded(seconds), **options))
        found = run(folder / "transcribe", "audio.wav", *flags)[:-1]
        assert found and expected.startswith(found)
        texts.add(found)
    assert len(texts) >= 4
    assert "the language 'xx'" in run(folder / "transcribe", "audio.wav", "--language=xx", status=2)
    assert "-: the file is empty" in run(folder / "transcribe", "-", status=1)


def test_the_c_library_stops_early_and_leaks_nothing(made, tmp_path):
    folder, whisper = made
    expected = as_text(whisper_segments(*whisper, recorded(9)))
    sources = [Path(__file__).with_name("use_transcriber.c"), folder / "libmodel.a"]
    program = build_sanitized(tmp_path / "use", sources, [f"-iquote{folder}"])
    leaks = {"ASAN_OPTIONS": "detect_leaks=1", "TRITON_RISCV_THREADS": "1"}
    with open("audio.wav", "rb") as audio:
        output = subprocess.check_output([program, folder / "weights.bin"], stdin=audio, env=leaks)
    stopped, whole = (line.lstrip() for line in output.decode().splitlines())
    assert whole == expected and whole.startswith(stopped) and 0 < len(stopped) < len(whole)


def test_as_risc_v_code_under_qemu_and_on_a_board(made, tmp_path, monkeypatch, capfd):
    folder, whisper = made
    program = exported(model=str(folder.with_name("tiny"))) / "transcribe"
    expected = as_cues(whisper_segments(*whisper, recorded(3), timestamps=True))
    assert cues_in(run(program, "audio.wav", "--format=srt")) == expected
    use_real_ssh(tmp_path / "board", monkeypatch)
    capfd.readouterr()
    assert run_command.main([str(program), "audio.wav", "--format", "srt"]) == 0
    assert cues_in(capfd.readouterr().out) == expected


def test_the_server(made):
    folder, (model, extractor, _) = made
    samples = recorded(5.3)
    features = extractor(samples, sampling_rate=16000, truncation=False, return_tensors="pt")
    with torch.no_grad():
        detected = int(model.detect_language(features.input_features, num_segment_frames=200))
    names = ["english", "german", "french"]
    with serving(folder) as server:
        audio, file = server.client().audio, ("a.wav", Path("audio.wav").read_bytes())
        for form in "text", "srt", "vtt":
            reply = audio.transcriptions.create(model="any", file=file, response_format=form)
            assert reply == run(folder / "transcribe", "audio.wav", "--format", form)
        assert reply.startswith("WEBVTT\n\n00:00:00.")
        whole = audio.transcriptions.create(model="any", file=file, response_format="verbose_json")
        assert whole.language == names[detected - model.generation_config.lang_to_id["<|en|>"]]
        assert (
            whole.duration == 5.3 and "".join(s.text for s in whole.segments).strip() == whole.text
        )
        translated = audio.translations.create(model="any", file=file).text
        assert translated == run(folder / "transcribe", "audio.wav", "--translate")[:-1]

        import openai

        for options, message in [
            ({"file": ("a.wav", b"")}, "the file is empty"),
            ({"file": ("a.wav", b"text")}, "not WAV, FLAC or MP3"),
            ({"file": ("a.wav", bytes(27 << 20))}, "has more than"),
            ({"file": file, "prompt": "a"}, "prompt is not supported"),
            ({"file": file, "language": "xx"}, "the language 'xx'"),
        ]:
            with pytest.raises(openai.APIStatusError, match=message):
                audio.transcriptions.create(model="any", **options)
        form = {"Content_Type": "multipart/form-data; boundary=1234"}
        for body in (
            b"",
            b'--1234\r\nContent-Disposition: form-data; name="file"\r\n\r\n--1234--\r\n',
        ):
            assert server.ask("/v1/audio/transcriptions", body, **form)[0] == 400
