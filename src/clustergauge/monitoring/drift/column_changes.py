"""Which single columns have changed between the first rows and the later ones."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..._base.types import Array, Matrix
from ...data.columns.cells import kind_of_cells, to_values
from ...data.columns.kinds import kind_of_numbers
from ...data.columns.lookup import ColumnIndex
from ...data.containers.arrays import as_dense, is_sparse
from ..later_rows import LaterRows
from ..reference import Reference
from ..sweep import Swept
from . import column_statistics
from .column_statistics import CHANCE, DEAD, ColumnChange
from .sides import Sides
from .statistics import FEWEST_ROWS

_COMPARED_ROWS = 2000  # on each side; shares are then good to a few hundredths
_MOST_COLUMNS = 1024  # those that hold the most values; in wider rows no one column is a feed of its own
_DUST = 1e-6  # of the usual column's range
_WAS_FILLED = 0.5  # of the first rows had no value, at most


def column_changes(
    reference: Reference, later: LaterRows, swept: Swept, sides: Sides, groups: Array
) -> list[tuple[str, ColumnChange]]:
    if len(later.index) < FEWEST_ROWS:
        return []
    found = {name: change for name, change in _of_measured(reference, sides, groups) if change}
    then = np.isnan(reference.rows).mean(axis=0) if reference.space.schema else np.zeros(len(swept.gaps))
    for at in np.flatnonzero(
        ((now := swept.gaps / len(later.index)) >= DEAD) & (then <= _WAS_FILLED)
    ).tolist():
        found[_name(reference, at)] = ColumnChange("emptied", float(then[at]), float(now[at]))
    rows = swept.sample.ids[sides.every.places]
    return [
        *found.items(),
        *((name, change) for name, change in _of_constants(reference, later, rows) if change),
    ]


def _name(reference: Reference, place: int) -> str:
    columns = reference.columns
    return columns.names[place] if columns.names else str(place)


def _of_measured(
    reference: Reference, sides: Sides, groups: Array
) -> Iterator[tuple[str, ColumnChange | None]]:
    then = sides.then.take(np.arange(min(len(sides.then), _COMPARED_ROWS)))
    now = sides.now.take(np.flatnonzero(groups[sides.now.places] < 0)[:_COMPARED_ROWS])
    every = sides.every.take(np.argsort(-sides.every.counts, kind="stable")[:_COMPARED_ROWS])
    if not len(then):
        return
    places = _fullest_columns(then.rows)
    before, after, all_after = (_values(reference, each.rows, places) for each in (then, now, every))
    sizes = [np.bincount(each.placed.codes, minlength=len(reference.sizes)) for each in (then, now)]
    weights = (sizes[1] / sizes[0].clip(1))[then.placed.codes]
    chance, dust = CHANCE / max(len(places), 1), _DUST * _usual_spread(before)
    # A feed that sends one row again and again is dead, however few distinct rows that leaves.
    is_counted = reference.are_by_chance or every.counts[0] >= DEAD * every.counts.sum()
    n_now = every.counts.sum() if is_counted else len(every)
    for at, place in enumerate(places.tolist()):
        change = column_statistics.stuck(before[at], all_after[at], every.counts, n_now, chance)
        change = change or column_statistics.left_its_value(before[at], all_after[at], dust, chance)
        is_number = not reference.space.schema or reference.space.schema[place].kind == "number"
        if change is None and is_number and len(now) >= FEWEST_ROWS:
            change = column_statistics.shifted(before[at], weights, after[at], dust, chance)
        yield _name(reference, place), change


def _fullest_columns(rows: Matrix) -> Array:
    if not is_sparse(rows) and rows.shape[1] <= _MOST_COLUMNS:
        return np.arange(rows.shape[1])
    places, counts = np.unique(rows.nonzero()[1], return_counts=True)
    return np.sort(places[np.argsort(-counts, kind="stable")[:_MOST_COLUMNS]])


def _values(reference: Reference, rows: Matrix, places: Array) -> Array:
    """A row for each column. Under cosine distance a row's length is nothing, so it is taken out."""
    if reference.space.kind.is_angle and rows.shape[0]:
        rows = reference.space.embed(reference.space.measured(rows))
    return np.ascontiguousarray(as_dense(rows[:, places]).T)


def _usual_spread(columns: Array) -> float:
    ranges = np.nan_to_num(np.fmax.reduce(columns, axis=1) - np.fmin.reduce(columns, axis=1))
    return float(np.quantile(ranges, 0.5, method="lower")) if len(ranges) else 0.0


def _of_constants(
    reference: Reference, later: LaterRows, rows: Array
) -> Iterator[tuple[str, ColumnChange | None]]:
    """Of the columns that were left out because they never changed, if the later table has them."""
    table = later.folder if later.table is None else later.table
    if table is None or not reference.columns.constant:
        return
    index, chance = ColumnIndex(table.columns), CHANCE / len(reference.columns.constant)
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
        yield (
            name,
            column_statistics.varies(int(reference.distinct_sizes.sum()), pd.factorize(cells)[0], chance),
        )
