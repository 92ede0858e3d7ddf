import pytest
import torch
import triton
from torchao.kernel import blockwise_quantization as blockwise
from torchao.kernel import intmm_triton
from torchao.prototype.quantized_training.int8_mm import scaled_int8_mm

from libraries.others.compare import normal

TILES = triton.Config({"BLOCK_M": 32, "BLOCK_N": 32, "BLOCK_K": 32, "GROUP_M": 8})


@pytest.fixture
def integers():
    a, b = (torch.randint(-9, 9, shape, device="cuda") for shape in [(40, 64), (64, 50)])
    return a.to(torch.int8), b.to(torch.int8), a @ b


def test_int8_product_with_block_pointers(integers):
    a, b, product = integers
    result = intmm_triton.int_matmul_kernel(a, b, torch.empty_like(product).int(), TILES)
    assert torch.equal(result, product.int())


def test_scaled_int8_product(integers):
    (a, b, product), scales = integers, normal(40, 1).expand(40, 50)
    result = intmm_triton.int_scaled_matmul_kernel(a, b, scales, normal(40, 50), TILES)
    torch.testing.assert_close(result, product * scales)


def test_an_autotuned_operator_for_cuda(integers):
    (a, b, product), rows, columns = integers, normal(40), normal(50)
    torch.testing.assert_close(
        scaled_int8_mm(a, b, rows, columns), product * rows[:, None] * columns
    )


def test_fp8_activations():
    values, scales = blockwise.fp8_blockwise_act_quant(x := normal(5, 256))
    torch.testing.assert_close(scales, x.view(5, 2, 128).abs().amax(2) / 448)
    expected = (x / scales.repeat_interleave(128, 1)).to(values.dtype)
    assert torch.equal(values.float(), expected.float())


def test_fp8_weights_there_and_back():
    values, scales = blockwise.fp8_blockwise_weight_quant(x := normal(128, 256))
    back = blockwise.fp8_blockwise_weight_dequant(values, scales)
    torch.testing.assert_close(back, values.float() * scales.repeat_interleave(128, 1))
    torch.testing.assert_close(back, x, rtol=1 / 16, atol=1e-4)


def test_fp8_product():
    a, a_scales = blockwise.fp8_blockwise_act_quant(normal(16, 128))
    b, b_scales = blockwise.fp8_blockwise_weight_quant(normal(128, 128))
    result = blockwise.blockwise_fp8_gemm(a, a_scales, b, b_scales)
    expected = (a.float() * a_scales) @ (b.float() * b_scales).T
    torch.testing.assert_close(result, expected.to(result.dtype), rtol=1e-2, atol=1e-3)
