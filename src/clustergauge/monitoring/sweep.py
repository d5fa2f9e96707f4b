"""One pass over later rows, a block at a time, here or on Dask's workers."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._base.errors import InputError
from .._base.types import Array, Matrix
from ..data.containers.arrays import is_sparse, refuse_non_finite, stack, stored_values
from ..data.containers.sources import Block, block_rows
from ..geometry.geography import check_degrees
from .classifier import Classified, Classifier
from .drift.statistics import tally_of
from .later_rows import LaterRows
from .reference import AT_ONCE, Labelled, Reference, outcomes_of

SKIPPED = -1  # as an outcome
_FARTHEST = (
    1e12  # times the largest kept value. Past that a row is as novel as it can be, and could overflow.
)


class Results(NamedTuple):
    """One entry for each row."""

    outcomes: Array
    winners: Array  # of the vote, even if the row is novel
    confidence: Array


class Sampled(NamedTuple):
    ids: Array
    rows: Matrix  # in the user's units
    outcomes: Array  # those that the user gets
    # As if each row were new
    winners: Array
    support: Array
    lengths: Array

    @property
    def placed(self) -> Classified:
        return Classified(self.winners, self.support, self.lengths)


class Swept(NamedTuple):
    tally: Array  # as if each row were new
    counts: Array  # of the outcomes that the user gets
    n_saved: int  # rows that the model was saved from
    n_skipped: int
    gaps: Array  # by column
    sample: Sampled  # without skipped rows
    results: Results | None  # unless they stay on the workers


@dataclass(frozen=True, eq=False)
class Sweep:
    """It holds none of the later rows, so it can travel to a worker."""

    reference: Reference
    places: list[int] | None
    has_missing: bool
    largest: float

    @classmethod
    def of(cls, reference: Reference, later: LaterRows) -> "Sweep":
        largest = float(np.nanmax(np.abs(stored_values(reference.rows).astype(np.float64)), initial=0)) or 1.0
        return cls(
            reference, later.places, later.source.has_missing or bool(later.schema), largest * _FARTHEST
        )

    def over(self, later: LaterRows, sampled: Array) -> Swept:
        keeps = not later.source.is_distributed
        results = _no_results(len(later.index)) if keeps else None
        tally: Any = 0
        gaps: Any = 0
        counts: Any = 0
        samples, n_saved = list[Sampled](), 0
        for start, part in later.source.map(self._of_block, sampled, keeps, doing="Assigning rows"):
            tally, gaps = tally + part.tally, gaps + part.gaps
            counts, n_saved = counts + part.counts, n_saved + part.n_saved
            samples += [part.sample] * (len(part.sample.ids) > 0 or not samples)
            for whole, some in zip(results or (), part.results or (), strict=True):
                whole[start : start + len(some)] = some
        sample = Sampled(*map(stack, zip(*samples, strict=True)))
        return Swept(tally, counts, n_saved, len(later.index) - int(counts.sum()), gaps, sample, results)

    def results(self, raw: Matrix) -> Results:
        parts = (self._of_part(*part)[0] for part in self._parts(Block(0, raw)))
        return Results(*map(np.concatenate, zip(_no_results(0), *parts, strict=True)))

    def groups(self, block: Block, voters: Classifier) -> Array:
        """Of the rows that the block's codes mark, and -1 for the others."""
        found, places = np.full(block.raw.shape[0], -1, np.int8), np.flatnonzero(block.codes)
        if len(places):
            rows = (rows for _, rows, _ in self._parts(Block(0, block.raw[places])))
            found[places] = np.concatenate([groups_by(self.reference, voters, each) for each in rows])
        return found

    def _of_block(self, block: Block, sampled: Array, keeps: bool) -> tuple[int, Swept]:
        results, samples, gaps = (
            [],
            [],
            np.zeros(self.reference.columns.count if self.has_missing else 0, np.int64),
        )
        k, labels = self.reference.n_clusters, []
        for part, rows, is_used in self._parts(block, gaps):
            found, labelled = self._of_part(part, rows, is_used)
            low, high = sampled.searchsorted([part.start, part.start + len(is_used)])
            ids = sampled[low:high][is_used[sampled[low:high] - part.start]]
            at = np.flatnonzero(is_used).searchsorted(ids - part.start)
            outcomes = found.outcomes[ids - part.start]
            samples.append(Sampled(ids, rows[at], outcomes, *(each[at] for each in labelled.as_new)))
            results.append(found)
            labels.append((*labelled.as_new, labelled.is_saved))
        whole = Results(*map(np.concatenate, zip(*results, strict=True)))
        *as_new, is_saved = map(np.concatenate, zip(*labels, strict=True))
        placed = Classified(*as_new)
        tally = tally_of(outcomes_of(self.reference.classifier, placed), placed.support, k)
        n_skipped, *counts = np.bincount(whole.outcomes - SKIPPED, minlength=k + 3).tolist()
        sample = Sampled(*map(stack, zip(*samples, strict=True)))
        swept = Swept(
            tally, np.array(counts), int(is_saved.sum()), n_skipped, gaps, sample, whole if keeps else None
        )
        return block.start, swept

    def _of_part(self, part: Block, rows: Matrix, is_used: Array) -> tuple[Results, Labelled]:
        found = _no_results(len(is_used))
        if not rows.shape[0]:
            nothing = Classified(np.empty(0, np.int32), np.empty(0), np.empty(0))
            return found, Labelled(nothing, nothing, np.empty(0, bool))
        labelled = self.reference.label(rows)
        placed, at = labelled.given, slice(None) if is_used.all() else is_used
        found.outcomes[at], found.winners[at] = (
            (outcomes := outcomes_of(self.reference.classifier, placed)),
            placed.codes,
        )
        found.confidence[at] = placed.support * (outcomes == placed.codes)
        return found, labelled

    def _parts(self, block: Block, gaps: Array | None = None) -> Iterator[tuple[Block, Matrix, Array]]:
        """Each with its usable rows in the model's form, and which those are. Counts the gaps by column."""
        space, names = self.reference.space, self.reference.columns.names
        for part in block.split(AT_ONCE if space.is_sparse else min(AT_ONCE, block_rows(block.raw.shape[1]))):
            rows = space.in_form(part.raw if self.places is None else part.raw[:, self.places])
            values, is_used = stored_values(rows), np.ones(rows.shape[0], bool)
            if not max(float(values.max(initial=0)), -float(values.min(initial=0))) <= self.largest:
                if not self.has_missing and not np.isfinite(values).all():
                    refuse_non_finite(rows, part.start, names if self.reference.columns.are_named else None)
                rows, is_used = self._tamed(rows.astype(np.float64), part.start, gaps)
            if space.kind.on_earth and space.embed.factor != 1 and len(rows):
                check_degrees(*np.abs(rows).max(axis=0), *(names or "01"))
            yield part, rows, is_used

    def _tamed(self, rows: Matrix, start: int, gaps: Array | None) -> tuple[Matrix, Array]:
        values, space = stored_values(rows), self.reference.space
        if np.isinf(values).any():
            raise InputError(
                f"The data holds infinity in rows {start:,} to {start + rows.shape[0] - 1:,} (counting from "
                "0). Correct or empty the value."
            )
        np.clip(values, -self.largest, self.largest, out=values)
        cells = rows.tocoo() if is_sparse(rows) else None
        down, across = (
            np.isnan(rows).nonzero()
            if cells is None
            else (at[np.isnan(cells.data)] for at in (cells.row, cells.col))
        )
        if gaps is not None and len(across):
            np.add.at(gaps, across, 1)
        # Gower's distance measures a row that has any value.
        most_gaps = rows.shape[1] - 1 if space.kind.is_mixed else 0
        is_used = np.bincount(down, minlength=rows.shape[0]) <= most_gaps
        return rows[np.flatnonzero(is_used)], is_used


def groups_by(reference: Reference, voters: Classifier, rows: Matrix) -> Array:
    """Of rows in the user's units. The last of the voters' codes is no group, as -1 is."""
    outcomes = outcomes_of(voters, voters.place(reference.space.measured(rows)))
    is_blank = reference.are_blank(rows, np.full(len(outcomes), reference.n_clusters))
    return np.where((outcomes < len(voters.say) - 1) & ~is_blank, outcomes, -1)


def _no_results(n_rows: int) -> Results:
    outcomes, winners = np.full((2, n_rows), SKIPPED, np.int32)
    return Results(outcomes, winners, np.full(n_rows, np.nan, np.float32))
