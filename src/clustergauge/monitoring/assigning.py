"""Assemble the ``AssignmentRecord`` of later rows: their labels, and how they differ from the first."""

import functools
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .._base.errors import InputError
from .._base.notes import Note
from .._base.types import Array
from .._base.words import counted, list_names
from ..data.containers.principal_axes import OWN_AXES
from ..data.metadata.row_names import aligned, index_of
from ..judge.explain.identities import FEWEST_SHARING
from ..judge.explain.support import Support
from ..judge.explain.tables import named
from ..judge.reference_sample import MOST_VALUES
from ..sampling import Stream, generator, uniform
from .drift.changes import find_groups, more_missing, overall_changes, shape_columns, shares_beside_groups
from .drift.column_changes import column_changes
from .drift.describing import MAPPED, WORDS_OF_GROUPS, Setting, ThenAndNow, words_of_groups
from .drift.novel_clusters import NewGroups
from .drift.sides import Sides
from .drift.statistics import FEWEST_ROWS, compare_shares, stability_index
from .later_rows import LaterRows, later_rows
from .reference import Reference
from .results import AssignmentRecord
from .sweep import Results, Sampled, Sweep, Swept

_SAMPLED, _FEWEST_SAMPLED = 20_000, 500  # rows; the first gives a group of the least share two hundred


def assign(reference: Reference, X: Any, describe: Any, seed: int) -> AssignmentRecord:
    later = later_rows(X, reference.columns, reference.space.schema)
    decisions = list(later.decisions)
    describe = aligned(describe, index_of(X if later.table is None else later.table), "describe", decisions)
    metadata = (
        None if describe is None else later.metadata(describe, reference.columns)
    )  # so that a mistake in it costs no work
    sweep, k, n_given = Sweep.of(reference, later), reference.n_clusters, len(later.index)
    rng = generator(seed, Stream.DRIFT)
    room = MOST_VALUES * len(reference.codes) // max(reference.rows.size, 1)
    count = int(np.clip(room, _FEWEST_SAMPLED, _SAMPLED))
    swept = sweep.over(later, np.sort(uniform(rng, n_given, count)))
    counts, sample, n_rows = swept.counts, swept.sample, n_given - swept.n_skipped
    decisions += [*_skipping_notes(reference, swept), *_sampling_notes(reference, later, swept)]
    if later.has_own_axes and not swept.n_saved:
        raise InputError(OWN_AXES.format(reference.columns.representation))
    setting = Setting(reference.columns, replace(reference.space, schema=later.schema))
    sides = Sides.of(reference, swept, rng)
    shares = compare_shares(sides.first_tally, sides.later_tally)
    novel_clusters, groups = find_groups(reference, sides, sample, shares.novel_rose, rng)
    shares = shares if novel_clusters is None else shares_beside_groups(reference, sides, groups, shares)
    columns = column_changes(reference, later, swept, sides, groups)
    # A saved row keeps its label, so such rows are expected in the saved shares, and not in the vote's.
    saved = swept.n_saved / n_rows
    then = (1 - saved) * reference.shares + saved * np.append(reference.sizes, 0) / reference.sizes.sum()
    now, n_tested = counts / n_rows, min(round(sides.later_tally[0].sum()), n_rows)
    clusters = pd.DataFrame(
        {
            "label": reference.names,
            "description": reference.about["description"],
            "size": counts[:k],
            "share": now[:k],
            "reference_share": then[:k],
            "share_changed": shares.changed[:k],
            **shape_columns(reference, setting, sides, groups, n_tested >= FEWEST_ROWS),
        }
    )
    clusters["drifted"] = clusters[["share_changed", "moved", "spread_changed"]].any(axis=1)

    def line(outcome: int, has_drifted: Any) -> dict[str, Any]:
        figures = {"size": int(counts[outcome]), "share": float(now[outcome])}
        return figures | {"reference_share": float(then[outcome]), "drifted": bool(has_drifted)}

    labels, confidence, points = _by_row(sweep, later, swept, novel_clusters, groups)
    new_groups = _group_table(reference, novel_clusters, points, n_rows)
    support: list[Support] = []
    if novel_clusters is not None:
        metadata = (metadata or later.metadata(None, reference.columns)).of_rows(sample.ids, sample.ids)
        words, support = words_of_groups(
            setting.study_of(sample.rows, later.index[sample.ids], metadata), groups
        )
        new_groups = new_groups.assign(**words)
    overall = shares.changed[k] or shares.has_more_novel or shares.is_remixed or novel_clusters is not None
    return AssignmentRecord(
        name=reference.about["name"],
        labels=labels,
        confidence=confidence,
        points=points,
        clusters=clusters,
        n_rows=n_rows,
        n_skipped=swept.n_skipped,
        coverage=float(counts[:k].sum() / n_given),
        noise=line(k, shares.changed[k]) if reference.sizes[k] else None,
        novel=line(k + 1, shares.has_more_novel),
        new_groups=new_groups,
        psi=stability_index(then * reference.tally[0].sum(), counts),
        drifted=bool(overall or columns or clusters["drifted"].any()),
        space=reference.about["space"],
        decisions=decisions,
        _n_then=int(reference.sizes.sum()),
        _n_tested=n_tested,
        _changed_columns=columns,
        _support=support,
        _is_remixed=shares.is_remixed,
        _new_levels=later.new_levels,
        _shared_levels=_shared_levels(later, sides, reference.are_by_chance),
        _most_changed=overall_changes(reference, setting, sides, groups),
        _more_missing=more_missing(reference, swept.gaps / n_given) if n_rows >= FEWEST_ROWS else [],
        _prose=[] if metadata is None else metadata.prose_names,
        _pictured=_pictured(reference, setting, sample, groups, rng.permutation(len(groups))[:MAPPED]),
    )


def _shared_levels(later: LaterRows, sides: Sides, are_by_chance: bool) -> set[tuple[str, str]]:
    found, now = set[tuple[str, str]](), sides.every
    for place, column in enumerate(later.schema):
        if column.name in later.new_levels:
            codes = np.nan_to_num(now.rows[:, place], nan=-1).astype(np.intp) + 1
            counts = np.bincount(codes, now.counts if are_by_chance else None)[1:]
            found |= {
                (column.name, str(column.levels[at])) for at in np.flatnonzero(counts >= FEWEST_SHARING)
            }
    return found


def _pictured(
    reference: Reference, setting: Setting, sample: Sampled, groups: Array, shown: Array
) -> ThenAndNow:
    then = reference.outcomes[:MAPPED]
    now = np.where(groups < 0, sample.outcomes, reference.n_clusters + 2 + groups)[shown]
    return ThenAndNow(setting, (reference.rows[: len(then)], sample.rows[shown]), np.concatenate([then, now]))


def _names_by_outcome(reference: Reference) -> Array:
    """Noise and novel rows are both -1, which is text among texts."""
    names = reference.names
    if names.dtype.kind in "if" or (names.dtype.kind in "ub" and names.max() < np.iinfo(np.int64).max):
        return np.append(names.astype(names.dtype if names.dtype.kind in "if" else np.int64), [-1, -1])
    items = list(pd.Index(names)) if names.dtype.kind in "mM" else names.tolist()
    return np.array([*items, *["-1" if all(isinstance(item, str) for item in items) else -1] * 2], object)


def _by_row(
    sweep: Sweep, later: LaterRows, swept: Swept, novel_clusters: NewGroups | None, groups: Array
) -> tuple[Any, Any, pd.DataFrame]:
    """The labels, the confidences and the table of rows. ``groups`` are those of the sample."""
    reference, results, index = sweep.reference, swept.results, later.index
    names, k = _names_by_outcome(reference), reference.n_clusters
    if results is None:
        labels, confidence = _on_workers(sweep, later, names, bool(swept.n_skipped))
        results, index = replace(sweep, places=None).results(swept.sample.rows), index[swept.sample.ids]
    elif novel_clusters is None:
        groups = np.full(len(index), -1, np.int8)
    else:
        hosted = np.isin(results.winners, novel_clusters.hosts)
        parts = later.source.map(
            sweep.groups, novel_clusters.voters, codes=hosted, doing="Marking new groups"
        )
        groups = np.concatenate(list(parts))
    is_novel, own = results.outcomes > k, named(names, results.outcomes)
    columns = {
        "cluster": own,
        "confidence": results.confidence,
        "novel": is_novel,
        "suggested_cluster": _nullable(
            reference.names, np.where(is_novel & (results.winners < k), results.winners, -1)
        ),
        "new_group": pd.arrays.IntegerArray(groups.astype(np.int8) + np.int8(1), groups < 0),
    }
    points = pd.DataFrame(columns, index, copy=False)
    return (
        (labels, confidence, points)
        if swept.results is None
        else (own.copy(), results.confidence.copy(), points)
    )


def _nullable(names: Array, codes: Array) -> Any:
    return (
        pd.Categorical.from_codes(codes, pd.Index(names)) if names.dtype.kind in "OU" else named(names, codes)
    )


def _on_workers(sweep: Sweep, later: LaterRows, names: Array, has_skipped: bool) -> tuple[Any, Any]:
    """Dask arrays that are yet to be computed. A skipped row's label is NaN."""
    from ..data.containers.dask_source import DaskSource, columns_from

    assert isinstance(later.source, DaskSource)
    if has_skipped:
        names = np.append(names if names.dtype.kind == "f" else names.astype(object), np.nan)
    outcomes, confidence = columns_from(later.source, functools.partial(_two_columns, sweep), 2)
    return outcomes.astype(np.int32).map_blocks(names.take, meta=names[:0]), confidence.astype(np.float32)


def _two_columns(sweep: Sweep, raw: Array) -> Array:
    found: Results = sweep.results(raw)
    return np.column_stack([found.outcomes, found.confidence])


def _group_table(
    reference: Reference, novel_clusters: NewGroups | None, points: pd.DataFrame, n_rows: int
) -> pd.DataFrame:
    nearest = np.array([] if novel_clusters is None else novel_clusters.nearest, int)
    shares = np.bincount(points["new_group"].dropna().to_numpy(int), minlength=len(nearest) + 1)[1:]
    shares = shares / max(points["cluster"].count(), 1)
    columns = {
        "group": np.arange(len(nearest)) + 1,
        "size": np.rint(shares * n_rows).astype(np.int64),
        "share": shares,
        "nearest_cluster": named(reference.names, nearest),
    }
    return pd.DataFrame(columns).assign(**dict.fromkeys(("centre", *WORDS_OF_GROUPS)))


def _skipping_notes(reference: Reference, swept: Swept) -> list[Note]:
    if not swept.n_skipped:
        return []
    names, worst = (
        reference.columns.names,
        np.argsort(-swept.gaps, kind="stable")[: np.count_nonzero(swept.gaps)],
    )
    lacking = list_names([names[at] if names else at for at in worst.tolist()], 4)
    lacking = (
        "any measured column" if reference.space.kind.is_mixed else "one of " * (len(worst) > 1) + lacking
    )
    if not swept.tally[0].any():
        raise InputError(
            f"No row can be assigned: each has no value in {lacking}. Fill in the missing values."
        )
    message = f"Skipped {counted(swept.n_skipped, 'row')} with no value in {lacking}."
    return [Note("skipped_rows", f"{message} Fill in the missing values to label them.")]


def _sampling_notes(reference: Reference, later: LaterRows, swept: Swept) -> list[Note]:
    notes, n_sampled = [], len(swept.sample.ids)
    if n_sampled < swept.tally[0].sum():
        what = (
            "Moves, spreads, the table of rows and new groups"
            if later.source.is_distributed
            else "Moves and spreads"
        )
        message = f"{what} come from a random sample of {n_sampled:,} rows. Labels and shares use every row."
        notes.append(Note("sampled", f"{message} rng= (--seed) sets the draw."))
    if (lost := np.setdiff1d(np.arange(reference.n_clusters), reference.codes)).size:
        message = (
            f"No new row can be assigned to {list_names(reference.names[lost])}: its rows were blank, copies "
            "of another cluster's, or missed by the sample. To keep tiny clusters, save from rows in memory."
        )
        notes.append(Note("clusters_not_kept", message))
    if "sample_weight" in reference.about["space"]:
        message = "The saved scaling used the weights. Shares, then and now, count each row once."
        notes.append(Note("unweighted_shares", message))
    return notes
