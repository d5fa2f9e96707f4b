"""All valleys of a sample, and the groups that they mark out."""

import functools
import statistics
from dataclasses import dataclass, replace

import numpy as np

from .._base.types import Array
from ..compute import blas, blocks
from ..data.containers.arrays import as_dense
from ..data.containers.sources import ArraySource
from ..dequantize.discrete_levels import DiscreteLevels, unrounded
from ..dequantize.embeddings import ContinuousEmbedding, categories_agree, continuous_space, copula_of
from ..dequantize.tables import column_variances, table_of, with_columns
from ..duplicates.coincidences import FEWEST_DISTINCT, ONE_STEP
from ..duplicates.copies import copies_of
from ..geometry.axes import ALL_AXES_UP_TO, MOST_AXES, axes_of
from ..geometry.filling import filled_in
from ..geometry.space import Space
from ..neighbors.index import NeighborIndex
from ..neighbors.vote import extend_labels
from ..sampling import Stream, generator
from .crisp_classes import crisp_classes
from .projections import flattened, projections_of
from .valleys import NEIGHBOURS, Valleys, find_valleys

SURE, CLEAR = 1.2, 1.5  # thin curves break by chance at strengths up to about the first, and rarely past it
# Rows that each come this often are groups, not a table that was copied. A sample must keep a few of them.
_MANY_COPIES, _COPIES_IN_SAMPLE = 15, 2
_DIGITS = 12  # copies of a row can differ past this once they are projected
_GRID_ROWS = 200  # distinct rows, whose distances are enough to show a grid
_FIRST_LEVELS = 10  # of the distances; the shortest are those within groups
_BLUR = 0.5  # of a step; bells this wide on a grid add up to a flat density
_FINE_BLUR = 0.4  # where rows seldom repeat, the other columns blur each one too
_NEAR_DEEPEST = 0.9  # of the deepest valley's strength; chance could put such valleys in either order
_MOST_EVIDENCE = 2  # in log strength, so that one very deep valley does not outweigh several sure ones
_DECISIVENESS = 3  # a power on the evidence, so that the best-attested grouping all but decides
_NEGLIGIBLE = 0.01  # of the best grouping's weight; it could not change an order
_ROWS_A_NEIGHBOUR = 6  # two branches must each hold a few neighbourhoods
_UNLIKE_SCALES = 3  # the widest column over the median one; it then has nine times the say
_BACKGROUND = 5  # a row this many times farther from its neighbours than its group's rows is background


@dataclass(frozen=True)
class Grouping:
    """One way in which valleys divide the sample."""

    groups: Array  # of every row
    on_peak: Array  # whether the row is surely in its group
    is_background: Array
    weight: float

    @property
    def count(self) -> int:
        return int(self.groups.max()) + 1


@dataclass(frozen=True)
class Multimodality:
    rows: Array  # which rows of the surveyed space were looked at
    points: Array  # their first main axes
    found: list[Valleys]
    rescaled: bool = False  # whether the valleys show only once the columns are standardised
    has_discrete_levels: bool = False  # whether rows were spread over the steps of counts, ratings or flags
    embedding: ContinuousEmbedding | None = None  # how a table with categories was made continuous
    of_distinct_rows: "Multimodality | None" = None  # if its own groups are only sets of copies

    @property
    def strength(self) -> float:
        """Of the deepest valley."""
        return max((float(valleys.strengths.max(initial=0)) for valleys in self.found), default=0.0)

    @property
    def is_of_numbers(self) -> bool:
        """Whether the table has categories, but its numbers alone show the groups."""
        return self.embedding is not None and self.embedding.numbers_only

    @functools.cached_property
    def groupings(self) -> list[Grouping]:
        """Best attested first, with weights that add up to 1. If no valley is sure, the deepest stand in."""
        least = min(SURE, _NEAR_DEEPEST * self.strength)
        evidence = [
            np.clip(np.log(valleys.strengths / least), 0, _MOST_EVIDENCE).sum() ** _DECISIVENESS
            for valleys in self.found
        ]
        ranked = sorted(zip(evidence, self.found, strict=True), key=lambda pair: -pair[0])
        kept = [(weight, valleys) for weight, valleys in ranked if weight > _NEGLIGIBLE * ranked[0][0]]
        whole = sum(weight for weight, _ in kept)
        return [_grouping(valleys, least, weight / whole) for weight, valleys in kept]

    @functools.cached_property
    def finer_groupings(self) -> list[Grouping]:
        """Once some valley is sure, those that are only likely. They can bear out labels, but pick none."""
        likely = [each for each in self.found if ((each.strengths >= 1) & (each.strengths < SURE)).any()]
        return [_grouping(valleys, 1.0, 0.0) for valleys in likely] if self.strength >= SURE else []

    @functools.cached_property
    def clear_grouping(self) -> Grouping | None:
        """By the clear valleys alone, in the projection that has most of them."""
        if self.strength < CLEAR:
            return None
        return _grouping(max(self.found, key=lambda each: np.sum(each.strengths >= CLEAR)), CLEAR, 1.0)


def multimodality_of(space: Space, seed: int, n_rows: int | None = None) -> Multimodality:
    """Look for valleys in a space that is in memory and of a few thousand rows, drawn from ``n_rows``."""
    copies = copies_of(space)
    if not copies.are_repeats:
        return _survey_of_all(space, seed, n_rows)
    found = _survey_of_all(space.subset(copies.firsts), seed, None)
    found = replace(found, rows=copies.firsts[found.rows])
    if found.strength >= SURE or space.kind.is_mixed or not _are_many(copies.counts, n_rows):
        return found
    table = table_of(space)
    return replace(_survey(axes_of(table).points, np.arange(table.n_rows), table), of_distinct_rows=found)


def _are_many(counts: Array, n_rows: int | None) -> bool:
    """Whether the rows of a sample from ``n_rows`` each come so often that they can be groups."""
    usual = np.median(counts)
    return bool(
        usual >= _COPIES_IN_SAMPLE and usual * (n_rows or counts.sum()) / counts.sum() >= _MANY_COPIES
    )


def _survey_of_all(space: Space, seed: int, n_rows: int | None) -> Multimodality:
    table, rng = table_of(space), generator(seed, Stream.DEQUANTIZED_SAMPLE)
    if space.kind.is_mixed:
        return _survey_of_mixed(space, seed)
    smooth = dequantized(table, rng)
    sharp = axes_of(smooth).points
    are_columns_known = _has_norm(space) or (smooth is not table and table.n_columns < MOST_AXES)
    points = sharp if are_columns_known else _off_grid(space, sharp, rng)
    has_discrete_levels = smooth is not table or points is not sharp
    found = replace(_survey(points, _distinct(points), table), has_discrete_levels=has_discrete_levels)
    if found.strength >= SURE:
        return found
    # One wide column can hide the groups that the others show. Rule that out before saying there are none.
    if _has_unlike_scales(smooth):
        standard = Space.of(smooth.data, scale="standard")
        axes = axes_of(standard).points
        if (rescaled := _survey(axes, _distinct(axes), standard)).strength >= SURE:
            return replace(rescaled, rescaled=True, has_discrete_levels=has_discrete_levels)
    if _are_many(np.unique(np.round(points, _DIGITS), axis=0, return_counts=True)[1], n_rows):
        return replace(
            _survey(points, np.arange(len(points)), table), has_discrete_levels=has_discrete_levels
        )
    return found


def _survey_of_mixed(space: Space, seed: int) -> Multimodality:
    """One category parts the rows cleanly whatever it means. So it takes two to overrule the numbers."""

    def look(embedding: ContinuousEmbedding) -> Multimodality:
        table = continuous_space(embedding, space, seed)
        found = _survey(axes_of(table).points, np.arange(table.n_rows), table)
        return replace(found, has_discrete_levels=True, embedding=embedding)

    scales = copula_of(space, seed)
    if any(not column.is_discrete for column in scales.columns):
        numbers = look(ContinuousEmbedding(numbers_only=True))
        if numbers.strength >= SURE and not categories_agree(space, numbers.groupings[0].groups):
            return numbers
    return look(ContinuousEmbedding(crisp_classes(scales, seed)))


def continuous(space: Space, multimodality: Multimodality, seed: int) -> Space:
    """Other rows as the survey sees its own, since a step of a count, a rating or a category is no gap."""
    if multimodality.embedding is not None:
        return continuous_space(multimodality.embedding, space, seed)
    rng = generator(seed, Stream.DEQUANTIZED_ROWS)
    return space.keep("without steps", lambda: dequantized(filled_in(space), rng))


def _has_norm(space: Space) -> bool:
    """Whether its distance is one of ours between rows, so that it is safe to move them."""
    return space.distance.norm is not None


def dequantized(table: Space, rng: np.random.Generator) -> Space:
    """The table itself if it has none. Of many columns, only the widest show on the main axes."""
    if not _has_norm(table):
        return table
    places = np.sort(np.argsort(-column_variances(table), kind="stable")[:ALL_AXES_UP_TO])
    columns = as_dense(table.data[:, places])
    spread = unrounded(columns, rng)
    if np.array_equal(spread, columns):
        return table
    return replace(table, source=ArraySource(with_columns(table.data, places, spread)))


def _off_grid(space: Space, points: Array, rng: np.random.Generator) -> Array:
    """For rows that are known only by their distances: blurred by a step, if they lie on a grid."""
    rows = _distinct(points, fewest=0)
    if len(rows) < 2:
        return points
    rdists = space.rdists(rows[:_GRID_ROWS])
    np.fill_diagonal(rdists, np.inf)
    pairs = rdists[np.triu_indices(len(rdists), 1)]
    if not DiscreteLevels.of(pairs).repeat:
        return points
    if len(rows) >= len(points) / 2:
        blur = _FINE_BLUR * _hidden_step(space.distance.lengths(pairs), points[rows[:_GRID_ROWS]])
    elif np.median(rdists.min(axis=1)) <= ONE_STEP * np.median(pairs):
        nearest = NeighborIndex(Space.euclidean(points[rows])).query_rows(np.arange(len(rows)), 2, exact=True)
        blur = _BLUR * np.sqrt(np.median(nearest.rdists[:, 1]))
    else:
        return points
    return points + rng.normal(size=points.shape) * blur


def _hidden_step(lengths: Array, points: Array) -> float:
    """In the unit of the points. Rows differ in many flags or counts, and each adds a step to a square."""
    squares = (lengths / lengths.max()) ** 2
    gaps = np.diff(DiscreteLevels.of(squares).values[:_FIRST_LEVELS])
    return float(np.sqrt(np.median(gaps) * 2 * points.var(axis=0).sum() / squares.mean()))


def _has_unlike_scales(table: Space) -> bool:
    embed = table.distance.embed
    if not _has_norm(table) or embed.shape != "flat" or embed.mixing is not None:
        return False
    spreads = np.sqrt(column_variances(table))
    return bool(
        spreads.any() and spreads.max() > _UNLIKE_SCALES * statistics.median_low(spreads[spreads > 0])
    )


def _distinct(points: Array, fewest: int = FEWEST_DISTINCT) -> Array:
    """A few copies of a row say nothing about gaps, unless there is little else."""
    rows = np.sort(np.unique(np.round(points, _DIGITS), axis=0, return_index=True)[1])
    return rows if len(rows) >= fewest else np.arange(len(points))


def _survey(points: Array, rows: Array, space: Space) -> Multimodality:
    projections = [(projection, Space.euclidean(projection)) for projection in projections_of(points[rows])]
    work = [
        (*projection, k)
        for k in NEIGHBOURS
        for projection in projections
        if k <= max(len(rows) / _ROWS_A_NEIGHBOUR, min(len(rows), 2))
    ]
    found = list(blocks.run(lambda task: find_valleys(*task), work, "Looking for gaps"))
    axes = points[rows, :MOST_AXES]
    with blas.one_thread():
        return Multimodality(rows, axes if space.distance.embed.shape == "flat" else flattened(axes), found)


def _grouping(valleys: Valleys, least: float, weight: float) -> Grouping:
    peaks = valleys.peaks(least)
    groups = joined_to_nearest(valleys.points, peaks)
    cores = np.empty(len(groups))
    cores[valleys.rows] = valleys.cores
    usual = np.array([np.median(cores[peaks == peak]) for peak in range(peaks.max() + 1)])
    return Grouping(groups, peaks >= 0, cores > _BACKGROUND * usual[groups], weight)


def joined_to_nearest(points: Array, codes: Array) -> Array:
    """The codes, with each -1 replaced by the code of the nearest row that has one."""
    if len(labelled := np.flatnonzero(codes >= 0)) == len(codes):
        return codes.copy()
    return extend_labels(Space.euclidean(points), labelled, codes[labelled])
