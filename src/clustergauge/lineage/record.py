"""A finished match of two labelings. ``api/lineage.py`` says what each public field means."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .._base.notes import Note
from .._base.types import Array
from ..data.labels.codes import named
from ..data.labels.titles import key_of
from .flows import Flows
from .inheritance import heirs_of, inherited_names
from .relations import MIXED, MOST, NEW, RELATIONS, SAME, Lines, lines_of
from .sides import NOISE, UNLABELLED, Side


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LineageRecord:
    """What became of each earlier cluster, and where each later one came from."""

    table: pd.DataFrame
    labels: Any
    points: pd.DataFrame
    counts: dict[str, int]
    n_shared: int
    n_moved: int
    decisions: list[Note]
    command: str = ""
    _before: Side
    _after: Side  # as it was given
    _next: Side  # the later labeling under its inherited ids, with what a further match needs to know
    _noise_name: Any  # -1, or "-1" among ids that are text
    _lines: Lines
    _is_estimate: bool  # whether a saved model stood in for rows that are not shared


def lineage_of(
    before: Side,
    after: Side,
    flows: Flows,
    earlier: Array | None,
    decisions: Sequence[Note],
    is_estimate: bool,
) -> LineageRecord:
    """Return the lineage that the flows show. ``earlier`` is each later row's earlier code, if known."""
    lines = lines_of(flows, before.sizes, after.sizes)
    if not is_estimate:  # An estimate of clusters that overlap has low shares even if nothing changed.
        is_weak = (lines.relations == SAME) & (np.maximum(lines.before_shares, lines.after_shares) <= MOST)
        lines = lines._replace(relations=np.where(is_weak, MIXED, lines.relations))
    heirs, used = heirs_of(lines, len(after.names)), set(before.retired or ())
    names = inherited_names(before.names, after.names, heirs, after.sizes, used, before.reserved)
    keys = list(map(key_of, names[:-1].tolist()))
    titles = {key: before.titles[key] for key in keys if key in before.titles}
    for key, own in zip(keys, map(key_of, after.names.tolist()), strict=True):
        titles |= {key: after.titles[own]} if own in after.titles and key not in titles else {}
    retired = frozenset((used | set(map(key_of, before.names.tolist()))) - set(keys))
    table = pd.DataFrame(
        {
            "before": named(before.names, lines.before),
            "after": named(after.names, lines.after),
            "relation": np.array(RELATIONS, object)[lines.relations],
            "rows": lines.rows,
            "before_share": lines.before_shares,
            "after_share": lines.after_shares,
            "label": named(names[:-1], lines.after),
        }
    )
    if titles or before.titles:
        called = [*(before.titles.get(key_of(name), "") for name in before.names.tolist()), ""]
        table["title"] = [
            called[first] if first >= 0 else titles.get(keys[later], "")
            for first, later in zip(lines.before.tolist(), lines.after.tolist(), strict=True)
        ]
    points = _points(before, after, names, heirs, earlier)
    kept = flows.shared[np.append(heirs[heirs >= 0], NOISE), np.append(np.flatnonzero(heirs >= 0), NOISE)]
    return LineageRecord(
        table=table,
        labels=None if after.codes is None else _named_rows(names, after.codes),
        points=points,
        counts=_counts(lines),
        n_shared=round(flows.shared.sum()),
        n_moved=round(flows.shared.sum() - kept.sum()),
        decisions=list(decisions),
        _before=before,
        _after=after,
        _next=replace(after, names=names[:-1], titles=titles, retired=retired),
        _noise_name=names[-1],
        _lines=lines,
        _is_estimate=is_estimate,
    )


def _counts(lines: Lines) -> dict[str, int]:
    """Count the earlier clusters that have each relation. The new ones are later clusters."""
    is_counted = (lines.before >= 0) | (lines.relations == NEW)
    codes = np.where(lines.before >= 0, lines.before, -1 - lines.after)[is_counted]
    relations = lines.relations[is_counted][np.unique(codes, return_index=True)[1]]
    return dict(zip(RELATIONS, np.bincount(relations, minlength=len(RELATIONS)).tolist(), strict=True))


def _named_rows(names: Array, codes: Array) -> Any:
    """Return each row's label, or a missing value. ``names`` has that of the noise last."""
    return named(names, np.where(codes == UNLABELLED, -1, codes % len(names)))


def _points(before: Side, after: Side, names: Array, heirs: Array, earlier: Array | None) -> pd.DataFrame:
    codes = np.empty(0, np.int32) if after.codes is None else after.codes
    earlier = np.full(len(codes), UNLABELLED, np.int32) if earlier is None else earlier
    everyone = np.arange(len(before.names))
    old = inherited_names(before.names, before.names, everyone, before.sizes, set())
    # Each later code has one earlier code from which a row has not moved. A new id has none.
    stays = np.append(np.where(heirs >= 0, heirs, len(before.names)), [UNLABELLED, NOISE])
    moved = (codes != UNLABELLED) & (earlier != UNLABELLED) & (earlier != stays[codes])
    columns = {
        "cluster": _named_rows(names, codes),
        "cluster_before": _named_rows(old, earlier),
        "moved": moved,
    }
    return pd.DataFrame(columns, index=after.ids if len(codes) else None, copy=False)
