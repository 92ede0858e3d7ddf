"""generation_config.json in `generate`, against transformers. The model's logits never change."""

import functools
import math
from itertools import pairwise

import pytest
import torch

from support.exports import generate_with_fixed_logits, ids_in, listed, run, small_tokenizer
from support.programs import need_component
from triton_riscv.errors import InputError
from triton_riscv.export.tasks.generation import description, generation_config

VOCABULARY, END = 424, 1
FAVOURITES = {70: 2.0, 80: 1.7, 90: 1.3, END: 1.1, 100: 0.9, 110: -0.2, 120: -0.3}
PROMPTS = [[5], [5, 70, 80, 70, 70, 90], [110, 120, 80, 80]]


@pytest.fixture(autouse=True)
def transformers():
    need_component("transformers")


def fixed_logits():
    logits = -1 - torch.rand(VOCABULARY, generator=torch.Generator().manual_seed(0))
    return logits.index_put((torch.tensor([*FAVOURITES]),), torch.tensor([*FAVOURITES.values()]))


def reference(logits, settings, prompt, **options):
    from transformers import GenerationConfig, GPT2Config, GPT2LMHeadModel

    sizes = {"n_embd": 4, "n_layer": 1, "n_head": 1, "bos_token_id": 0, "eos_token_id": END}
    model = GPT2LMHeadModel(GPT2Config(vocab_size=VOCABULARY, **sizes)).eval()
    model.lm_head.register_forward_hook(lambda _, inputs, result: logits.expand_as(result))
    model.generation_config = GenerationConfig(**{"eos_token_id": END} | settings)
    ids = torch.tensor([prompt])
    made = model.generate(ids, attention_mask=torch.ones_like(ids), do_sample=False, **options)
    return made[0, len(prompt) :].tolist()


@pytest.fixture
def build(tmp_path, monkeypatch):
    from transformers import GenerationConfig

    def build(settings, logits, tokenizer=None, **options):
        config = GenerationConfig(**{"eos_token_id": END} | settings)
        ends = generation_config.end_tokens(generation_config.settings_of(config))
        configured = functools.partial(description.generation_task, generation_config=config)
        monkeypatch.setattr(description, "generation_task", configured)
        return generate_with_fixed_logits(tmp_path, tokenizer, logits, ends, **options)

    return build


def test_every_field_of_transformers_is_classified_once():
    from transformers import GenerationConfig

    kinds = generation_config.FOLLOWED, generation_config.REFUSED, generation_config.WITHOUT_EFFECT
    assert sorted(name for kind in kinds for name in kind) == sorted(GenerationConfig().to_dict())


PENALTY = {"repetition_penalty": 2.5}
SETTINGS = [
    ({}, PENALTY),
    ({}, {"encoder_repetition_penalty": 1.6}),
    ({}, {"no_repeat_ngram_size": 3}),
    ({}, {"encoder_no_repeat_ngram_size": 2}),
    ({}, {"bad_words_ids": [[70, 70], [END], [80, 70, 80], [5, 70]]}),
    (PENALTY, {"sequence_bias": [[[120], 3.0], [[120, 120], -9.0], [[5, 90], math.inf]]}),
    (PENALTY, {"min_length": 9}),
    (PENALTY | {"min_length": 12}, {"min_new_tokens": 6}),
    ({}, {"forced_bos_token_id": 7, "forced_eos_token_id": [9, 8], "begin_suppress_tokens": [70]}),
    ({}, {"exponential_decay_length_penalty": [3, 1.2]}),
    ({}, {"suppress_tokens": [70, 5000], "eos_token_id": [-1, 80]}),
    ({}, {"suppress_tokens": list(range(VOCABULARY))}),
]


@pytest.mark.parametrize(("base", "settings"), SETTINGS, ids=["+".join(s) for _, s in SETTINGS])
def test_the_greedy_text_is_that_of_transformers(base, settings, build):
    def texts(settings):
        return [reference(fixed_logits(), settings, ids, max_new_tokens=16) for ids in PROMPTS]

    generate = build(base | settings, fixed_logits())
    found = [ids_in(run(generate, "--ids", listed(ids), "--tokens", 16)) for ids in PROMPTS]
    assert found == texts(base | settings) != texts(base)


def test_all_at_once_as_risc_v_code(build):
    settings = {name: value for _, each in SETTINGS[:-2] for name, value in each.items()}
    generate = build(settings, fixed_logits(), host=False)
    for ids in PROMPTS:
        expected = reference(fixed_logits(), settings, ids, max_new_tokens=30)
        assert ids_in(run(generate, "--ids", listed(ids), "--tokens", 30)) == expected


def test_a_ban_holds_in_sampling_too(build):
    generate = build({"suppress_tokens": [70]}, 20 * fixed_logits())
    flags = ["--ids", 5, "--tokens", 500, "--top-k", 2, "--temperature", 9, "--seed", 1]
    assert set(ids_in(run(generate, *flags))) == {80, 90}


def test_a_nan_is_an_error_unless_it_is_to_be_removed(build):
    logits = fixed_logits().index_fill(0, torch.tensor([70, 300]), math.nan)
    assert "logits are not finite" in run(build({}, logits), "--ids", 5, status=1)
    settings = {"remove_invalid_values": True, "max_new_tokens": 3}
    assert ids_in(run(build(settings, logits), "--ids", 5)) == reference(logits, settings, [5])


def test_the_models_length_is_the_default_of_tokens(build):
    generate = build({"max_length": 5}, fixed_logits())
    expected = reference(fixed_logits(), {"max_length": 5}, [5, 6])
    assert ids_in(run(generate, "--ids", "5,6")) == expected == [70] * 3
    assert len(ids_in(run(generate, "--ids", "5,6", "--tokens", 9))) == 9
    assert "max_length is 5; give --tokens" in run(generate, "--ids", "1,2,3,4,5", status=2)


def test_stop_strings_end_a_text_where_transformers_ends_it(build):
    tokenizer = small_tokenizer()
    text = tokenizer.encode("we'll never<|start|> Köln 你好 leagues")
    logits = torch.zeros(VOCABULARY)
    logits[text[0]] = 1
    biases = [[[a, b], 9.0] for a, b in pairwise(text)]
    strings = ["l nev", "r<|sta", "öln 你", "Zwe"]
    settings = {"sequence_bias": biases, "stop_strings": strings, "max_new_tokens": 20}
    generate = build(settings, logits, tokenizer)
    lengths = set()
    for ids in [tokenizer.encode("Z"), [VOCABULARY - 1], *([token] for token in text)]:
        expected = reference(logits, settings, ids, tokenizer=tokenizer)
        assert ids_in(run(generate, "--ids", listed(ids))) == expected
        lengths.add(len(expected))
    assert len(lengths) > 3
    assert len(ids_in(run(generate, "--ids", text[0], "--ignore-eos"))) == 20


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"num_beams": 65}, "num_beams in generation_config.json is 65, but must be at most 64"),
        ({"num_beams": 4, "num_beam_groups": 2}, "num_beam_groups = 2 .* beam search in groups"),
        ({"penalty_alpha": 0.6, "top_k": 4}, "penalty_alpha = 0.6"),
        ({"guidance_scale": 0.0}, "guidance_scale = 0.0"),
        ({"dola_layers": "high"}, "dola_layers = 'high'"),
        ({"force_words_ids": [[3]]}, "force_words_ids"),
        ({"watermarking_config": {"bias": 2.0}}, "watermarking_config"),
        ({"token_healing": True}, "token_healing"),
        ({"max_time": 3}, "max_time"),
        ({"cache_implementation": "quantized"}, "cache_implementation"),
        ({"repetition_penalty": "1.1"}, "repetition_penalty .* is '1.1', but must be a number"),
        ({"no_repeat_ngram_size": 2.5}, "no_repeat_ngram_size .* must be a whole number"),
        ({"bad_words_ids": [3]}, "bad_words_ids in generation_config.json is not valid"),
        ({"bad_words_ids": [[3, 424]]}, "a token of bad_words_ids .* must be from 0 to 423"),
        ({"sequence_bias": [[[], 1.0]]}, "sequence_bias .* free of empty sequences"),
        ({"forced_eos_token_id": 424}, "a token of forced_eos_token_id"),
        ({"suppress_tokens": ["a"]}, "suppress_tokens .* a list of tokens"),
        ({"exponential_decay_length_penalty": [3]}, "a number of tokens and a factor"),
        ({"stop_strings": "x"}, "has stop_strings, but the model has no tokeniser"),
    ],
    ids=lambda value: next(iter(value)) if isinstance(value, dict) else "",
)
def test_what_cannot_be_followed_is_named(settings, message, build):
    with pytest.raises(InputError, match=message):
        build(settings, fixed_logits())


def test_values_that_ask_for_nothing_are_taken():
    from transformers import GenerationConfig

    idle = {"num_beams": 1, "guidance_scale": 1.0, "penalty_alpha": 0, "token_healing": False}
    config = GenerationConfig(**idle, cache_implementation="static", chat_format="chatml")
    assert idle.items() <= generation_config.settings_of(config).items()


def test_a_field_of_a_newer_transformers_is_refused():
    from transformers import GenerationConfig

    class Newer(GenerationConfig):
        def __init__(self, mirostat=None):
            super().__init__()
            self.mirostat = mirostat

    with pytest.raises(InputError, match="mirostat = 2"):
        generation_config.settings_of(Newer(2))
