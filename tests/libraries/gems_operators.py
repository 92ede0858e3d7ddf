"""One call of each operator that test_flag_gems.py tries, with sizes that fill no block."""

from functools import partial

import torch
import torch.nn.functional as F

aten = torch.ops.aten
_generator = torch.Generator().manual_seed(0)


def normal(*shape):
    return torch.randn(shape, generator=_generator)


def integers(low, high, *shape):
    return torch.randint(low, high, shape, generator=_generator)


X, Y, Z = normal(3, 19, 45)
POSITIVE, UNIT = X.abs() + 0.25, X.sigmoid() * 0.98 + 0.01
ODD = torch.where(Y > 1, torch.nan, torch.where(Y < -1, X * torch.inf, X))
I, J, MASK = integers(-50, 50, 19, 45), integers(1, 9, 19, 45), Y > 0
ROW, COLUMN, WEIGHT = normal(45), normal(19), normal(21, 45)
ROWS, PLACES = integers(0, 19, 11), normal(19, 45).argsort(1)[:, :7].contiguous()
BATCH, OTHER_BATCH, IMAGE = normal(3, 19, 45), normal(3, 45, 21), normal(2, 6, 9, 11)
VOLUME, CHANNELS, LABELS = normal(1, 2, 4, 5, 6), normal(6), integers(0, 45, 19)
FILTERS = {1: normal(4, 19, 3), 2: normal(4, 6, 3, 3), 3: normal(3, 2, 2, 2, 2)}
BY_VALUE, SHUFFLED = normal(2, 1, 2, 40, 32), normal(19).argsort()[:11]
VALUES = normal(11, 45)

# Each is a function, and arguments that the test copies. After a hyphen, a name tells calls apart.
OPERATORS = {}


def each(owner, names, *arguments, again="", **options):
    for name in names.split():
        assert name + again not in OPERATORS
        OPERATORS[name + again] = partial(getattr(owner, name), **options), arguments


def gradient(name, function, x, *others):
    def differentiate(x, *others):
        result = function(x.requires_grad_(), *others)
        return torch.autograd.grad(result, x, result.detach())

    OPERATORS[f"{name}_backward"] = differentiate, (x, *others)


each(torch, "abs absolute angle arcsinh atan ceil cos cosh erf exp exp2 expm1 i0 neg relu", X)
each(torch, "round selu sigmoid signbit sin square tanh", X)
each(torch, "log log10 reciprocal rsqrt sqrt", POSITIVE)
each(torch, "acos logit tan", UNIT)
each(torch, "isfinite isinf isnan isneginf nan_to_num", ODD)
each(torch.special, "i0e i1", X)
each(F, "celu elu gelu hardsigmoid logsigmoid relu6 silu softplus softshrink", X)
each(torch.Tensor, "asinh_ floor_ sgn_ sinh_ zero_", X)
each(torch.Tensor, "arctanh_ digamma_ log1p_", UNIT)
each(aten, "hardswish_ alias_copy t_copy", X)
each(torch, "add sub mul div atan2 copysign fmin hypot logaddexp maximum minimum", X, Y)
each(torch, "eq ge greater gt le lt ne isclose allclose equal", I, J)
each(torch, "bitwise_and bitwise_or bitwise_left_shift bitwise_right_shift", I, J)
each(torch, "floor_divide remainder isin", I, J)
each(torch, "logical_and logical_or logical_xor", MASK, X > 0)
each(torch, "bitwise_not logical_not all any nonzero count_nonzero", MASK)
each(torch, "addcmul addcdiv lerp", X, Y, POSITIVE)
each(torch, "clamp clip", X, -0.5, 0.25)
each(torch, "clamp_min fill", X, 0.25)
each(torch, "pow polar", POSITIVE, Y)
each(torch, "threshold", X, 0.1, 7.0)
each(torch, "where", MASK, X, Y)
each(torch, "masked_fill", X, MASK, 3.0)
each(torch, "masked_select", X, MASK)
each(torch, "masked_scatter", X, MASK, Z)
each(torch.Tensor, "to", X, torch.bfloat16)
each(torch.Tensor, "copy_", X, ROW)

each(torch, "sum mean prod amax argmax argmin max min std var var_mean", X, 1)
each(torch, "cumsum cummax cummin softmax log_softmax sort", X, 1)
each(torch, "sum mean prod amax argmax argmin max min std var", BATCH, 1, again="-middle")
each(torch, "cumsum cummax softmax log_softmax sort", BATCH, 1, again="-middle")
each(torch, "sum mean prod argmax argmin max min std var", X, again="-all")
each(torch, "aminmax", X, dim=0)
each(torch, "topk", X, 5)
each(torch, "quantile", X, torch.tensor([0.3]), 1)
each(torch, "trace tril triu diag diag_embed", X)
each(torch, "unique unique_consecutive bincount", LABELS)
each(torch.linalg, "vector_norm", X, dim=1)
each(aten, "_safe_softmax", X, 1)

each(torch, "mm", X, WEIGHT.T)
each(torch, "addmm", normal(21), X, WEIGHT.T)
each(torch, "bmm", BATCH, OTHER_BATCH)
each(torch, "baddbmm", normal(3, 19, 21), BATCH, OTHER_BATCH)
each(torch, "mv", X, ROW)
each(torch, "addmv", COLUMN, X, ROW)
each(torch, "addr", X, COLUMN, ROW)
each(torch, "dot vdot", ROW, ROW)
each(torch, "kron", X, normal(2, 3))

each(torch, "cat stack hstack vstack", [X, Y])
each(torch, "flip", X, [1])
each(torch, "roll", X, 3, 1)
each(torch.Tensor, "repeat tile", X, (2, 3))
each(torch, "repeat_interleave", X, 2, 0)
each(torch, "gather", X, 1, PLACES)
each(torch, "scatter", X, 1, PLACES, Y)
each(torch.Tensor, "scatter_add_", X, 1, PLACES, Y)
each(torch, "index_select", X, 0, ROWS)
each(torch, "index_add", X, 0, ROWS, VALUES)
each(torch, "index_put", X, [SHUFFLED], VALUES)
each(aten, "index", X, [ROWS])
each(torch, "select_scatter", X, ROW, 0, 3)
each(torch, "slice_scatter", X, VALUES, 0, 2, 13)
each(torch, "constant_pad_nd", X, (1, 2, 3, 0), 0.5)
each(aten, "reflection_pad1d replication_pad1d", BATCH, (2, 3))
each(aten, "reflection_pad2d", IMAGE, (2, 1, 0, 3))
each(aten, "replication_pad3d", VOLUME, (2, 1, 0, 3, 1, 1))
each(torch, "zeros ones", (19, 45))
each(torch, "zeros_like ones_like", X)
each(torch, "full", (19, 45), 2.5)
each(torch, "full_like", X, 2.5)
each(torch, "arange linspace", -3, 100, 7)
each(torch, "logspace", -1, 1, 45)
each(torch, "eye", 19, 45)

each(F, "embedding", ROWS, X)
each(F, "one_hot", LABELS, 45)
each(F, "glu", IMAGE, 1)
each(F, "prelu", IMAGE, CHANNELS)
each(F, "layer_norm", X, (45,), ROW, ROW)
each(F, "rms_norm", X, (45,), ROW, 1e-5)
each(F, "group_norm", IMAGE, 3, CHANNELS, CHANNELS)
each(F, "batch_norm", IMAGE, CHANNELS, CHANNELS.abs(), CHANNELS, CHANNELS, True)
each(aten, "_weight_norm_interface", X, COLUMN[:, None])
each(F, "mse_loss soft_margin_loss", X, Y.sign())
each(F, "margin_ranking_loss", X, Y, Z.sign())
each(F, "nll_loss cross_entropy", X, LABELS)
each(F, "conv1d", BATCH, FILTERS[1])
each(F, "conv2d", IMAGE, FILTERS[2], normal(4), 2, 1)
each(F, "conv3d", VOLUME, FILTERS[3])
each(F, "avg_pool2d max_pool2d", IMAGE, 3, 2, 1)
each(F, "pixel_unshuffle", normal(2, 3, 6, 10), 2)
each(aten, "upsample_nearest1d _upsample_nearest_exact1d", BATCH, [70])
each(aten, "upsample_linear1d", BATCH, [70], False)
each(aten, "upsample_nearest2d", IMAGE, [13, 20])
each(aten, "upsample_bicubic2d _upsample_bicubic2d_aa", IMAGE, [13, 20], False)
each(aten, "upsample_nearest3d", VOLUME, [6, 7, 9])
each(F, "scaled_dot_product_attention", BY_VALUE[0], BY_VALUE[1], BY_VALUE[0], is_causal=True)

for name in "elu", "gelu", "silu", "sigmoid", "tanh", "relu":
    gradient(name, getattr(F, name), X)
gradient("softmax", torch.softmax, X, 1)
gradient("log_softmax", torch.log_softmax, X, 1)
gradient("glu", F.glu, IMAGE, 1)
gradient("layer_norm", F.layer_norm, X, (45,), ROW, ROW)
gradient("group_norm", F.group_norm, IMAGE, 3, CHANNELS, CHANNELS)
gradient("batch_norm", F.batch_norm, IMAGE, None, None, CHANNELS, CHANNELS, True)
gradient("nll_loss", F.nll_loss, X, LABELS)
gradient("embedding", lambda table, rows: F.embedding(rows, table), X, ROWS)
gradient("gather", torch.gather, X, 1, PLACES)
gradient("select", torch.select, X, 1, 3)
gradient("slice", torch.narrow, X, 1, 3, 7)
gradient("diagonal", torch.diagonal, X)
gradient("unfold", torch.Tensor.unfold, X, 1, 5, 2)
gradient("avg_pool2d", F.avg_pool2d, IMAGE, 3, 2, 1)
gradient("max_pool2d", F.max_pool2d, IMAGE, 3, 2, 1)
gradient("conv2d", F.conv2d, IMAGE, FILTERS[2])

# Random ones, each with the mean and the deviation of its 20,000 values.
MANY = 20_000
RANDOM = {
    "rand": (lambda: torch.rand(MANY), 0.5, 12**-0.5),
    "randn": (lambda: torch.randn(MANY), 0, 1),
    "rand_like": (lambda: torch.rand_like(torch.empty(MANY)), 0.5, 12**-0.5),
    "randn_like": (lambda: torch.randn_like(torch.empty(MANY)), 0, 1),
    "uniform_": (lambda: torch.empty(MANY).uniform_(1, 3), 2, 3**-0.5),
    "normal_": (lambda: torch.empty(MANY).normal_(1, 2), 1, 2),
    "exponential_": (lambda: torch.empty(MANY).exponential_(2), 0.5, 0.5),
    "bernoulli_": (lambda: torch.empty(MANY).bernoulli_(0.2), 0.2, 0.4),
    "native_dropout": (lambda: torch.native_dropout(torch.ones(MANY), 0.2, True)[0], 1, 0.5),
    "multinomial": (lambda: torch.multinomial(torch.tensor([4.0, 1]), MANY, True), 0.2, 0.4),
    "randperm": (lambda: torch.randperm(1000), 499.5, 1000 * 12**-0.5),
}
