"""A model's generation_config.json: what `generate` follows of it, and what an export refuses."""

import json
import math
from collections.abc import Callable, Iterable, Mapping
from itertools import accumulate
from typing import Any

from transformers import GenerationConfig, PreTrainedTokenizerBase

from ....errors import InputError
from ...codegen.literals import c_array, c_struct
from ...tokenizer.tables import Tables

Settings = Mapping[str, Any]
"""The fields of a `GenerationConfig` that are set."""

FOLLOWED = frozenset((
    "bad_words_ids", "begin_suppress_tokens", "encoder_no_repeat_ngram_size",
    "encoder_repetition_penalty", "eos_token_id", "exponential_decay_length_penalty",
    "forced_bos_token_id", "forced_eos_token_id", "max_length", "max_new_tokens", "min_length",
    "min_new_tokens", "no_repeat_ngram_size", "remove_invalid_values", "repetition_penalty",
    "sequence_bias", "stop_strings", "suppress_tokens",
    "decoder_start_token_id", "early_stopping", "length_penalty", "num_beams",
))  # fmt: skip

REFUSED: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "assistant_ensemble_weight": ("a mixture with a draft model", bool),
    "cache_implementation": ("a quantised KV cache", lambda kind: kind == "quantized"),
    "constraints": ("constrained beam search", bool),
    "dola_layers": ("DoLa decoding", bool),
    "force_words_ids": ("constrained beam search", bool),
    "guidance_scale": ("classifier-free guidance", lambda scale: scale != 1),
    "is_assistant": ("a draft model's early stop", bool),
    "max_time": ("a limit of time", lambda seconds: True),
    "num_beam_groups": ("beam search in groups", lambda groups: groups != 1),
    "penalty_alpha": ("contrastive search", bool),
    "token_healing": ("token healing", bool),
    "watermarking_config": ("a watermark", lambda watermark: True),
}
"""What each asks for, and whether a value does ask for it."""

WITHOUT_EFFECT = frozenset((
    # Of sampling, which the flags of `generate` choose.
    "do_sample", "epsilon_cutoff", "eta_cutoff", "min_p", "num_return_sequences", "temperature",
    "top_h", "top_k", "top_p", "typical_p",
    # Of beam search in groups, and of contrastive search.
    "diversity_penalty", "low_memory",
    # Of speculative decoding, which gives the same text.
    "assistant_confidence_threshold", "assistant_early_exit", "assistant_lookbehind",
    "max_matching_ngram_size", "num_assistant_tokens", "num_assistant_tokens_schedule",
    "prompt_lookup_num_tokens", "speculation_type", "target_lookbehind", "use_mtp",
    # Of speed and memory.
    "cache_config", "compile_config", "continuous_batching_config", "disable_compile",
    "max_cache_len", "prefill_chunk_size", "use_cache",
    # Of what is returned beside the text.
    "output_attentions", "output_hidden_states", "output_logits", "output_scores",
    "renormalize_logits", "return_dict_in_generate",
    # Of batches, of calls without a prompt, and of the file itself.
    "bos_token_id", "pad_token_id",
    "_from_model_config", "transformers_version",
))  # fmt: skip
"""These leave the greedy text as it is."""

_LARGEST_COUNT = 2**31 - 1
_MOST_BEAMS = 64
_EARLY_STOPPING = {
    False: "WHEN_UNLIKELY_TO_IMPROVE",
    True: "WHEN_ALL_HAVE_ENDED",
    "never": "WHEN_SURE",
}
_NO_TEXT = b"\xff"  # no stop string holds this byte


def check_file(source: str) -> None:
    """Before any weight is fetched."""
    try:
        generation_config = GenerationConfig.from_pretrained(source)
    except OSError as error:
        # transformers would take a file that it cannot parse for one that is absent.
        if isinstance(cause := error.__context__, json.JSONDecodeError | UnicodeDecodeError):
            raise InputError(f"cannot read generation_config.json of {source}: {cause}") from None
    except (ValueError, TypeError) as error:
        raise InputError(f"cannot read generation_config.json of {source}: {error}") from None
    else:
        settings_of(generation_config)


def settings_of(generation_config: GenerationConfig) -> Settings:
    """Refuses what `generate` cannot follow. `generation_config` may be None."""
    if generation_config is None:
        return {}
    # transformers keeps a field that it does not know, and never reads it.
    fields = type(generation_config)().to_dict()
    values = {name: getattr(generation_config, name, None) for name in fields}
    settings = {name: value for name, value in values.items() if value is not None}
    for name in sorted(settings.keys() - FOLLOWED - WITHOUT_EFFECT):
        what, is_asked = REFUSED.get(name, ("a setting of a newer transformers", bool))
        if is_asked(settings[name]):
            raise InputError(
                f"cannot export with {name} = {settings[name]!r} in generation_config.json: "
                f"generate cannot follow {what}. To do without it, remove it from that file in a "
                "copy of the model's folder"
            )
    return settings


def end_tokens(settings: Settings) -> list[int]:
    """A negative one stands for none."""
    return [token for token in _tokens(settings, "eos_token_id") if 0 <= token <= _LARGEST_COUNT]


def sampling_flags(settings: Settings) -> str:
    """The flags of `generate` for the sampling that the model's authors chose, if they did."""
    if not settings.get("do_sample"):
        return ""
    defaults = {
        "temperature": 1,
        "top_k": 50,
        "top_p": None,
        "min_p": None,
    }  # those of transformers
    values = {name: settings.get(name, default) for name, default in defaults.items()}
    return " ".join(f"--{k.replace('_', '-')} {value}" for k, value in values.items() if value)


def start_token(settings: Settings, vocabulary: int) -> int:
    """Of the text that follows an encoder."""
    name = "decoder_start_token_id" if "decoder_start_token_id" in settings else "bos_token_id"
    if len(tokens := _known(name, _tokens(settings, name), vocabulary)) != 1:
        raise _invalid("decoder_start_token_id", settings.get(name), "one token")
    return tokens[0]


def c_beam_settings(settings: Settings) -> str:
    """The `struct beam_settings` of internal.h."""
    if (beams := _count(settings, "num_beams")) > _MOST_BEAMS:
        raise _invalid("num_beams", beams, f"at most {_MOST_BEAMS}")
    penalty = settings.get("length_penalty", 1)
    if not isinstance(penalty, int | float) or not math.isfinite(penalty):
        raise _invalid("length_penalty", penalty, "a number")
    stopping = _EARLY_STOPPING[settings.get("early_stopping", False)]
    return c_struct(count=beams, length_penalty=_c_float(penalty), early_stopping=stopping)


def c_logits_processors(settings: Settings, tables: Tables, vocabulary: int) -> str:
    """The `struct logits_processors` of sampling.h."""

    def token_set(name: str) -> str:
        """One that the model lacks is never chosen anyway."""
        return tables.span(sorted({t for t in _tokens(settings, name) if 0 <= t < vocabulary}))

    def forced(name: str) -> str:
        return tables.span(_known(name, _tokens(settings, name), vocabulary))

    biases = [
        c_struct(prefix=tables.span(tokens[:-1]), token=tokens[-1], bias=_c_float(bias))
        for tokens, bias in _sequence_biases(settings, vocabulary)
    ]
    decay_start, decay_factor = _decay(settings)
    return c_struct(
        sequence_biases=c_array("const struct sequence_bias", biases),
        sequence_bias_count=len(biases),
        repetition_penalty=_penalty(settings, "repetition_penalty"),
        encoder_repetition_penalty=_penalty(settings, "encoder_repetition_penalty"),
        no_repeat_ngram_size=_count(settings, "no_repeat_ngram_size"),
        encoder_no_repeat_ngram_size=_count(settings, "encoder_no_repeat_ngram_size"),
        eos_tokens=token_set("eos_token_id"),
        min_length=0 if "min_new_tokens" in settings else _count(settings, "min_length"),
        min_new_tokens=_count(settings, "min_new_tokens"),
        forced_bos_tokens=forced("forced_bos_token_id"),
        forced_eos_tokens=forced("forced_eos_token_id"),
        remove_invalid_values=int(settings.get("remove_invalid_values") is True),
        decay_start=decay_start,
        decay_factor=_c_float(decay_factor),
        suppress_tokens=token_set("suppress_tokens"),
        begin_suppress_tokens=token_set("begin_suppress_tokens"),
    )


def c_stopping_criteria(
    settings: Settings, tables: Tables, vocabulary: int, tokenizer: PreTrainedTokenizerBase
) -> str:
    """The `struct stopping_criteria` of stopping_criteria.h. `tokenizer` may be None."""
    lengths = {name: _count(settings, name) for name in ("max_new_tokens", "max_length")}
    strings = _listed(settings.get("stop_strings", []))
    if not strings:
        return c_struct(**lengths)
    if not all(isinstance(string, str) and string for string in strings):
        raise _invalid("stop_strings", strings, "a list of texts, none of them empty")
    if tokenizer is None:
        raise InputError("generation_config.json has stop_strings, but the model has no tokeniser")
    spellings = _spellings(tokenizer, vocabulary)
    return c_struct(
        **lengths,
        stop_strings=c_array("const struct span", (tables.span(s.encode()) for s in strings)),
        stop_string_count=len(strings),
        token_starts=tables.span(accumulate(map(len, spellings), initial=0)),
        token_bytes=f"(const unsigned char *){tables.blob(b''.join(spellings))}",
    )


def _spellings(tokenizer: PreTrainedTokenizerBase, vocabulary: int) -> list[bytes]:
    """Each token's bytes, as transformers sees them when it looks for a stop string."""
    from transformers import StopStringCriteria

    mode = StopStringCriteria._get_stop_string_matching_mode(tokenizer)
    texts, ids = StopStringCriteria.clean_tokenizer_vocab(tokenizer, stop_string_matching_mode=mode)
    spelled = dict(zip(ids, texts if mode else map(str.encode, texts), strict=True))
    return [spelled.get(token, _NO_TEXT) for token in range(vocabulary)]


def _sequence_biases(settings: Settings, vocabulary: int) -> list[tuple[list[int], float]]:
    """Bad words among them: no processor between the two in transformers undoes a ban."""
    from transformers import NoBadWordsLogitsProcessor, SequenceBiasLogitsProcessor

    readers = {
        "sequence_bias": SequenceBiasLogitsProcessor,
        "bad_words_ids": lambda words: NoBadWordsLogitsProcessor(words, end_tokens(settings)),
    }
    biases = []
    for name, read in readers.items():
        if not settings.get(name):
            continue
        try:
            by_tokens = read(settings[name]).sequence_bias
        except (ValueError, TypeError, IndexError) as error:
            raise InputError(f"{name} in generation_config.json is not valid: {error}") from None
        if () in by_tokens:
            raise _invalid(name, settings[name], "free of empty sequences")
        biases += [(_known(name, tokens, vocabulary), bias) for tokens, bias in by_tokens.items()]
    return biases


def _decay(settings: Settings) -> tuple[int, float]:
    name = "exponential_decay_length_penalty"
    match settings.get(name):
        case None:
            return 0, 0
        case [int(start), int(factor) | float(factor)] if start >= 0 and factor > 0:
            return min(start, _LARGEST_COUNT), factor
    raise _invalid(name, settings[name], "a number of tokens and a factor above 0")


def _penalty(settings: Settings, name: str) -> str:
    penalty = settings.get(name, 1)
    if not isinstance(penalty, int | float) or not 0 < penalty < math.inf:
        raise _invalid(name, penalty, "a number above 0")
    return _c_float(0 if penalty == 1 else penalty)


def _count(settings: Settings, name: str) -> int:
    count = settings.get(name, 0)
    if not isinstance(count, int) or count < 0:
        raise _invalid(name, count, "a whole number from 0")
    return min(int(count), _LARGEST_COUNT)


def _tokens(settings: Settings, name: str) -> list[int]:
    tokens = _listed(settings.get(name, []))
    if not all(isinstance(token, int) for token in tokens):
        raise _invalid(name, settings[name], "a token or a list of tokens")
    return tokens


def _known(name: str, tokens: Iterable[int], vocabulary: int) -> list[int]:
    for token in tokens:
        if not 0 <= token < vocabulary:
            raise _invalid(f"a token of {name}", token, f"from 0 to {vocabulary - 1}")
    return list(tokens)


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _invalid(name: str, value: object, expected: str) -> InputError:
    return InputError(f"{name} in generation_config.json is {value!r}, but must be {expected}")


def _c_float(value: float) -> str:
    return repr(float(value)).replace("inf", "INFINITY").replace("nan", "NAN")
