"""What a language model does only in a long text: LongRoPE, windows, chunks and branches."""

import pytest
import torch

from support.language_models import GROUPED, LLAMA4, VOCABULARY, check_greedy, score_error, tiny
from support.programs import need_component
from triton_riscv.commands import export

LONGROPE = {"rope_type": "longrope", "original_max_position_embeddings": 64}
LONGROPE |= {"short_factor": [1.0] * 8, "long_factor": [1.0, 1.0, 1.02, 1.1, 1.5, 4.0, 16.0, 40.0]}
YARN = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 50}


@pytest.fixture(autouse=True)
def transformers():
    need_component("transformers")


def with_rope(kind, rope, **changes):
    return tiny(kind, **GROUPED | changes, rope_parameters={"rope_theta": 1e4, **rope})


def checked(model, context=200):
    from triton_riscv.export.tasks.generation import self_check
    from triton_riscv.export.tasks.generation.kv_cache import CachedModel

    cached = CachedModel(model, context)
    with torch.no_grad():
        self_check.check(cached, print)
    return cached


@pytest.mark.parametrize(
    ("kind", "changes"),
    [
        ("phi3", {"original_max_position_embeddings": 64, "num_hidden_layers": 2}),
        pytest.param("llama", {}, marks=pytest.mark.slow),  # it keeps its cache as it crosses
    ],
)
def test_longrope_before_across_and_after_its_threshold(kind, changes):
    model = with_rope(kind, LONGROPE, **changes)
    assert export.main(["tiny", "-o", "out", "--host"]) == 0
    check_greedy(model, "out/generate", (1, 40, 58, 63, 64, 65, 129, 150))
    for length in 64, 65:
        assert score_error(model, "out/generate", [*range(length)]) < 1e-4


def test_the_check_sees_rotations_that_are_frozen_for_long_texts(monkeypatch):
    from triton_riscv.export.tasks.generation import rotary, self_check

    model = with_rope("llama", LONGROPE)
    monkeypatch.setattr(rotary, "_longest_short_text", lambda rotate, context: None)
    with pytest.raises(self_check.InputError, match="does not give its own results"):
        checked(model)


def test_the_check_sees_rotations_that_are_frozen_for_short_texts(monkeypatch):
    from triton_riscv.export.tasks.generation import kv_cache, self_check

    model = with_rope("llama", LONGROPE)
    monkeypatch.setattr(kv_cache, "current_place", lambda: (kv_cache._place.get()[0], 0))
    with pytest.raises(self_check.ContextLimitError, match="above 64 is refused"):
        checked(model)


@pytest.mark.parametrize(
    ("rope", "context"),
    [(YARN, 200), ({"rope_type": "dynamic", "factor": 4.0}, 200), (LONGROPE, 64)],
)
def test_other_rotations_have_one_table(rope, context):
    assert checked(with_rope("llama", rope), context).longest_short_texts() == set()


def test_dynamic_ntk_limits_the_context_to_where_it_begins():
    from triton_riscv.export.tasks.generation.limits import ContextLimitError

    model = with_rope("llama", {"rope_type": "dynamic", "factor": 4.0})
    with pytest.raises(ContextLimitError, match=r"above 200 .* changes with every further token"):
        checked(model, 300)


def test_each_layers_window_is_that_of_its_mask():
    window = {"sliding_window": 20, "layer_types": ["full_attention", "sliding_attention"]}
    model = tiny("qwen2", **GROUPED, **window, use_sliding_window=True)
    for layer in model.model.layers:
        layer.self_attn.sliding_window = 7  # only FlashAttention is told this
    assert [*checked(model).windows.values()] == [0, 20]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"attention_chunk_size": 48}, "above 48 is refused, as its attention is cut into chunks"),
        ({"floor_scale": 48}, "above 47 is refused, as its results then depend on its own cache"),
    ],
)
def test_what_llama_4_does_in_a_long_text_limits_its_context(changes, message, capsys):
    tiny("llama4_text", **LLAMA4 | changes)
    assert export.main(["tiny", "-o", "out", "--context", "100"]) == 1
    assert f"cannot export Llama4ForCausalLM: a --context {message}" in capsys.readouterr().err


@pytest.mark.slow
def test_a_context_that_was_not_asked_for_shrinks_to_the_limit(capsys):
    model = tiny("llama4_text", **LLAMA4, attention_chunk_size=48)
    assert export.main(["tiny", "-o", "out", "--host"]) == 0
    assert "note: the context is 48 tokens" in capsys.readouterr().err
    assert score_error(model, "out/generate", torch.randint(VOCABULARY, (48,)).tolist()) < 1e-4


@pytest.mark.parametrize("limit", [20, 150])
def test_a_branch_on_the_prompts_length_limits_the_context(limit, capsys, monkeypatch):
    from transformers.models.llama.modeling_llama import LlamaMLP

    tiny("llama", **GROUPED, num_hidden_layers=1)
    monkeypatch.setattr(LlamaMLP, "forward", lambda self, x: -x if x.shape[1] > limit else x)
    assert export.main(["tiny", "-o", "out", "--context", "200"]) == 1
    assert f"above {limit} is refused, as its code takes another path" in capsys.readouterr().err
