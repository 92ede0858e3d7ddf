"""Exports a Whisper model."""

from pathlib import Path

import transformers
from transformers import GenerationConfig
from transformers.models.whisper.tokenization_whisper import LANGUAGES

from ....deploy.program import c_string
from ....errors import InputError
from ....kernels.tiles import chosen_for
from ....kernels.weight_formats import WEIGHT_FORMATS
from ....torch.tracing.modules import Example, lower_module
from ....torch.tracing.state import Call
from ...codegen.literals import c_array, c_struct
from ...folder import RUN, Progress, check_destination, write_folder
from ...machine import Machine
from ...plan.planner import make_plan
from ...tokenizer.pipeline import c_tokenizer
from ...tokenizer.tables import Tables, UnsupportedError
from ..generation.description import LLM_FILES, SESSION_SERVER_FILES, c_llm
from ..generation.generation_config import end_tokens, settings_of
from ..generation.network import lower_model, spill_beside
from ..pretrained.c_task import INPUT_FILES, LIBRARY, c_task
from ..pretrained.options import Options
from ..pretrained.source import Source, load
from .spectrogram import BLOCK, Spectrogram

_TRANSCRIPT = "programs/io/transcript.c"
_PROGRAMS = {
    "transcribe": ("programs/transcribe.c", "programs/sessions.c", _TRANSCRIPT, *INPUT_FILES),
    "serve": ("programs/serve/transcriptions.c", _TRANSCRIPT, *SESSION_SERVER_FILES),
}
_UNFOLLOWED = ("condition_on_prev_tokens", "logprob_threshold", "no_speech_threshold")


def export_transcriber(
    source: Source, folder: Path, machine: Machine, progress: Progress, options: Options
) -> None:
    check_destination(folder, LIBRARY, [*RUN, *_PROGRAMS])
    extractor = load(transformers.AutoFeatureExtractor, source.name)
    tokenizer = load(transformers.AutoTokenizer, source.name)
    try:
        c_tokenizer(tokenizer, Tables())
    except UnsupportedError as why:
        raise InputError(f"cannot export {source.name}: {why}") from None
    tokens = _special_tokens(source, load(GenerationConfig, source.name), progress)
    with spill_beside(folder) as spill:
        model = lower_model(source, tokenizer, options, machine, spill, progress)
    progress("lowering the spectrogram")
    spectrogram = Spectrogram(extractor)
    with chosen_for(machine.cpu.target):
        example = Example(Call("forward", ((spectrogram.example(),), {})))
        (lowered,) = lower_module(spectrogram, [example], WEIGHT_FORMATS["f32"])
    tables, config = Tables(), model.generation_config
    llm = c_llm(
        source.name, tokenizer, end_tokens(settings_of(config)), progress, tables,
        vocabulary=model.vocabulary, network=model.network, generation_config=config,
        takes_audio=True,
    )  # fmt: skip
    inner = c_struct(
        tokens,
        sample_rate=extractor.sampling_rate,
        hop=extractor.hop_length,
        frame_samples=extractor.n_fft,
        bands=extractor.feature_size,
        window=extractor.nb_max_frames,
        frames_per_timestamp=extractor.nb_max_frames // source.config.max_source_positions,
        spectrogram=len(model.entry_points),
        block=BLOCK,
    )
    languages = _c_languages(config)
    transcriber = c_struct(
        llm=f"&{LIBRARY}_llm",
        languages=c_array("const triton_riscv_language", languages),
        language_count=len(languages),
        tables=f"&(const struct triton_riscv_transcriber_tables){inner}",
    )
    task = c_task(
        {"llm": llm, "transcriber": transcriber},
        tables,
        programs=_PROGRAMS,
        library_files=("speech/*.c", "libraries/miniaudio.c", *LLM_FILES),
        vector_files=("libraries/speexdsp.c",),
        headers=("llm/session.h", "speech/transcriber.h"),
        inner_header="speech/speech.h",
    )
    plan = make_plan([*model.entry_points, lowered._replace(name="spectrogram")])
    write_folder(plan, folder, LIBRARY, machine, task, progress)


def _knows_many_languages(config: GenerationConfig) -> bool:
    return bool(getattr(config, "is_multilingual", True) and getattr(config, "lang_to_id", None))


def _special_tokens(source: Source, config: GenerationConfig, progress: Progress) -> dict[str, int]:
    settings = settings_of(config)
    needed = ["no_timestamps_token_id", "eos_token_id"]
    needed += ["task_to_id"] if _knows_many_languages(config) else []
    for name in needed:
        if getattr(config, name, None) is None:
            raise InputError(
                f"cannot export {source.name}: its generation_config.json lacks {name}. Take that "
                "file from the Whisper model that it was tuned from"
            )
    unfollowed = [name for name in _UNFOLLOWED if getattr(config, name, None)]
    if unfollowed := unfollowed + (["num_beams"] if settings.get("num_beams", 1) > 1 else []):
        progress(f"warning: transcribe is greedy, and does not follow {', '.join(unfollowed)}")
    tasks = getattr(config, "task_to_id", None) or {}
    latest = getattr(config, "max_initial_timestamp_index", None)
    return {
        "end_token": end_tokens(settings)[0],
        "transcribe_token": tasks.get("transcribe", 0),
        "translate_token": tasks.get("translate", 0),
        "no_timestamps_token": config.no_timestamps_token_id,
        "latest_first_timestamp": source.config.vocab_size if latest is None else latest,
    }


def _c_languages(config: GenerationConfig) -> list[str]:
    tokens = config.lang_to_id if _knows_many_languages(config) else {}
    codes = {token: text.strip("<|>") for text, token in tokens.items()}
    return [
        c_struct(code=c_string(code), name=c_string(LANGUAGES.get(code, code)), token=token)
        for token, code in sorted(codes.items())
    ]
