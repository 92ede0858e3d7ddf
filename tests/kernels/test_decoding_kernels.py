"""What the kernels have for decoding: scales for groups, and a KV cache in blocks of integers."""

import numpy as np
import pytest

from triton_riscv import kernels
from triton_riscv.compilation.target import Target
from triton_riscv.kernels import flash_attention, tiles
from triton_riscv.kernels.packing import pack_groups

pytestmark = pytest.mark.kernel
COLUMNS = 70


def weights(bits, scale_type, depth, group):
    random, limit = np.random.default_rng(bits), 1 << bits - 1
    values = random.integers(-limit, limit, (depth, COLUMNS), "int8")
    scales = random.uniform(-127, 127, (-(-depth // group), COLUMNS)).astype(scale_type)
    by_column = random.lognormal(0, 9, COLUMNS).astype("float32")
    matrix = values * scales.astype("float64").repeat(group, 0)[:depth] * by_column
    return pack_groups(values, scales, by_column, bits=bits), matrix


def error(found, a, matrix):
    return (abs(found - a @ matrix) / (abs(a) @ abs(matrix))).max()


@pytest.mark.parametrize(
    ("bits", "scale_type", "many_rows_error"),
    [(4, "int8", 4e-3), (4, "float16", 1e-6), (8, "float16", 1e-6)],  # GGUF's are not rounded again
)
@pytest.mark.parametrize(("depth", "group"), [(96, 32), (576, 128)])
def test_a_row_has_the_same_results_beside_any_others(
    bits, scale_type, many_rows_error, depth, group
):
    packed, matrix = weights(bits, scale_type, depth, group)
    a = np.random.default_rng(0).standard_normal((9, depth), "float32")
    a[1] *= 1e-39  # too small for a unit, so it is multiplied in floats
    four = kernels.matmul(a[:4], packed)
    assert error(four[[0, 2, 3]], a[[0, 2, 3]], matrix) < 4e-3
    large = abs(a[1] @ matrix) > 1e-36
    assert np.allclose(four[1][large], (a[1] @ matrix)[large], rtol=1e-3, atol=0)
    for first, end in (0, 2), (1, 4), (2, 4):
        assert kernels.matmul(a[first:end], packed).tobytes() == four[first:end].tobytes()
    for integers in False, True:
        found = kernels.matmul(a[2:], packed, integers=integers)
        assert error(found, a[2:], matrix) < many_rows_error

    a[2, 40] = np.nan
    assert np.isnan(kernels.matmul(a[:4], packed)).any(1).tolist() == [False, False, True, False]


@pytest.mark.parametrize(("window", "dtype"), [(0, "int8"), (70, "int8"), (70, "int16")])
def test_attention_takes_keys_in_blocks_and_in_integers(window, dtype):
    random = np.random.default_rng(0)
    q = random.standard_normal((1, 4, 3, 16), "float32")
    most = np.iinfo(dtype).max
    k, v = random.integers(-most, most + 1, (2, 1, 2, 192, 16), dtype)
    k_scales, v_scales = (random.uniform(0.127, 2.54, (2, 1, 2, 192)) / most).astype("float32")
    options = {"positions": np.array([130, 131, 150]), "window": window}
    expected = kernels.attention(q, k * k_scales[..., None], v * v_scales[..., None], **options)
    v_scales[..., 151:] = v_scales[..., : 61 if window else 0] = np.nan  # never read
    in_blocks = k.reshape(1, 2, 3, 64, 16).swapaxes(3, 4).copy().swapaxes(3, 4)
    found = kernels.attention(q, in_blocks, v, k_scales=k_scales, v_scales=v_scales, **options)
    np.testing.assert_allclose(found, expected, atol=1e-5)
    with pytest.raises(ValueError, match="both k_scales and v_scales"):
        kernels.attention(q, k, v, k_scales=k_scales)


def test_long_attention_is_the_same_with_a_launch_for_each_head(monkeypatch):
    with tiles.chosen_for(Target("rv64gcv", "spacemit-x60", "riscv64-unknown-linux-gnu")):
        assert tiles.heads_take_turns(24, 1500, 128, 6)
        assert not tiles.heads_take_turns(4, 1500, 128, 6)
        assert not tiles.heads_take_turns(24, 100, 128, 6)
    random = np.random.default_rng(0)
    q = random.standard_normal((2, 4, 70, 16), "float32")
    k, v = random.standard_normal((2, 2, 2, 90, 16), "float32")
    mask = random.standard_normal((2, 4, 70, 90), "float32")
    together = kernels.attention(q, k, v, mask=mask)
    monkeypatch.setattr(flash_attention, "heads_take_turns", lambda *sizes: True)
    np.testing.assert_array_equal(kernels.attention(q, k, v, mask=mask), together)
