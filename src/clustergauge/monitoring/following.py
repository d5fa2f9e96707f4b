"""Match two clusterings: by the rows that they share, or through a saved model where they share too few."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .._base.errors import InputError
from .._base.notes import Note
from .._base.types import Array
from .._base.words import counted
from ..data.containers.arrays import is_sparse, stack
from ..data.containers.principal_axes import are_other_loadings
from ..data.metadata.row_names import is_row_numbers
from ..judge.reference_sample import ReferenceSample
from ..lineage.flows import shared_flows, table_of_codes
from ..lineage.record import LineageRecord, lineage_of
from ..lineage.sides import NOISE, UNLABELLED, Side, earlier_codes
from ..metrics.contingency import Contingency
from ..metrics.pairs import adjusted_rand
from .crossing import estimated_flows
from .labelling import Labeller
from .later_rows import LaterRows, later_rows
from .reference import Reference

_ENOUGH_SHARED = 0.5  # With this share of the later rows known by id, a model would add little.
_CHANCE, _SURELY_RELATED = 0.05, 0.3  # adjusted Rand indices
_BY_POSITION = Note(
    "matched_by_position", "Matched the two clusterings' rows by position, as they share no ids."
)
_OR_LABELS = "If the rows are the same, give its labels in its place."
_IDS_MAY_RETURN = Note(
    "earlier_ids_unknown",
    "New ids follow the highest of the earlier labels. Labels alone do not show which ids were used before "
    "them, so give a saved model or the earlier result if those must never return.",
)


@dataclass(frozen=True, eq=False)
class Clustering:
    """Labels, with the measurements that serve where ids do not."""

    side: Side
    # A result has a sample of its rows, or the reason that it has none. A saved model has its kept rows.
    sample: ReferenceSample | Reference | str | None = None
    make_model: Callable[[], Reference] | None = None
    X: Any = None  # every row, in any container

    @functools.cached_property
    def model(self) -> Reference:
        assert self.make_model is not None
        return self.make_model()


def follow(before: Clustering, after: Clustering, seed: int) -> LineageRecord:
    """Return the lineage from one clustering to a later one."""
    first, second = before.side, after.side
    notes = [_IDS_MAY_RETURN] * (first.retired is None)
    has_rows = after.X is not None or isinstance(after.sample, ReferenceSample | Reference)
    can_estimate = has_rows and isinstance(before.sample, ReferenceSample | Reference)
    earlier = None
    if first.codes is not None and second.codes is not None:
        earlier = _surely_shared(before, after) if can_estimate else _shared(before, after, notes)
    if earlier is not None:
        flows = shared_flows(first, second, earlier)
        if flows.shared.sum() >= (_ENOUGH_SHARED * second.sizes.sum() if can_estimate else 1):
            return lineage_of(first, second, flows, earlier, notes, False)
    if not can_estimate:
        raise InputError(_why_unmatched(before, after))
    model = before.model
    try:
        later, codes = _later_rows(model, after)
    except InputError as error:
        if first.codes is None:
            raise
        if (found := _in_another_space(first, second, notes)) is None:
            raise InputError(f"The earlier result serves as a model here. {error} {_OR_LABELS}") from None
        return found
    earlier = _recognised(model, after, later) if earlier is None else earlier
    known = np.empty((2, 0), int) if earlier is None else (earlier, second.codes)
    shared = table_of_codes(*known, (len(first.sizes), len(second.sizes)))  # type: ignore[call-arg]
    flows = estimated_flows(model, later, codes, second.sizes, shared, seed)
    is_far = flows.received.sum() < _ENOUGH_SHARED * second.sizes.sum()
    if is_far and (found := _in_another_space(first, second, notes)):
        return found
    if is_estimate := flows.sent is not shared:
        notes += [*later.decisions * (after.X is not None), _estimate_note(round(shared.sum()))]
    return lineage_of(first, second, flows, earlier, notes, is_estimate)


def _shared(before: Clustering, after: Clustering, notes: list[Note]) -> Array | None:
    """Return each later row's earlier code, where only ids or positions can tell."""
    first, second = before.side, after.side
    if first.ids is not None and second.ids is not None:
        return earlier_codes(first, second)
    if before.sample is None:
        notes.append(_BY_POSITION)
        return earlier_codes(first, second)
    # A result may be of other rows, even if they are as many, so its labels must bear the positions out.
    if (found := _by_position(first, second, _CHANCE)) is not None:
        notes.append(_BY_POSITION)
    return found


def _surely_shared(before: Clustering, after: Clustering) -> Array | None:
    """Return each later row's earlier code, or None if the measurements are the safer guide."""
    first, second = before.side, after.side
    if _are_the_same_rows(before.sample, after.sample):
        return first.codes
    # Ids that only count the rows may start afresh each month, and may since have been shuffled.
    if first.ids is None or second.ids is None or (is_row_numbers(first.ids) and is_row_numbers(second.ids)):
        return None
    earlier = earlier_codes(first, second)
    return earlier if _agreement(first, second, earlier) >= _CHANCE else None


def _by_position(first: Side, second: Side, least: float) -> Array | None:
    """Return the earlier codes if the rows are as many, and their labels agree at least this well."""
    if first.codes is None or second.codes is None or len(first.codes) != len(second.codes):
        return None
    return first.codes if _agreement(first, second, first.codes) >= least else None


def _agreement(first: Side, second: Side, earlier: Array) -> float:
    return adjusted_rand(Contingency.of_matrix(shared_flows(first, second, earlier).shared))


def _in_another_space(first: Side, second: Side, notes: list[Note]) -> LineageRecord | None:
    """Match by position, if the labels show that these are the same rows with other measurements."""
    if (earlier := _by_position(first, second, _SURELY_RELATED)) is None:
        return None
    return lineage_of(
        first, second, shared_flows(first, second, earlier), earlier, [*notes, _BY_POSITION], False
    )


def _estimate_note(n_shared: int) -> Note:
    known = f"Apart from {counted(n_shared, 'row')} known to be in both, the" if n_shared else "The"
    return Note(
        "matched_by_model",
        f"{known} clusters were matched by their measurements: each row counts toward the cluster of its "
        "nearest rows on the other side. The shares are therefore estimates.",
    )


def _why_unmatched(before: Clustering, after: Clustering) -> str:
    if reasons := [each.sample for each in (before, after) if isinstance(each.sample, str)]:
        return (
            f"No row is known to be in both clusterings, and no model can stand in. {reasons[0]} {_OR_LABELS}"
        )
    if before.sample is not None:
        return (
            "A model is matched by measurements, and the later labels have none. Give the later clustering "
            "as an Evaluation or a saved model, or give its rows too, with X= or in the same file."
        )
    return (
        "No labelled row is in both labelings. Check that they have the same ids. If the rows are all "
        "different, give the earlier clustering as a saved model."
    )


def _are_the_same_rows(one: Any, other: Any) -> bool:
    """Return whether two results were made from equal rows in the same order."""
    are_results = isinstance(one, ReferenceSample) and isinstance(other, ReferenceSample)
    is_whole = are_results and len(one.fingerprints) == one.sizes.sum()
    return is_whole and one.n_input == other.n_input and np.array_equal(one.fingerprints, other.fingerprints)


def _later_rows(model: Reference, after: Clustering) -> tuple[LaterRows, Array]:
    """Return all or some of the later rows, with the model's columns found among them, and their codes."""
    sample = after.sample
    if after.X is not None:
        assert after.side.codes is not None
        later = later_rows(after.X, model.columns, model.space.schema)
        if len(later.index) != len(after.side.codes):
            raise InputError(
                f"There are {len(after.side.codes):,} later labels for {len(later.index):,} rows. Give one "
                "for each row."
            )
        return later, after.side.codes
    assert isinstance(sample, ReferenceSample | Reference)
    if isinstance(sample, Reference):
        rows, codes = sample.rows, sample.codes
    else:
        is_extra = sample.added_places < 0
        rows = stack([sample.drawn, sample.added[np.flatnonzero(is_extra)]])
        codes = np.r_[sample.drawn_codes, sample.added_codes[is_extra]]
    if not is_sparse(rows) and (sample.columns.are_named or sample.columns.count < sample.columns.among):
        rows = pd.DataFrame(rows, columns=list(sample.columns.keys))
    for place, column in enumerate(sample.space.schema):
        if column.kind != "number":
            rows = pd.DataFrame(rows)
            places = rows.iloc[:, place].fillna(-1).to_numpy(int)
            rows.isetitem(place, np.array([*column.levels, None], object)[places])
    later = later_rows(rows, model.columns, model.space.schema)
    has_own_axes = later.has_own_axes or are_other_loadings(sample.columns.loadings, model.columns.loadings)
    return replace(later, has_own_axes=has_own_axes), codes


def _recognised(model: Reference, after: Clustering, later: LaterRows) -> Array | None:
    """Return the saved code of each later row that equals one of the model's original rows."""
    sample, codes = after.sample, after.side.codes
    if codes is None:
        return None
    if after.X is not None:
        found = np.concatenate(list(later.source.map(Labeller(model, later).saved_codes)))
    else:
        assert isinstance(sample, ReferenceSample)
        used, found = np.flatnonzero(codes != UNLABELLED), np.full(len(codes), -1, np.int32)
        # A category's code is hashed, so the hashes of other levels would match the wrong rows.
        if len(sample.fingerprints) == len(used) and sample.space.schema == model.space.schema:
            at, places = model.recognised.find(sample.fingerprints)
            found[used[at]] = model.recognised.codes[places]
    return np.select([found < 0, found == model.n_clusters], [UNLABELLED, NOISE], found)
