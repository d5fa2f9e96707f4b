"""The multimodality test: find the density valleys of a sample, and the groups that they mark out.

Noisy columns hide groups that a few principal axes show, so ``valleys.py`` runs on several numbers of axes,
each with several numbers of neighbours. The test never sees a labeling. A *sure* valley has a strength of
``SURE`` or more.
"""

import functools
import statistics
from dataclasses import dataclass, replace

import numpy as np

from .._base.types import Array
from ..compute import blas, blocks
from ..dequantize.embeddings import ContinuousEmbedding, categories_are_dependent, continuous_space, copula_of
from ..dequantize.tables import column_variances, dequantized, distinct_points, jittered_off_grid, table_of
from ..duplicates.coincidences import FEWEST_DISTINCT
from ..duplicates.copies import copies_of
from ..geometry.axes import MOST_AXES, axes_of
from ..geometry.filling import filled_in
from ..geometry.space import Space
from ..neighbors.vote import extend_labels
from ..sampling import Stream, generator
from . import tuned
from .crisp_classes import crisp_classes
from .valleys import Valleys, find_valleys

_WIDTHS = (2, 4, 8, MOST_AXES)  # These double, so that one is near the number of axes that hold the groups.
_NEIGHBOURS = (2, 5, 10, 20, 40, 80)  # Few neighbours find thin gaps, and many find broad, shallow ones.
_ROWS_A_NEIGHBOUR = 6  # Each side of a valley must hold a few neighbourhoods.
# These four weigh the groupings against each other, for the rating of candidates.
_NEAR_DEEPEST = 0.9  # Chance could swap the deepest valley with one that has this share of its strength.
_MOST_EVIDENCE = 2  # the cap on a log strength, so that one deep valley does not outweigh several sure ones
_DECISIVENESS = 3  # Evidence is raised to this power, so that the best grouping has nearly all the weight.
_NEGLIGIBLE = 0.01  # A grouping with this share of the best one's weight could not change a ranking.


@dataclass(frozen=True)
class Grouping:
    """A division of the sample into density peaks, by one set of valleys."""

    groups: Array  # each row's peak, or else the nearest peak
    on_peak: Array  # whether each row is on its peak, and not only nearest to it
    is_background: Array
    weight: float

    @classmethod
    def of(cls, valleys: Valleys, least_strength: float, weight: float) -> "Grouping":
        peaks, cores = valleys.peaks(least_strength), valleys.cores[np.argsort(valleys.rows)]
        groups = with_noise_assigned(valleys.points, peaks)
        medians = np.array([np.median(cores[peaks == peak]) for peak in range(peaks.max() + 1)])
        return cls(groups, peaks >= 0, cores > tuned.BACKGROUND * medians[groups], weight)

    @property
    def count(self) -> int:
        return int(self.groups.max()) + 1


@dataclass(frozen=True)
class Multimodality:
    """The density valleys of a sample, with the rows and coordinates in which they were sought."""

    rows: Array  # the rows of the sample that were tested
    points: Array  # their coordinates on the leading principal axes
    found: list[Valleys]  # one for each number of axes and of neighbours
    has_discrete_levels: bool = False  # whether counts, ratings or categories were dequantized first
    embedding: ContinuousEmbedding | None = None  # how a table with categories was made continuous
    of_distinct_rows: "Multimodality | None" = None  # the test without copies, if only copies make valleys

    @property
    def strength(self) -> float:
        """Return the strength of the deepest valley. Below 1, chance explains it."""
        return max((float(valleys.strengths.max(initial=0)) for valleys in self.found), default=0.0)

    @property
    def is_of_numbers(self) -> bool:
        """Return whether the table has categories, but its numeric columns alone show the groups."""
        return self.embedding is not None and self.embedding.numbers_only

    @functools.cached_property
    def groupings(self) -> list[Grouping]:
        """Return a grouping for each choice of axes and neighbours, best first, with weights summing to 1.

        Each cuts the valleys whose strength is at least t = min(SURE, 0.9 × the deepest valley's strength).
        Its weight is proportional to (Σ min(ln(strength / t), 2))³, summed over those valleys.
        """
        least = min(tuned.SURE, _NEAR_DEEPEST * self.strength)
        logs = (np.clip(np.log(valleys.strengths / least), 0, _MOST_EVIDENCE) for valleys in self.found)
        weights = [each.sum() ** _DECISIVENESS for each in logs]
        ranked = np.argsort(np.negative(weights), kind="stable")
        kept = [at for at in ranked if weights[at] > _NEGLIGIBLE * max(weights)]
        whole = sum(weights[at] for at in kept)
        return list(blocks.run(lambda at: Grouping.of(self.found[at], least, weights[at] / whole), kept))


def multimodality_of(space: Space, seed: int, n_rows: int | None = None) -> Multimodality:
    """Find the valleys of a sample of a few thousand rows in memory, which was drawn from ``n_rows`` rows."""
    copies = copies_of(space)
    if not copies.are_repeats:
        return _test(space, seed, n_rows)
    found = _test(space.subset(copies.firsts), seed, None)
    found = replace(found, rows=copies.firsts[found.rows])
    if found.strength >= tuned.SURE or space.kind.is_mixed or not _are_many_copies(copies.counts, n_rows):
        return found
    return replace(_test_points(table_of(space)), of_distinct_rows=found)


def _are_many_copies(counts: Array, n_rows: int | None) -> bool:
    """Return whether sampled rows with these ``counts`` of copies repeat enough to be groups themselves."""
    in_data = np.median(counts) * (n_rows or counts.sum()) / counts.sum()
    return bool(np.median(counts) >= 2 and in_data >= tuned.MANY_COPIES)


def _test(space: Space, seed: int, n_rows: int | None) -> Multimodality:
    """Test the dequantized rows. Without a sure valley, retry on standardised columns, then with copies."""
    if space.kind.is_mixed:
        return _test_mixed(space, seed)
    table, rng = table_of(space), generator(seed, Stream.DEQUANTIZED_SAMPLE)
    smooth = dequantized(table, rng)
    axes = axes_of(smooth).points
    columns_known = space.distance.norm is not None or (smooth is not table and table.n_columns < MOST_AXES)
    points = axes if columns_known else jittered_off_grid(space, axes, rng)
    found = _test_points(table, points, keeps_copies=False)
    if found.strength < tuned.SURE:
        if (rescaled := _test_standardised(smooth)) and rescaled.strength >= tuned.SURE:
            found = rescaled
        elif _are_many_copies(distinct_points(points)[1], n_rows):
            found = _test_points(table, points)
    return replace(found, has_discrete_levels=smooth is not table or points is not axes)


def _test_standardised(table: Space) -> Multimodality | None:
    """Test the standardised columns if one column dominates, since it can hide groups that others show."""
    embed = table.distance.embed
    if table.distance.norm is None or embed.shape != "flat" or embed.mixing is not None:
        return None
    spreads = np.sqrt(column_variances(table))
    if not (spreads.any() and spreads.max() > tuned.DOMINANT * statistics.median_low(spreads[spreads > 0])):
        return None
    return _test_points(Space.of(table.data, scale="standard"), keeps_copies=False)


def _test_mixed(space: Space, seed: int) -> Multimodality:
    """Test a table with categories: its numbers alone if those show groups, and otherwise all columns.

    Any categorical column divides the rows cleanly, so only two associated ones overrule the numbers.
    """

    def test(embedding: ContinuousEmbedding) -> Multimodality:
        found = _test_points(continuous_space(embedding, space, seed))
        return replace(found, has_discrete_levels=True, embedding=embedding)

    copula = copula_of(space, seed)
    if any(not column.is_discrete for column in copula.columns):
        numbers = test(ContinuousEmbedding(numbers_only=True))
        if numbers.strength >= tuned.SURE and not categories_are_dependent(
            space, numbers.groupings[0].groups
        ):
            return numbers
    return test(ContinuousEmbedding(crisp_classes(copula, seed)))


def _test_points(table: Space, points: Array | None = None, keeps_copies: bool = True) -> Multimodality:
    """Find the valleys among ``points``, which are by default the table's rows on its principal axes."""
    points = axes_of(table).points if points is None else points
    # A few copies of a row say nothing about gaps, so they count once, unless little else would be left.
    if keeps_copies or len(rows := distinct_points(points)[0]) < FEWEST_DISTINCT:
        rows = np.arange(len(points))
    widths = [*(width for width in _WIDTHS if width < points.shape[1]), points.shape[1]]
    spaces = [Space.euclidean(np.ascontiguousarray(points[rows, :width])) for width in widths]
    most = max(len(rows) / _ROWS_A_NEIGHBOUR, min(len(rows), 2))
    tasks = [(space, neighbours) for neighbours in _NEIGHBOURS if neighbours <= most for space in spaces]
    found = list(blocks.run(lambda task: find_valleys(*task), tasks, "Looking for gaps"))
    axes = points[rows, :MOST_AXES]
    return Multimodality(rows, axes if table.distance.embed.shape == "flat" else _flattened(axes), found)


@blas.one_thread()
def _flattened(points: Array) -> Array:
    """Return the azimuthal equidistant projection of points on a sphere. Other points are not changed.

    A smaller cap of a sphere is flatter, so on the sphere itself every split would fit Gaussians better.
    """
    equations = np.column_stack([2 * points, np.ones(len(points))])
    offsets = points - np.linalg.lstsq(equations, (points**2).sum(axis=1))[0][:-1]
    radii = np.linalg.norm(offsets, axis=1)
    if not 2 <= points.shape[1] < len(points) - 1 or np.ptp(radii) >= 1e-6 * radii.min():
        return points
    rotated = offsets @ np.linalg.svd(offsets.mean(axis=0, keepdims=True))[2].T
    along, across = rotated[:, 0] * np.sign(rotated[:, 0].sum()), rotated[:, 1:]
    sideways = np.maximum(np.linalg.norm(across, axis=1), 1e-300)
    return across * (radii * np.arctan2(sideways, along) / sideways)[:, None]


def continuous(space: Space, multimodality: Multimodality, seed: int) -> Space:
    """Return ``space`` with its counts, ratings and categories dequantized, as the tested sample's were."""
    if multimodality.embedding is not None:
        return continuous_space(multimodality.embedding, space, seed)
    rng = generator(seed, Stream.DEQUANTIZED_ROWS)
    return space.keep("dequantized", lambda: dequantized(filled_in(space), rng))


def with_noise_assigned(points: Array, codes: Array) -> Array:
    """Return the codes with each -1 replaced by the code of the nearest row that is in a cluster."""
    if len(labelled := np.flatnonzero(codes >= 0)) == len(codes):
        return codes.copy()
    return extend_labels(Space.euclidean(points), labelled, codes[labelled])
