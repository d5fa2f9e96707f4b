"""Assemble the ``AssignmentRecord`` of later rows: their labels, and how they differ from the original."""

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
from ..data.labels.codes import named
from ..data.metadata.row_names import aligned, index_of
from ..data.metadata.side_inputs import without_ids
from ..judge.explain.identities import FEWEST_SHARING
from ..judge.explain.support import Support
from ..judge.explain.tables import titles_at
from ..judge.reference_sample import MOST_VALUES
from ..sampling import Stream, generator, uniform
from .drift.changes import Comparison
from .drift.column_changes import column_changes, more_missing
from .drift.describing import GROUP_COLUMNS, MAPPED_ROWS, Describer, ThenAndNow, describe_groups
from .drift.novel_clusters import NewGroups, find_groups
from .drift.samples import Sample, matched_samples
from .drift.statistics import FEWEST_ROWS, compare_shares, stability_index
from .labelling import Batch, Labeller
from .later_rows import LaterRows, later_rows
from .reference import Reference
from .results import AssignmentRecord

_MOST_SAMPLED, _FEWEST_SAMPLED = 20_000, 500  # The full sample holds 200 rows of a new group of 1%.


def assign(reference: Reference, X: Any, describe: Any, seed: int) -> AssignmentRecord:
    """Label the rows of ``X`` with a saved model, and test them for drift."""
    later = later_rows(X, reference.columns, reference.space.schema)
    decisions, k, n_given = list(later.decisions), reference.n_clusters, len(later.index)
    describe, ids = without_ids(describe)
    describe = aligned(describe, index_of(X if later.table is None else later.table), "describe", decisions)
    # The metadata is read before the rows, so that a mistake in it wastes no work.
    metadata = None if describe is None else later.metadata(describe, reference.columns, ids)
    labeller, rng = Labeller(reference, later), generator(seed, Stream.DRIFT)
    room = MOST_VALUES * len(reference.codes) // max(reference.rows.size, 1)
    count = int(np.clip(room, _FEWEST_SAMPLED, _MOST_SAMPLED))
    batch = labeller.label_all(later, np.sort(uniform(rng, n_given, count)))
    counts, sample, n_rows = batch.counts, batch.sample, int(batch.counts.sum())
    decisions += [_skipping_note(reference, batch, n_given - n_rows)] if n_rows < n_given else []
    decisions += _sampling_notes(reference, later, batch)
    if later.has_own_axes and not batch.n_saved:
        raise InputError(OWN_AXES.format(reference.columns.representation))
    describer = Describer(reference.columns, replace(reference.space, schema=later.schema))
    samples = matched_samples(reference, batch, rng)
    shares = compare_shares(samples.then_tally, samples.now_tally)
    found, groups = find_groups(reference, samples, sample, shares.novel_rose, rng)
    comparison = Comparison(reference, describer, samples, groups)
    shares = shares if found is None else comparison.shares_outside_groups(shares)
    columns = column_changes(reference, later, batch, samples, groups)
    # A saved row keeps its label, so such rows are expected in the saved shares, and not in the vote's.
    saved = batch.n_saved / n_rows
    then = (1 - saved) * reference.shares + saved * np.append(reference.sizes, 0) / reference.sizes.sum()
    now, n_tested = counts / n_rows, min(round(samples.now_tally[0].sum()), n_rows)
    table = {"label": reference.names, "description": reference.about["description"], "size": counts[:k]}
    table |= {"share": now[:k], "reference_share": then[:k], "share_changed": shares.changed[:k]}
    clusters = pd.DataFrame(table | comparison.shape_columns(n_tested >= FEWEST_ROWS))
    clusters["drifted"] = clusters[["share_changed", "moved", "spread_changed"]].any(axis=1)

    def line(outcome: int, has_drifted: Any) -> dict[str, Any]:
        figures = {"size": int(counts[outcome]), "share": float(now[outcome])}
        return figures | {"reference_share": float(then[outcome]), "drifted": bool(has_drifted)}

    labels, confidence, points = _by_row(labeller, later, batch, found, groups)
    if "title" in reference.about:
        clusters.insert(1, "title", reference.about["title"])
        places = pd.Index(reference.names).get_indexer(points["cluster"])
        points["cluster_title"] = titles_at(reference.about["title"], places)
    new_groups, support = _group_table(reference.names, found, points, n_rows), list[Support]()
    if found is not None:
        metadata = (metadata or later.metadata(None, reference.columns, ids)).of_rows(sample.ids, sample.ids)
        study = describer.study_of(sample.rows, later.index[sample.ids], metadata)
        descriptions, support = describe_groups(study, groups)
        new_groups = new_groups.assign(**descriptions)
    first = reference.classifier.outcomes(reference.sample)[:MAPPED_ROWS]
    shown = rng.permutation(len(groups))[:MAPPED_ROWS]
    mapped = reference.rows[: len(first)], sample.rows[shown]
    mapped_codes = np.append(first, np.where(groups < 0, sample.outcomes, k + 2 + groups)[shown])
    overall = shares.changed[k] or shares.has_more_novel or shares.mix_changed or found is not None
    return AssignmentRecord(
        name=reference.about["name"],
        labels=labels,
        confidence=confidence,
        points=points,
        clusters=clusters,
        n_rows=n_rows,
        n_skipped=n_given - n_rows,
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
        _mix_changed=shares.mix_changed,
        _new_levels=later.new_levels,
        _shared_levels=_shared_levels(later, samples.all_now, reference.are_by_chance),
        _most_changed=comparison.overall_changes(),
        _more_missing=more_missing(reference, batch.n_missing / n_given) if n_rows >= FEWEST_ROWS else [],
        _prose=[] if metadata is None else metadata.prose_names,
        _pictured=ThenAndNow(describer, mapped, mapped_codes),
    )


def _shared_levels(later: LaterRows, now: Sample, are_by_chance: bool) -> set[tuple[str, str]]:
    """Return the (column, category) pairs that enough distinct rows have for a report to name them."""
    found = set[tuple[str, str]]()
    for place, column in enumerate(later.schema):
        if column.name in later.new_levels:
            codes = np.nan_to_num(now.rows[:, place], nan=-1).astype(np.intp) + 1
            is_shared = np.bincount(codes, now.counts if are_by_chance else None)[1:] >= FEWEST_SHARING
            found |= {(column.name, str(column.levels[at])) for at in np.flatnonzero(is_shared)}
    return found


def _names_by_outcome(names: Array) -> Array:
    """Return the clusters' names, then -1 for noise and -1 for novel rows. Text names get "-1" instead."""
    if names.dtype.kind in "if" or (names.dtype.kind in "ub" and names.max() < np.iinfo(np.int64).max):
        return np.append(names.astype(names.dtype if names.dtype.kind in "if" else np.int64), [-1, -1])
    items = list(pd.Index(names)) if names.dtype.kind in "mM" else names.tolist()
    return np.array([*items, *["-1" if all(isinstance(item, str) for item in items) else -1] * 2], object)


def _by_row(
    labeller: Labeller, later: LaterRows, batch: Batch, found: NewGroups | None, groups: Array
) -> tuple[Any, Any, pd.DataFrame]:
    """Return the labels, the confidences and the table of rows. ``groups`` are those of the sampled rows."""
    rows, index, clusters = batch.labels, later.index, labeller.reference.names
    names, k = _names_by_outcome(clusters), len(clusters)
    if rows is None:
        rows, index = labeller.label(batch.sample.rows, are_selected=True), index[batch.sample.ids]
    elif found is None:
        groups = np.full(len(index), -1, np.int8)
    else:
        is_near = np.isin(rows.winners, found.overlapped)
        parts = later.source.map(labeller.groups, found.classifier, codes=is_near, doing="Marking new groups")
        groups = np.concatenate(list(parts))
    is_novel, labels = rows.outcomes > k, named(names, rows.outcomes)
    codes, are_texts = np.where(is_novel & (rows.winners < k), rows.winners, -1), clusters.dtype.kind in "OU"
    suggested = pd.Categorical.from_codes(codes, pd.Index(clusters)) if are_texts else named(clusters, codes)
    numbers = pd.arrays.IntegerArray(groups.astype(np.int8) + np.int8(1), groups < 0)
    columns = {"cluster": labels, "confidence": rows.confidence, "novel": is_novel}
    points = pd.DataFrame(columns | {"suggested_cluster": suggested, "new_group": numbers}, index, copy=False)
    if batch.labels is None:
        return *_on_workers(labeller, later, names, batch.counts.sum() < len(later.index)), points
    return labels.copy(), rows.confidence.copy(), points


def _on_workers(labeller: Labeller, later: LaterRows, names: Array, has_skipped: bool) -> tuple[Any, Any]:
    """Return the labels and the confidences as lazy Dask arrays. A skipped row's label is NaN."""
    from ..data.containers.dask_source import DaskSource, columns_from

    assert isinstance(later.source, DaskSource)
    if has_skipped:
        names = np.append(names if names.dtype.kind == "f" else names.astype(object), np.nan)
    outcomes, confidence = columns_from(later.source, functools.partial(_two_columns, labeller), 2)
    return outcomes.astype(np.int32).map_blocks(names.take, meta=names[:0]), confidence.astype(np.float32)


def _two_columns(labeller: Labeller, raw: Array) -> Array:
    outcomes, _, confidence = labeller.label(raw)
    return np.column_stack([outcomes, confidence])


def _group_table(names: Array, found: NewGroups | None, points: pd.DataFrame, n_rows: int) -> pd.DataFrame:
    """Return the table of new groups, with the columns that describe them still empty."""
    nearest = np.array([] if found is None else found.nearest, int)
    counts = np.bincount(points["new_group"].dropna().to_numpy(int), minlength=len(nearest) + 1)[1:]
    shares = counts / max(points["cluster"].count(), 1)
    columns = {"group": np.arange(len(nearest)) + 1, "size": np.rint(shares * n_rows).astype(np.int64)}
    table = pd.DataFrame(columns | {"share": shares, "nearest_cluster": named(names, nearest)})
    return table.assign(**dict.fromkeys(("centre", *GROUP_COLUMNS)))


def _skipping_note(reference: Reference, batch: Batch, n_skipped: int) -> Note:
    names = reference.columns.names
    worst = np.argsort(-batch.n_missing, kind="stable")[: np.count_nonzero(batch.n_missing)]
    where = "one of " * (len(worst) > 1) + list_names([names[at] if names else at for at in worst], 4)
    where = "any measured column" if reference.space.kind.is_mixed else where
    if not batch.counts.any():
        raise InputError(f"No row can be assigned: each has no value in {where}. Fill in the missing values.")
    message = f"Skipped {counted(n_skipped, 'row')} with no value in {where}."
    return Note("skipped_rows", f"{message} Fill in the missing values to label them.")


def _sampling_notes(reference: Reference, later: LaterRows, batch: Batch) -> list[Note]:
    notes, n_sampled = [], len(batch.sample.ids)
    if n_sampled < batch.counts.sum():
        what = "Moves, spreads, the table of rows and new groups"
        what = what if later.source.is_distributed else "Moves and spreads"
        message = f"{what} come from a random sample of {n_sampled:,} rows. Labels and shares use every row."
        notes.append(Note("sampled", f"{message} rng= (--seed) sets the draw."))
    if (lost := np.setdiff1d(np.arange(reference.n_clusters), reference.codes)).size:
        message = (
            f"No new row can be assigned to {list_names(reference.names[lost])}: its rows were blank, copies "
            "of another cluster's, or missed by the sample. To keep tiny clusters, save from rows in memory."
        )
        notes.append(Note("clusters_not_kept", message))
    if "sample_weight" in reference.about["space"]:
        message = "The saved scaling used the weights, but the saved and the new shares count each row once."
        notes.append(Note("unweighted_shares", message))
    return notes
