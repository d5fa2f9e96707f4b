"""The conditional entropy that two labelings have by chance alone, given their clusters' sizes.

A cell's count is hypergeometric and depends only on its row and column totals. So each pair of
distinct totals is visited once, and its terms are summed outward from the mode until they are negligible.
"""

import math

import numpy as np

from .._base.types import Array
from ..compute import blocks
from ..compute.jit import helper, kernel
from ..data.labels.codes import SHORT

_NEGLIGIBLE = 1e-20  # relative to the term at the mode
_NATS = -math.log(_NEGLIGIBLE)


def expected_conditional_entropy(row_totals: Array, column_totals: Array) -> float:
    """Return the mean of H(rows | columns) over all random labelings with these cluster sizes."""
    n_rows = float(row_totals.sum())
    rows, columns = (
        tuple(part.astype(np.float64) for part in np.unique(totals[totals > 0], return_counts=True))
        for totals in (row_totals, column_totals)
    )
    if n_rows <= SHORT:
        return _sum_all_at_once(rows, columns, n_rows) / max(n_rows, 1.0)
    spans = blocks.spans(len(rows[0]), max(1, 4096 // max(len(columns[0]), 1)))
    return sum(blocks.run(lambda span: _sum_cells(span, rows, columns, n_rows), spans)) / max(n_rows, 1.0)


def _sum_all_at_once(rows: tuple[Array, ...], columns: tuple[Array, ...], n: float) -> float:
    """Return ``_sum_cells`` in plain NumPy, skipping cell counts too unlikely by Bernstein's inequality."""
    a, b = (totals.ravel() for totals in np.meshgrid(rows[0], columns[0], indexing="ij"))
    mean, highest = a * b / n, np.minimum(a, b)
    width = np.sqrt(2 * _NATS * mean * (1 - np.maximum(a, b) / n)) + 2 * _NATS / 3 + 1
    first = np.maximum(np.maximum(np.floor(mean - width), a + b - n), 0)
    counts = first + np.arange((np.minimum(mean + width, highest) - first).max(initial=0) + 1)[:, None]
    terms, below = np.ones(counts.shape), counts[:-1]
    terms[1:] = (a - below) * (b - below) / ((below + 1) * (n - a - b + below + 1))
    terms = np.cumprod(terms, axis=0)  # The product is 0 past the highest possible count.
    entropies = counts * np.log1p((b - counts) / np.maximum(counts, 1))
    return float(np.outer(rows[1], columns[1]).ravel() @ ((terms * entropies).sum(0) / terms.sum(0)))


@helper
def _entropy_term(count: float, column: float) -> float:
    if count == 0:
        return 0.0
    return count * (math.log(column / count) if 2 * count < column else math.log1p((column - count) / count))


@kernel
def _sum_cells(span: tuple[int, int], rows: tuple[Array, ...], columns: tuple[Array, ...], n: float) -> float:
    result = 0.0
    for i in range(span[0], span[1]):
        for j in range(len(columns[0])):
            a, b = rows[0][i], columns[0][j]
            lowest, highest = max(0.0, a + b - n), min(a, b)
            mode = min(max(np.floor((a + 1) * (b + 1) / (n + 2)), lowest), highest)
            mass, weighted = 1.0, _entropy_term(mode, b)
            count, term = mode, 1.0
            while count < highest and term > _NEGLIGIBLE:
                term *= (a - count) * (b - count) / ((count + 1) * (n - a - b + count + 1))
                count += 1
                mass, weighted = mass + term, weighted + term * _entropy_term(count, b)
            count, term = mode, 1.0
            while count > lowest and term > _NEGLIGIBLE:
                term *= count * (n - a - b + count) / ((a - count + 1) * (b - count + 1))
                count -= 1
                mass, weighted = mass + term, weighted + term * _entropy_term(count, b)
            result += rows[1][i] * columns[1][j] * (weighted / mass)
    return result
