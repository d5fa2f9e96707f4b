"""Find the single columns that have changed between the original rows and the later ones."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..._base.types import Array, Matrix
from ...data.columns.cells import kind_of_cells, to_values
from ...data.columns.kinds import kind_of_numbers
from ...data.columns.lookup import ColumnIndex
from ...data.containers.arrays import as_dense, is_sparse
from ..labelling import Batch
from ..later_rows import LaterRows
from ..reference import Reference
from .column_statistics import ALPHA, NEARLY_ALL, ColumnChange, left_its_value, shifted, stuck, varies
from .samples import Samples
from .statistics import FEWEST_ROWS

Tested = Iterator[tuple[str, ColumnChange | None]]
_COMPARED_ROWS = 2000  # This many rows of each sample give a share to within a few hundredths.
_MOST_COLUMNS = 1024  # In wider data, only the columns with the most non-zero values are tested.
_NEGLIGIBLE = 1e-6  # A difference under this share of the median column's range is rounding.
_WAS_FILLED = 0.5  # A column counts as emptied only if at most this share of it was missing before.
_MORE_MISSING = 0.1  # the least rise in a column's share of missing values that is reported


def column_changes(
    reference: Reference, later: LaterRows, batch: Batch, samples: Samples, groups: Array
) -> list[tuple[str, ColumnChange]]:
    """Return (name, change) for each column that shifted, became constant or missing, or began to vary."""
    if len(later.index) < FEWEST_ROWS:
        return []
    found = {name: change for name, change in _test_measured(reference, samples, groups) if change}
    now = batch.n_missing / len(later.index)
    then = np.isnan(reference.rows).mean(axis=0) if reference.space.schema else np.zeros(len(now))
    for at in np.flatnonzero((now >= NEARLY_ALL) & (then <= _WAS_FILLED)).tolist():
        found[_name(reference, at)] = ColumnChange("emptied", float(then[at]), float(now[at]))
    constants = _test_constants(reference, later, batch.sample.ids[samples.all_now.places])
    return [*found.items(), *((name, change) for name, change in constants if change)]


def more_missing(reference: Reference, now: Array) -> list[tuple[str, float, float]]:
    """Return each column that has far more missing values than before, with its shares then and now."""
    if not reference.space.schema:  # A row with any missing value is then skipped, which is reported.
        return []
    then = np.isnan(reference.rows[: len(reference.sample.codes)]).mean(axis=0)
    worst = np.argsort(then - now, kind="stable")[: np.count_nonzero(now - then >= _MORE_MISSING)]
    return [(reference.space.schema[at].name, float(then[at]), float(now[at])) for at in worst.tolist()]


def _name(reference: Reference, place: int) -> str:
    return reference.columns.names[place] if reference.columns.names else str(place)


def _test_measured(reference: Reference, samples: Samples, groups: Array) -> Tested:
    """Yield each measured column's name, with its change or None. The shift test ignores new groups."""
    if not len(then := samples.then.take(slice(_COMPARED_ROWS))):
        return
    now = samples.now.take(np.flatnonzero(groups[samples.now.places] < 0)[:_COMPARED_ROWS])
    every = samples.all_now.take(np.argsort(-samples.all_now.counts, kind="stable")[:_COMPARED_ROWS])
    places = _fullest_columns(then.rows)
    before, after, all_after = (_by_column(reference, each.rows, places) for each in (then, now, every))
    sizes = [np.bincount(each.votes.codes, minlength=len(reference.sizes)) for each in (then, now)]
    weights = (sizes[1] / sizes[0].clip(1))[then.votes.codes]
    ranges = np.nan_to_num(np.fmax.reduce(before, axis=1) - np.fmin.reduce(before, axis=1))
    negligible = _NEGLIGIBLE * float(np.quantile(ranges, 0.5, method="lower")) if len(ranges) else 0.0
    # A source that repeats one row is stuck, however few distinct rows that leaves, so its copies count.
    counts_copies = reference.are_by_chance or every.counts[0] >= NEARLY_ALL * every.counts.sum()
    alpha, n_now = ALPHA / max(len(places), 1), every.counts.sum() if counts_copies else len(every)
    for at, place in enumerate(places.tolist()):
        change = stuck(before[at], all_after[at], every.counts, n_now, alpha)
        change = change or left_its_value(before[at], all_after[at], negligible, alpha)
        is_number = not reference.space.schema or reference.space.schema[place].kind == "number"
        if change is None and is_number and len(now) >= FEWEST_ROWS:
            change = shifted(before[at], weights, after[at], negligible, alpha)
        yield _name(reference, place), change


def _fullest_columns(rows: Matrix) -> Array:
    if not is_sparse(rows) and rows.shape[1] <= _MOST_COLUMNS:
        return np.arange(rows.shape[1])
    places, counts = np.unique(rows.nonzero()[1], return_counts=True)
    return np.sort(places[np.argsort(-counts, kind="stable")[:_MOST_COLUMNS]])


def _by_column(reference: Reference, rows: Matrix, places: Array) -> Array:
    """Return the chosen columns, transposed. Under cosine distance, rows are first scaled to unit length."""
    if reference.space.kind.is_angle and rows.shape[0]:
        rows = reference.space.embed(reference.space.measured(rows))
    return np.ascontiguousarray(as_dense(rows[:, places]).T)


def _test_constants(reference: Reference, later: LaterRows, rows: Array) -> Tested:
    """Test whether the columns that the model left out as constant now vary among these later rows."""
    table = later.folder if later.table is None else later.table
    if table is None or not reference.columns.constant:
        return
    index, alpha = ColumnIndex(table.columns), ALPHA / len(reference.columns.constant)
    for name in reference.columns.constant:
        if len(found := index.find(name)) != 1:
            continue
        cells = table[table.columns[found[0]]].iloc[rows].dropna()
        if len(cells) and cells.dtype.kind in "iuf":
            if kind_of_numbers(name, values := to_values(cells)) != "number":  # a month or a serial number
                continue
            cells = pd.Series(values.astype(np.float32))
        elif kind_of_cells(cells) not in ("text", "flags"):
            continue
        yield name, varies(int(reference.distinct_sizes.sum()), pd.factorize(cells)[0], alpha)
