"""Sorts, scatters, masks and bags, compiled strictly, against eager torch."""

import pytest
import torch
import torch.nn.functional as F

from support.models import matches_eager

pytestmark = [pytest.mark.kernel, pytest.mark.slow]


@pytest.mark.parametrize("dynamic", [False, True])
def test_ranks(dynamic):
    def ranks(x, few):
        return (
            *(*x.sort(dim=0, descending=True), *x.topk(3, 0), *x.kthvalue(2, 0, keepdim=True)),
            *(*x.median(0), x.median(), few.sort(dim=0, stable=True).indices, few.mode(0).values),
            few.log().nanmedian(0).values,
            few.log().median(0).values.isnan(),
        )

    x, few = torch.randn(150, 3, requires_grad=True), torch.randint(9, (150, 3)).float()
    few[7, 0] = -1
    matches_eager(ranks, x, few, dynamic=dynamic, backward=True)


@pytest.mark.parametrize("dtype", [torch.float32, torch.int64])
def test_scatters_that_combine(dtype):
    def scatters(base, index, x):
        ways = [(how, own) for how in ("amax", "amin", "mean", "prod") for own in (True, False)]
        return (
            *(base.scatter_reduce(0, index, x, how, include_self=own) for how, own in ways),
            *(
                base.T.index_reduce(1, index[:, 0], x[:5].T, how, include_self=own)
                for how, own in ways
            ),
            *(base.scatter_add(0, index, x), base.index_add(0, index[:, 0], x[:5])),
        )

    base, x = ((5 * torch.randn(rows, 3)).to(dtype) for rows in (4, 6))
    matches_eager(scatters, base, torch.randint(3, (5, 2)), x)


@pytest.mark.parametrize("least", [-9.0, 0.0, 9.0], ids=["all", "some", "none"])
def test_masks(least):
    def masks(x, y, mask):
        rows, changed = mask[:, 0, 0], [x.clone() for _ in range(5)]
        changed[0][mask] = 2 * y[mask]
        changed[1][rows] = y[0]
        changed[2][:, mask[0]] = y[:, mask[0]]
        changed[3][rows, torch.tensor(1)] = 7.0
        changed[4].index_put_([mask], y[0, 0, 0], accumulate=True)
        picked = x[rows, 1:], x[:, mask[0]], x.masked_select(mask[0]), mask.nonzero()
        listed = [mask.nonzero_static(size=size, fill_value=-7) for size in (4, 70)]
        return *changed, *picked, *listed, x.masked_scatter(mask, y)

    x, y = torch.randn(2, 4, 3, 5)
    matches_eager(masks, x, y, torch.randn(4, 3, 5) > least)


def test_the_gradient_of_a_masked_scatter():
    x, source = torch.randn(4, 3, requires_grad=True), torch.randn(7, 2, requires_grad=True)
    matches_eager(lambda *given: torch.masked_scatter(*given), x, x[0] > 0, source, backward=True)


def test_an_embedding_whose_gradient_would_be_sparse():
    matches_eager(torch.nn.Embedding(5, 3, sparse=True), torch.tensor([[4, 0]]))


def test_one_element_is_reduced_into():
    def reduced(x, at):
        return x.index_reduce(0, at, x + 1, "prod")

    matches_eager(reduced, torch.tensor(2.0), torch.tensor([0]))


def test_counting():
    def counts(ids, x):
        return (
            *torch.unique(ids.view(4, 5), return_inverse=True, return_counts=True),
            *torch.unique_consecutive(ids, return_counts=True),
            *(ids.bincount(), ids.bincount(x, minlength=9), x.repeat_interleave(ids)),
        )

    matches_eager(counts, torch.randint(5, (20,)), torch.randn(20))


@pytest.mark.parametrize("backward", [False, True])
def test_bags_of_embeddings(backward):
    def bags(table, weights, ids, starts):
        return (
            *(F.embedding_bag(ids, table, starts, mode=how) for how in ("mean", "max")),
            F.embedding_bag(ids, table, starts, mode="sum", per_sample_weights=weights),
            F.embedding_bag(ids.view(3, 4), table, mode="mean", padding_idx=2),
            F.embedding_bag(ids, table, F.pad(starts, (0, 1), value=12), include_last_offset=True),
        )

    table, weights = torch.randn(6, 5, requires_grad=True), torch.randn(12, requires_grad=True)
    ids, starts = torch.randint(6, (12,)), torch.tensor([0, 2, 2, 7])
    matches_eager(bags, table, weights, ids, starts, backward=backward)
