"""An output layer that reads four bits of each weight, and all eight only for the likely tokens.

The four bits give each logit to within a bound, by the Cauchy-Schwarz inequality: the length of a
row's rounding error, times that of the hidden state. llm/sampling/scores.h has what follows.

The bound is tightest in a basis where the rows and the hidden states have the same covariance. So
with the mean row `m` and a matrix `B`, a row `w` is stored as `a = (w - m) B^-T`, rounded to `q`.
For a hidden state `h` and `z = h B`, the logit `w.h` is `m.h + a.z`. The kernel gives `q.y`, where
`y` is `z` in 8 bits, and `|a.z - q.y| <= |a - q| |z| + |q| |z - y|`.
"""

from collections.abc import Iterator

import torch
from torch import Tensor

from .....kernels.packing import pack
from .....kernels.tiles import GROUP
from .....torch.mapped import Spill, release_pages
from .gptq import round_to_nearest
from .kept_blocks import Blocks
from .layers import Quantised, QuantisedLinear, in_groups

_ROWS_AT_ONCE = 2048
_LARGEST = 127
_ROW_TO_ERROR = 12
"""`|q|` is about so many times `|a - q|`. A radius is raised until `|q|` is no more."""
_UNIT = 2.0**-24  # the most that one operation in float32 errs by


class Table(Quantised):
    """The whole layer, with each token's row as one run of memory."""

    def __init__(self, weight: Tensor, blocks: Blocks | None, spill: Spill) -> None:
        if blocks:
            values, scales = blocks.values.T.contiguous(), blocks.scales.T.contiguous()
        else:
            pieces = weight.split(_ROWS_AT_ONCE)
            scales = torch.cat([each.abs().amax(1, keepdim=True) / _LARGEST for each in pieces])
            steps = scales.where(scales > 0, 1).split(_ROWS_AT_ONCE)
            rounded = ((each / step).round() for each, step in zip(pieces, steps, strict=True))
            values = torch.cat([each.clamp(-_LARGEST, _LARGEST).to(torch.int8) for each in rounded])
        name = blocks.format if blocks else "int8"
        super().__init__(name, tuple(weight.shape), spill, values=values, scales=scales)

    def forward(self, ids: Tensor | slice) -> Tensor:
        values, scales = self.rows(ids)
        return (values * scales[..., None]).flatten(-2)

    def rows(self, ids: Tensor | slice) -> tuple[Tensor, Tensor]:
        """Their values by group, and the groups' scales."""
        if isinstance(ids, Tensor):  # a negative id must fail the index check too
            ids = ids.where(ids >= 0, self.shape[0])
        values, scales = self.values[ids], self.scales[ids]
        return values.float().unflatten(-1, (scales.shape[-1], -1)), scales.float()

    def pieces(self) -> Iterator[Tensor]:
        for first in range(0, self.shape[0], _ROWS_AT_ONCE):
            yield self(slice(first, first + _ROWS_AT_ONCE)).double()
            release_pages()


class TiedEmbedding(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, table: Table, factor: float) -> None:
        super().__init__()
        self.table, self._factor = table, factor

    def forward(self, ids: Tensor) -> Tensor:
        return self.table(ids) * self._factor


class CheapOutputLayer(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, table: Table, covariance: Tensor | None, spill: Spill) -> None:
        """The `covariance` of some hidden states makes the bound tighter. It holds for any."""
        super().__init__()
        self.table = table
        self.vocabulary, self.depth = table.shape
        mean = (
            torch.stack([each.sum(0) / self.vocabulary for each in table.pieces()]).sum(0).float()
        )
        basis = _basis(sum((each - mean).T @ (each - mean) for each in table.pieces()), covariance)
        inverse = torch.linalg.inv(basis.double()).T
        # No sum of products errs by more than its length times the sum of the products' sizes.
        spread = (basis.double().abs().sum(0).max() * basis.double().abs().sum(1).max()).sqrt()
        rounded, radii, largest = [], [], 0.0
        for rows in table.pieces():
            exact = (rows - mean) @ inverse
            rounded.append(round_to_nearest(exact.T.float()))
            coarse = rounded[-1].matrix().T
            errors, lengths = (exact - coarse).norm(dim=1), coarse.norm(dim=1)
            radii.append(errors.maximum(lengths / _ROW_TO_ERROR))
            sizes = 3 * (errors + lengths) * spread + 2 * rows.norm(dim=1) + 2 * mean.norm()
            largest = max(largest, float(sizes.max()))
        self._rounding = (self.depth + GROUP) * _UNIT * largest
        *arrays, _ = zip(*rounded, strict=True)
        values, scales, column_scales = (torch.cat(each, -1) for each in arrays)
        self.coarse = in_groups("int4", values, scales, column_scales, 4, spill)
        self.basis = QuantisedLinear("packed", pack(basis.numpy()), self.depth, spill)
        radius = (torch.cat(radii) * (1 + 2 * (self.depth + GROUP) * _UNIT)).float()
        self.bounds = Quantised("folded", table.shape, spill, radii=radius, mean=mean)

    def forward(self, hidden: Tensor, tokens: Tensor | None = None) -> Tensor:
        """The logits of some tokens, or of all, for one hidden state."""
        values, scales = self.table.rows(slice(None) if tokens is None else tokens)
        return ((values * hidden.view(values.shape[1:])).sum(2) * scales).sum(1)

    def upper_bounds(self, hidden: Tensor) -> Tensor:
        """For each row of `hidden` and each token, no less than `forward` gives."""
        z = self.basis(hidden)
        reach = _length(z) + _ROW_TO_ERROR * _length(_rounding_errors(z))
        shared = (hidden * self.bounds.mean).sum(1, keepdim=True) + self._rounding * _length(hidden)
        # In this order the radii come last, which leaves the bounds in the cache for the sampler.
        return (self.coarse(z) + shared) + self.bounds.radii * reach


def _rounding_errors(z: Tensor) -> Tensor:
    """No less than each of `|z - y|`. The margin is for the kernel's own way to divide."""
    groups = z.unflatten(1, (-1, GROUP))
    steps = groups.abs().amax(2, keepdim=True) / _LARGEST
    exact = groups / steps.where(steps > 0, 1)
    return (((exact - exact.round()).abs() + 0.001) * steps).flatten(1)


def _length(rows: Tensor) -> Tensor:
    """No less than each row's, even where squares vanish."""
    return (rows * rows).sum(1, keepdim=True).sqrt() + 2.0**-50


def _power(matrix: Tensor, exponent: float) -> Tensor:
    """Of a covariance. Its narrowest directions are widened, so that it has an inverse."""
    values, vectors = torch.linalg.eigh(matrix / matrix.trace().clamp(min=1e-200))
    return vectors * values.clamp(min=1e-10).pow(exponent) @ vectors.T


def _basis(of_rows: Tensor, covariance: Tensor | None) -> Tensor:
    """In float16, which is then taken as exact."""
    identity = torch.eye(len(of_rows), dtype=torch.float64)
    of_states = identity if covariance is None else covariance
    of_rows, of_states = (
        each + 0.01 * each.diagonal().median() * identity for each in (of_rows, of_states)
    )
    root = _power(of_rows, 0.5)
    basis = _power(root @ _power(root @ of_states @ root, -0.5) @ root, 0.5)
    return (basis / basis.abs().max()).half()
