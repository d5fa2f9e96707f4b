"""Label later rows in one pass, a block at a time, in this process or on Dask's workers."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .._base.errors import InputError
from .._base.types import Array, Matrix
from ..data.containers.arrays import is_sparse, refuse_non_finite, stack, stored_values
from ..data.containers.sources import Block, block_rows
from ..data.fingerprints import fingerprints_of
from ..geometry.geography import check_degrees
from .classifier import Classified, Classifier, join_rows, take_rows
from .drift.statistics import tally_of
from .later_rows import LaterRows
from .reference import CHUNK_ROWS, Labelled, Reference

_SKIPPED = -1  # the outcome of a row that is skipped for its missing values
_FARTHEST = 1e12  # Values are clipped at this multiple of the largest kept value, so that none overflows.


class RowLabels(NamedTuple):
    """What the user is told about each row."""

    outcomes: Array
    winners: Array  # the code that won the vote, even if the row is novel
    confidence: Array

    @classmethod
    def skipped(cls, n_rows: int) -> "RowLabels":
        outcomes, winners = np.full((2, n_rows), _SKIPPED, np.int32)
        return cls(outcomes, winners, np.full(n_rows, np.nan, np.float32))


class SampledRows(NamedTuple):
    """A uniform sample of the later rows that were not skipped."""

    ids: Array
    rows: Matrix
    outcomes: Array  # those that the user gets
    # These are the fields of ``Classified``, with each row classified as if it were new.
    winners: Array
    support: Array
    lengths: Array


class Batch(NamedTuple):
    """The totals, the sample and the labels of all the later rows, or of one block of them."""

    tally: Array  # with each row classified as if it were new
    counts: Array  # by the outcome that the user gets
    n_saved: int  # the number of rows that the model was saved from
    n_missing: Array  # by column
    sample: SampledRows
    labels: RowLabels | None  # None if the labels stay on Dask's workers


class Labeller:
    """Labels blocks of later rows. It holds none of those rows, so it can be sent to a Dask worker."""

    def __init__(self, reference: Reference, later: LaterRows) -> None:
        largest = float(np.nanmax(np.abs(stored_values(reference.rows).astype(np.float64)), initial=0)) or 1.0
        self.reference, self.places, self.largest = reference, later.places, largest * _FARTHEST
        self.has_missing = later.source.has_missing or bool(later.schema)
        self.keeps_labels = not later.source.is_distributed

    def label_all(self, later: LaterRows, sampled: Array) -> Batch:
        """Label every row, and set aside the rows whose sorted numbers are ``sampled``."""
        labels = RowLabels.skipped(len(later.index)) if self.keeps_labels else None
        totals: list[Any] = [0, 0, 0, 0]
        samples: list[SampledRows] = []
        for start, block in later.source.map(self._label_block, sampled, doing="Assigning rows"):
            totals = [total + some for total, some in zip(totals, block[:4], strict=True)]
            samples += [block.sample] * (len(block.sample.ids) > 0 or not samples)
            for whole, some in zip(labels or (), block.labels or (), strict=True):
                whole[start : start + len(some)] = some
        return Batch._make([*totals, join_rows(samples), labels])

    def label(self, raw: Matrix, are_selected: bool = False) -> RowLabels:
        """Label raw rows. If ``are_selected``, they hold the measured columns alone."""
        chunks = self._chunks(Block(0, raw), are_selected=are_selected)
        return join_rows([RowLabels.skipped(0), *(self._label_chunk(*chunk[1:])[0] for chunk in chunks)])

    def usable(self, raw: Matrix) -> tuple[Matrix, Array]:
        """Return the raw rows that can be labelled, in the model's form, and a mask of which those are."""
        _, rows, is_used = zip(*self._chunks(Block(0, raw)), strict=True)
        return stack(rows), np.concatenate(is_used)

    def saved_codes(self, block: Block) -> Array:
        """Return the saved code of each row that the model was saved from, and -1 for the others."""
        found, recognised = np.full(block.raw.shape[0], -1, np.int32), self.reference.recognised
        for start, rows, is_used in self._chunks(block):
            at, places = recognised.find(fingerprints_of(rows))
            found[start - block.start + np.flatnonzero(is_used)[at]] = recognised.codes[places]
        return found

    def groups(self, block: Block, classifier: Classifier) -> Array:
        """Return the new group of each row whose entry in ``block.codes`` is nonzero, and otherwise -1."""
        found, places = np.full(block.raw.shape[0], -1, np.int8), np.flatnonzero(block.codes)
        if len(places):
            chunks = self._chunks(Block(0, block.raw[places]))
            found[places] = np.concatenate([groups_of(self.reference, classifier, x) for _, x, _ in chunks])
        return found

    def _label_block(self, block: Block, sampled: Array) -> tuple[int, Batch]:
        reference, k = self.reference, self.reference.n_clusters
        n_missing = np.zeros(reference.columns.count if self.has_missing else 0, np.int64)
        parts, samples, votes, n_saved = [], [], [], 0
        for start, rows, is_used in self._chunks(block, n_missing):
            found, labelled = self._label_chunk(rows, is_used)
            low, high = sampled.searchsorted([start, start + len(is_used)])
            ids = sampled[low:high][is_used[sampled[low:high] - start]]
            at, outcomes = np.flatnonzero(is_used).searchsorted(ids - start), found.outcomes[ids - start]
            samples.append(SampledRows(ids, rows[at], outcomes, *take_rows(labelled.as_new, at)))
            parts.append(found)
            votes.append(labelled.as_new)
            n_saved += int(labelled.is_saved.sum())
        labels, as_new = join_rows(parts), join_rows(votes)
        tally = tally_of(reference.classifier.outcomes(as_new), as_new.support, k)
        counts = np.bincount(labels.outcomes - _SKIPPED, minlength=k + 3)[1:]
        kept = labels if self.keeps_labels else None
        return block.start, Batch(tally, counts, n_saved, n_missing, join_rows(samples), kept)

    def _label_chunk(self, rows: Matrix, is_used: Array) -> tuple[RowLabels, Labelled]:
        """Return labels for a whole chunk, and votes for ``rows``, which are its rows that are used."""
        found = RowLabels.skipped(len(is_used))
        if not rows.shape[0]:
            nothing = Classified(np.empty(0, np.int32), np.empty(0), np.empty(0))
            return found, Labelled(nothing, nothing, np.empty(0, bool))
        labelled, at = self.reference.label(rows), slice(None) if is_used.all() else is_used
        votes, outcomes = labelled.given, self.reference.classifier.outcomes(labelled.given)
        found.outcomes[at], found.winners[at] = outcomes, votes.codes
        found.confidence[at] = votes.support * (outcomes == votes.codes)
        return found, labelled

    def _chunks(
        self, block: Block, n_missing: Array | None = None, are_selected: bool = False
    ) -> Iterator[tuple[int, Matrix, Array]]:
        """Yield each chunk's first row number, its usable rows, and a mask of which rows those are."""
        space, columns = self.reference.space, self.reference.columns
        size = CHUNK_ROWS if space.is_sparse else min(CHUNK_ROWS, block_rows(block.raw.shape[1]))
        places = None if are_selected else self.places
        for part in block.split(size):
            rows = space.in_form(part.raw if places is None else part.raw[:, places])
            values, is_used = stored_values(rows), np.ones(rows.shape[0], bool)
            if not max(float(values.max(initial=0)), -float(values.min(initial=0))) <= self.largest:
                if not self.has_missing and not np.isfinite(values).all():
                    refuse_non_finite(rows, part.start, columns.names if columns.are_named else None)
                rows, is_used = self._cleaned(rows.astype(np.float64), part.start, n_missing)
            if space.kind.on_earth and space.embed.factor != 1 and len(rows):
                check_degrees(*np.abs(rows).max(axis=0), *(columns.names or "01"))
            yield part.start, rows, is_used

    def _cleaned(self, rows: Matrix, start: int, n_missing: Array | None) -> tuple[Matrix, Array]:
        """Clip huge values, and add missing ones to ``n_missing``. Return the usable rows, and their mask."""
        if np.isinf(values := stored_values(rows)).any():
            raise InputError(
                f"The data holds infinity in rows {start:,} to {start + rows.shape[0] - 1:,} (counting from "
                "0). Correct or empty the value."
            )
        np.clip(values, -self.largest, self.largest, out=values)
        if is_sparse(rows):
            cells = rows.tocoo()
            down, across = (at[np.isnan(cells.data)] for at in (cells.row, cells.col))
        else:
            down, across = np.isnan(rows).nonzero()
        if n_missing is not None and len(across):
            np.add.at(n_missing, across, 1)
        # Gower's distance measures a row that has any value.
        most_missing = rows.shape[1] - 1 if self.reference.space.kind.is_mixed else 0
        is_used = np.bincount(down, minlength=rows.shape[0]) <= most_missing
        return rows[np.flatnonzero(is_used)], is_used


def groups_of(reference: Reference, classifier: Classifier, rows: Matrix) -> Array:
    """Return each row's new group, or -1, from a classifier whose last class means "in no group"."""
    outcomes = classifier.outcomes(classifier.vote(classifier.nearest(reference.space.measured(rows))))
    is_blank = reference.are_blank(rows, np.full(len(outcomes), reference.n_clusters))
    return np.where((outcomes < len(classifier.reach) - 1) & ~is_blank, outcomes, -1)
