import gemlite
import pytest
import torch

from libraries.others.compare import normal

gemlite.set_autotune(False)  # its search has hundreds of tile sizes
# With rows that suit each. It has GEMV_SPLITK for one row of 8-bit weights.
KERNELS = {"GEMV": 1, "GEMV_REVSPLITK": 1, "GEMM_SPLITK": 5, "GEMM": 70}


def check(result, x, weight):
    expected = x.float() @ weight.float().T
    torch.testing.assert_close(result.float(), expected, rtol=0, atol=expected.abs().max() / 100)


@pytest.mark.parametrize("bits", [2, 4])
@pytest.mark.parametrize("kernel", KERNELS)
def test_grouped_weights(kernel, bits):
    codes = torch.randint(2**bits, (128, 256), device="cuda", dtype=torch.uint8)
    scales, zeros = normal(512, 1, dtype=torch.half) / 8, normal(512, 1, dtype=torch.half)
    layer = gemlite.helper.A16Wn().from_weights(codes, scales, zeros, bits, 64)
    x = normal(KERNELS[kernel], 256, dtype=torch.half)
    weight = (codes.view(-1, 64).float() - zeros) * scales
    check(layer.forward_manual(x, kernel), x, weight.view(128, 256))


def exact_in_int8(rows):
    codes = torch.randint(-127, 128, (rows, 256), device="cuda")
    codes[:, 0] = 127
    return (codes / 64).half()


@pytest.mark.parametrize("rows", [1, 5])
@pytest.mark.parametrize("scheme", ["A16W8_INT8", "A8W8_int8_dynamic"])
def test_int8_layers(scheme, rows):
    weight, x = exact_in_int8(128), exact_in_int8(rows)
    check(getattr(gemlite.helper, scheme)().from_weights(weight.clone())(x), x, weight)
