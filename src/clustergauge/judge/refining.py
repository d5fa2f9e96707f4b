"""Carry out the advice on a labeling, round after round, until no step helps.

The labeling's *merit* sums, over the pairs of rows that share a cluster, how much more often than
``SAME_GROUP`` the data's own groups put them together. Merges, splits and moves must raise it.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd

from .._base.errors import InputError
from .._base.types import Array
from ..compute import blocks
from ..data.labels.codes import Labels, Partition, encode, named
from ..data.labels.fresh import FreshLabels
from ..data.labels.titles import key_of
from ..diagnosis.verdict import lost_groups
from ..duplicates.distinct import Distinct
from ..geometry.space import Sample
from ..metrics.contingency import contingency_of
from ..neighbors.vote import extend_labels
from .assessment import assess
from .candidates import Candidate
from .explain.trust import checked_rows, parts_of
from .hinting import hinting_of
from .inheriting import with_inherited_ids
from .judging import Judged, judged_of
from .results import EvaluationRecord
from .study import Study

Action = Literal["dissolve", "split", "merge", "relabel"]
_ACTIONS: tuple[Action, ...] = get_args(Action)
_DISSOLVE, _SPLIT, _MERGE, _RELABEL = range(len(_ACTIONS))
_TOLERATED = 0.02  # A step may lose this much agreement with the hints, since some of them may be wrong.
_MOST_ROUNDS = 100  # Real sets need about ten.


@dataclass(frozen=True)
class State:
    """A labeling on its way. The given clusters have their codes as ids, and new ones get higher ids."""

    ids: Array  # each row's cluster, with -1 for noise
    actions: Array  # the action that took each row out of its first cluster
    are_named: list[bool]  # for each given cluster, whether the user has a name for it
    judged: Judged  # Its clusters' names are the ids.


def refine(study: Study, candidate: Candidate) -> EvaluationRecord:
    """Return the record of a fitted candidate's labels once they are mended."""
    if study.dataset.streamed:
        raise InputError("refine needs all rows in memory. Load the data, or a sample of it, as one array.")
    assert candidate.labels is not None
    clusters = candidate.labels.partition("exclude")
    first, (start, state) = np.asarray(clusters.codes), mended(study, clusters)
    names = _names_of(state.ids, first, clusters.names, study.options.noise_labels)
    if is_changed := bool((state.ids != first).any()):
        name, labels = candidate.name + ", refined" * bool(candidate.call), _labels_of(state.ids, names)
        candidate = replace(
            candidate, name=name, labels=labels, clusterer=None, parameters=None, predictors=()
        )
    candidate = with_inherited_ids(study, candidate)
    record = assess(study, candidate, former=clusters.names)
    before = named(names, study.per_input_row(first % len(names), -1))
    return replace(
        record,
        points=record.points.assign(cluster_before=before),
        changes=_changes(state, first, names, candidate),
        _quality_before=start.judged.quality if is_changed else None,
    )


def mended(study: Study, clusters: Partition) -> tuple[State, State]:
    """Return the labeling as it was given, and as it is when no step helps any more."""
    first = np.asarray(clusters.codes)
    titles = {} if study.options.names is None else study.options.titles
    are_named = [key_of(name) in titles for name in clusters.names.tolist()]
    state = start = _state_of(study, first, np.zeros(len(first), np.int8), are_named)
    fresh = itertools.count(clusters.n_clusters)
    for _ in range(_MOST_ROUNDS if start.judged.comparison.structure.has_groups else 0):
        blocks.checkpoint()
        if (better := _improved(study, state, first, fresh)) is None:
            break
        state = better
    return start, _guided(study, state, first, fresh)


def _improved(study: Study, state: State, first: Array, fresh: Iterator[int]) -> State | None:
    """Return the state after the first kind of step that helps, or None if none does."""
    for step in _dissolved, _unmingled, _regrouped, _gathered, _relabelled:
        ids, actions = step(study, state, fresh)
        if (ids != state.ids).any() and not _goes_against_hints(study, ids, state.ids):
            actions = np.where(state.ids == first, actions, state.actions).astype(np.int8)
            found = _state_of(study, ids, actions, state.are_named)
            # The first two remove labels that the rows' own neighbours contradict, which is evidence enough.
            if step in (_dissolved, _unmingled) or _is_better(found.judged, state.judged):
                return found
    return None


def _goes_against_hints(study: Study, new: Array, old: Array) -> bool:
    if (hinting := hinting_of(study)) is None:
        return False
    now, then = (hinting.mixed_with(0, hinting.agreement(ids[hinting.hints.rows])) for ids in (new, old))
    return now < then - _TOLERATED


def _guided(study: Study, state: State, first: Array, fresh: Iterator[int]) -> State:
    """Merge and split to follow the hints. Named clusters claim their ids first, then large ones."""
    clusters, hinting = state.judged.clusters, hinting_of(study)
    if hinting is None:
        return state
    levels = (level[hinting.places].astype(np.int32) for level in hinting.hierarchy.every_level)
    if hinting.warn_if_unrelated(max(map(hinting.agreement, (state.ids[hinting.hints.rows], *levels)))):
        return state
    codes = hinting.guided(np.asarray(clusters.codes))
    table, heirs, kept = contingency_of(clusters.codes, codes), {-1: -1}, {-1}
    olds, news = table.row_names[table.rows], table.column_names[table.columns]
    is_named = np.isin(np.append(clusters.names, -1)[olds], np.flatnonzero(state.are_named))
    for cell in np.lexsort((-table.counts, ~is_named)).tolist():
        old, new = olds[cell], news[cell]
        if new not in heirs and old not in kept:
            heirs[new] = clusters.names[old]
            kept.add(old)
    targets = np.array([heirs[new] if new in heirs else next(fresh) for new in table.column_names])
    ids = targets[table.column_names.searchsorted(codes)]
    actions = np.where(np.isin(clusters.codes, list(kept)), _SPLIT, _MERGE)
    return _state_of(
        study, ids, np.where(state.ids == first, actions, state.actions).astype(np.int8), state.are_named
    )


def _state_of(study: Study, ids: Array, actions: Array, are_named: list[bool]) -> State:
    return State(ids, actions, are_named, judged_of(study, encode(ids).partition("exclude")))


def _is_better(new: Judged, old: Judged) -> bool:
    # More clusters may call for more rows to be examined, and merits compare only on the same rows.
    return new.merit > (old if new.examined is old.examined else new.examined.compare(old.clusters)).merit


def _every_row(study: Study) -> Sample:
    return Sample(np.arange(study.space.n_rows), study.space)


def _suggested(study: Study, state: State) -> Array:
    """Return the id of the cluster where each row's neighbours would put it instead, or -1."""
    clusters = state.judged.clusters
    distinct = Distinct.of(study.space, clusters.codes)
    votes = checked_rows(study, _every_row(study), clusters.codes, distinct, state.judged.diagnoses)
    return np.append(clusters.names, -1)[votes.suggested]


def _dissolved(study: Study, state: State, _: Iterator[int]) -> tuple[Array, int]:
    """Move each row of a scattered cluster to its suggested cluster, or else to noise."""
    is_scattered = np.array([each.status == "scattered" for each in state.judged.diagnoses] + [False])
    if not is_scattered.any():
        return state.ids, _DISSOLVE
    return np.where(is_scattered[state.judged.clusters.codes], _suggested(study, state), state.ids), _DISSOLVE


def _merged(state: State, is_wanted: list[bool]) -> Array:
    """Return the rows' ids once some clusters have joined their partners, the surest first.

    No cluster takes two steps at once, since the evidence for the second would be out of date.
    """
    clusters, diagnoses = state.judged.clusters, state.judged.diagnoses
    ids, is_taken = clusters.names.tolist(), [each.status == "split" for each in diagnoses]
    targets, is_target = np.array([*ids, -1]), [False] * len(ids)

    def claim(code: int) -> tuple[bool, bool, int, int]:
        """The label that remains is one that the user gave, then one with a name, then the larger one's."""
        is_given = ids[code] < len(state.are_named)
        return is_given, is_given and state.are_named[ids[code]], clusters.sizes[code], -code

    for code in sorted(np.flatnonzero(is_wanted).tolist(), key=lambda code: -diagnoses[code].together):
        source, target = sorted((code, diagnoses[code].partner), key=claim)
        if not (is_taken[source] or is_taken[target] or is_target[source]):
            targets[source], is_taken[source], is_target[target] = ids[target], True, True
    return targets[clusters.codes]


def _unmingled(_: Study, state: State, __: Iterator[int]) -> tuple[Array, int]:
    """Merge the clusters whose rows lie among each other's."""
    return _merged(state, [each.cause == "mingled" for each in state.judged.diagnoses]), _MERGE


def _regrouped(study: Study, state: State, fresh: Iterator[int]) -> tuple[Array, Array]:
    """Split clusters along their sides, and merge the pieces of one group."""
    clusters, diagnoses = state.judged.clusters, state.judged.diagnoses
    found = _merged(state, [each.cause in ("piece", "few_rows") and each.can_merge for each in diagnoses])
    parts = parts_of(_every_row(study), clusters, state.judged)
    if len(rows := np.flatnonzero(parts > 0)):
        sides = encode(clusters.codes[rows].astype(np.int64) * (parts.max() + 1) + parts[rows])
        found[rows] = np.fromiter(fresh, int, len(sides.names))[sides.codes]
    return found, np.where(parts > 0, _SPLIT, _MERGE)


def _gathered(study: Study, state: State, fresh: Iterator[int]) -> tuple[Array, int]:
    """Make a cluster of each group that was called noise, and give a sound cluster the rest of its group."""
    judged, rows = state.judged, np.flatnonzero(state.ids < 0)
    comparison, structure = judged.comparison, judged.comparison.structure
    targets = np.full(structure.n_groups + 1, -1)  # for each group, the id that its noise rows get
    for code in np.argsort(judged.clusters.sizes, kind="stable").tolist():
        if judged.diagnoses[code].cause == "one_group" and comparison.main_groups[code] >= 0:
            targets[comparison.main_groups[code]] = judged.clusters.names[code]
    lost = np.setdiff1d(lost_groups(comparison), -1)
    targets[lost] = np.fromiter(fresh, int, len(lost))
    _, known, places = np.intersect1d(rows, judged.examined.rows, True, return_indices=True)
    found, wanted = state.ids.copy(), targets[structure.groups[places]]
    if (wanted >= 0).any():
        found[rows] = extend_labels(study.space.subset(rows), known, wanted)
    return found, _RELABEL


def _relabelled(study: Study, state: State, _: Iterator[int]) -> tuple[Array, int]:
    """Move the misfiled rows, and the noise rows that lie inside a cluster."""
    suggested = _suggested(study, state)
    return np.where(suggested >= 0, suggested, state.ids), _RELABEL


def _names_of(ids: Array, first: Array, given: Array, reserved: list[Any]) -> Array:
    """Return the label of each id, and last that of the noise. Their type changes only if it must."""
    used = encode(ids).partition("exclude")
    new = np.flatnonzero(used.names >= len(given)).tolist()
    if not new and min(ids.min(), first.min()) >= 0:
        return np.append(given, given[:1])  # No row has the last of these.
    fresh = FreshLabels(given, reserved)
    noise = -1 if fresh.are_numbers or not all(isinstance(name, str) for name in fresh.given) else "-1"
    names = fresh.given + [noise] * (max(int(ids.max()) + 1 - len(given), 0) + 1)
    for code in new:
        names[used.names[code]] = fresh.child_of(int(np.bincount(first[used.members(code)] + 1).argmax()) - 1)
    return np.array(names, None if fresh.are_numbers else object)


def _labels_of(ids: Array, names: Array) -> Labels:
    present = encode(ids)
    coded = encode(names[present.names])
    codes = coded.codes[present.codes]
    return Labels(coded.names, codes, np.bincount(codes))


def _changes(state: State, first: Array, names: Array, candidate: Candidate) -> pd.DataFrame:
    """Return what became of the rows whose label changed, in a line for each action on each given cluster."""
    moved, targets = state.ids != first, names
    if candidate.given_names is not None and candidate.labels is not None:
        inherited = candidate.labels.partition("exclude").names.tolist()
        renamed = dict(zip(map(key_of, candidate.given_names.tolist()), inherited, strict=True))
        targets = np.array([renamed.get(key_of(name), -1) for name in names.tolist()], object)
    rows = pd.DataFrame({"action": state.actions[moved], "id": first[moved], "into": state.ids[moved]})
    counts = rows.value_counts(sort=False).sort_index().sort_values(ascending=False, kind="stable")
    lines = [
        (_ACTIONS[action], names[own], targets[each.index.get_level_values("into")].tolist(), each.sum())
        for (action, own), each in counts.groupby(["action", "id"])
    ]
    table = pd.DataFrame(lines, columns=["action", "label", "into", "rows"])
    return table.astype({"label": pd.Series(names[:0]).dtype, "rows": np.int64})
