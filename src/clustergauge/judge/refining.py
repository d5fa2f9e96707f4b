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
from ..data.labels.codes import Labels, Partition, encode
from ..diagnosis.verdict import lost_groups
from ..duplicates.distinct import Distinct
from ..geometry.space import Sample
from ..neighbors.vote import extend_labels
from .assessment import assess
from .candidates import Candidate
from .explain.tables import named
from .explain.trust import checked_rows, parts_of
from .judging import Judged, judged_of
from .results import EvaluationRecord
from .study import Study

Action = Literal["dissolve", "split", "merge", "relabel"]
_ACTIONS: tuple[Action, ...] = get_args(Action)
_DISSOLVE, _SPLIT, _MERGE, _RELABEL = range(len(_ACTIONS))
_MOST_ROUNDS = 100  # Real sets need about ten.


@dataclass(frozen=True)
class State:
    """A labeling on its way. The given clusters have their codes as ids, and new ones get higher ids."""

    ids: Array  # each row's cluster, with -1 for noise
    actions: Array  # the action that took each row out of its first cluster
    n_first: int  # the number of clusters that were given
    judged: Judged  # Its clusters' names are the ids.


def refine(study: Study, candidate: Candidate) -> EvaluationRecord:
    """Return the record of a fitted candidate's labels once they are mended."""
    if study.dataset.streamed:
        raise InputError("refine needs all rows in memory. Load the data, or a sample of it, as one array.")
    assert candidate.labels is not None
    clusters = candidate.labels.partition("exclude")
    first, (start, state) = np.asarray(clusters.codes), mended(study, clusters)
    labels, names = _labels_of(state.ids, first, clusters.names, study.options.noise_labels)
    if is_changed := bool((state.ids != first).any()):
        candidate = replace(candidate, labels=labels, clusterer=None, parameters=None, predictors=())
    record = assess(study, candidate, former=clusters.names)
    before = named(names, study.per_input_row(first % len(names), -1))
    return replace(
        record,
        points=record.points.assign(cluster_before=before),
        changes=_changes(state, first, names),
        _quality_before=start.judged.quality if is_changed else None,
    )


def mended(study: Study, clusters: Partition) -> tuple[State, State]:
    """Return the labeling as it was given, and as it is when no step helps any more."""
    first = np.asarray(clusters.codes)
    state = start = _state_of(study, first, np.zeros(len(first), np.int8), clusters.n_clusters)
    fresh = itertools.count(clusters.n_clusters)
    for _ in range(_MOST_ROUNDS if start.judged.comparison.structure.has_groups else 0):
        blocks.checkpoint()
        if (better := _improved(study, state, first, fresh)) is None:
            break
        state = better
    return start, state


def _improved(study: Study, state: State, first: Array, fresh: Iterator[int]) -> State | None:
    """Return the state after the first kind of step that helps, or None if none does."""
    for step in _dissolved, _unmingled, _regrouped, _gathered, _relabelled:
        ids, actions = step(study, state, fresh)
        if (ids != state.ids).any():
            actions = np.where(state.ids == first, actions, state.actions).astype(np.int8)
            found = _state_of(study, ids, actions, state.n_first)
            # The first two remove labels that the rows' own neighbours contradict, which is evidence enough.
            if step in (_dissolved, _unmingled) or _is_better(found.judged, state.judged):
                return found
    return None


def _state_of(study: Study, ids: Array, actions: Array, n_first: int) -> State:
    return State(ids, actions, n_first, judged_of(study, encode(ids).partition("exclude")))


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

    def claim(code: int) -> tuple[bool, int, int]:
        """A label that the user gave outlives a new one, and a larger cluster's outlives a smaller's."""
        return ids[code] < state.n_first, clusters.sizes[code], -code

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
    """Make a new cluster of each group that was called noise."""
    examined, groups = state.judged.examined, lost_groups(state.judged.comparison)
    rows = np.flatnonzero(state.ids < 0)
    _, known, places = np.intersect1d(rows, examined.rows, True, return_indices=True)
    if not (groups[places] >= 0).any():
        return state.ids, _RELABEL
    lost = encode(extend_labels(study.space.subset(rows), known, groups[places])).partition("exclude")
    found = state.ids.copy()
    found[rows] = np.append(np.fromiter(fresh, int, lost.n_clusters), -1)[lost.codes]
    return found, _RELABEL


def _relabelled(study: Study, state: State, _: Iterator[int]) -> tuple[Array, int]:
    """Move the misfiled rows, and the noise rows that lie inside a cluster."""
    suggested = _suggested(study, state)
    return np.where(suggested >= 0, suggested, state.ids), _RELABEL


def _labels_of(ids: Array, first: Array, given: Array, reserved: list[Any]) -> tuple[Labels, Array]:
    """Return the rows' labels, and the label of each id. The last is that of the noise.

    A new cluster gets the next free number. Among names, it is named after the cluster that it came from.
    """
    used = encode(ids).partition("exclude")
    are_numbers = given.dtype.kind in "iufb"
    names: list[Any] = (given + 0).tolist() if are_numbers else list(given.astype(object))
    taken, start = {*map(str, [*names, *reserved])}, int(max([-1, *names])) + 1 if are_numbers else 0
    noise = -1 if are_numbers or not all(isinstance(name, str) for name in names) else "-1"
    names += [noise] * (max(int(ids.max()) + 1 - len(names), 0) + 1)
    numbers = itertools.count(start)
    for code in np.flatnonzero(used.names >= len(given)).tolist():
        origin = np.bincount(first[used.members(code)] + 1).argmax() - 1
        stem = "noise" if origin < 0 else names[origin]
        options = numbers if are_numbers else (f"{stem}_{number}" for number in itertools.count(2))
        names[used.names[code]] = name = next(each for each in options if str(each) not in taken)
        taken.add(str(name))
    by_id = np.array(names, None if are_numbers else object)
    present = encode(ids)
    coded = encode(by_id[present.names])
    codes = coded.codes[present.codes]
    return Labels(coded.names, codes, np.bincount(codes)), by_id


def _changes(state: State, first: Array, names: Array) -> pd.DataFrame:
    """Return what became of the rows whose label changed, in a line for each action on each given cluster."""
    moved = state.ids != first
    rows = pd.DataFrame({"action": state.actions[moved], "id": first[moved], "into": state.ids[moved]})
    counts = rows.value_counts(sort=False).sort_index().sort_values(ascending=False, kind="stable")
    lines = [
        (_ACTIONS[action], names[own], names[each.index.get_level_values("into")].tolist(), each.sum())
        for (action, own), each in counts.groupby(["action", "id"])
    ]
    table = pd.DataFrame(lines, columns=["action", "label", "into", "rows"])
    return table.astype({"label": names.dtype, "rows": np.int64})
