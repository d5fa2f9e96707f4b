"""Look for the best clustering when the user has none."""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import ParameterGrid

from ..._base.notes import Note
from ..._base.types import Metric, Noise, Scale
from ..._base.words import listed
from ...compute import blocks
from ...compute.seeds import Seed
from ...data.labels import Partition, encode
from ...structure.agreement import SAME_CLUSTERING, match
from .. import clusterers
from ..assessment import assess
from ..requests import call_of, open_study
from ..results import Evaluation, Ranking
from ..stability import stability_of
from ..study import Study
from .extension import on_all_rows
from .proposals import METHODS, Limits, Proposal, first_proposals, own_proposal, usable, with_k
from .ranges import holds_over
from .rating import POOR_AGREEMENT, Ratings, are_tied, explain, rate, score_columns, verdict_of
from .trials import Trial, Trials

FITTED_ROWS = 10_000  # Ward and HDBSCAN take time, and Ward memory, that grow with the square of this
_FITTED_WORK = 2e9
_ALTERNATIVES = 3
_WORTH_SHOWING, _PLAUSIBLE = 0.2, 0.1  # how far below the best rating an alternative may be


def search(
    X: Any,
    *,
    truth: Any = None,
    metric: Metric = "euclidean",
    scale: Scale = "none",
    noise: Noise = "exclude",
    scores: Sequence[str] | None = None,
    rng: Seed = 0,
    n_jobs: int | None = None,
    columns: Sequence[Any] | None = None,
    ignore: Sequence[Any] | None = None,
    lat: Any = None,
    lon: Any = None,
    exact: bool = False,
    stability: bool = True,
    methods: Sequence[str] | None = None,
    min_clusters: int = 2,
    max_clusters: int | None = None,
    min_eps: float | str | None = None,
    max_eps: float | str | None = None,
    min_coverage: float = 0.0,
    min_cluster_size: int = 1,
    estimator: Any = None,
    grid: Mapping[str, Sequence[Any]] | Sequence[Mapping[str, Sequence[Any]]] | None = None,
) -> Ranking:
    """Try many clusterings, recommend one, and say whether the data has clusters at all.

    Parameters
    ----------
    X : array, sparse matrix or DataFrame
    truth, metric, scale, noise, scores, rng, n_jobs, columns, ignore, lat, lon, exact, stability
        As in `evaluate`. The truth is reported but plays no part in the choice.
    methods : list of {"dbscan", "hdbscan", "kmeans", "ward", "gmm"}, optional
        By default all of them, or none if there is an ``estimator``.
    min_clusters, max_clusters : int
        The range of cluster counts. Methods that need a count try up to 60 by default.
    min_eps, max_eps : float or str, optional
        The range of DBSCAN's ``eps``.
    min_coverage : float
        The least share of rows that must be in clusters.
    min_cluster_size : int
        The fewest rows that any cluster may have.
    estimator, grid : scikit-learn clusterer and dict, optional
        Your own clusterer, and the values to try for each of its parameters.

    Examples
    --------
    >>> import clustergauge as cg
    >>> ranking = cg.search(cg.datasets.make_lanes(600, rng=0)[0], scale="standard")
    >>> ranking.verdict, ranking.best.n_clusters
    ('clear', 3)
    """
    options = dict(locals())
    if estimator is None and grid is not None:
        raise ValueError("A grid needs the estimator= whose parameters it lists.")
    if estimator is not None and not clusterers.is_clusterer(estimator):
        raise ValueError("estimator must be a scikit-learn clusterer, such as KMeans().")
    chosen = [methods] if isinstance(methods, str) else methods or (METHODS if estimator is None else ())
    limits = Limits(chosen, min_clusters, max_clusters, min_eps, max_eps, min_coverage, min_cluster_size)
    own = (
        []
        if estimator is None
        else [clone(estimator).set_params(**values) for values in ParameterGrid(grid or {})]
    )
    with blocks.threads(n_jobs), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        study, _ = open_study(X, {str(place): clusterer for place, clusterer in enumerate(own)}, options)
        trials = try_candidates(study, limits, own)
        ranking = _recommend(trials, stability) if trials.ranked else _nothing_found(trials)
    left_out = [method for method in chosen if not usable(method, study.space)]
    notes = (
        [Note("methods_left_out", f"Left out {listed(left_out)}: dense rows are needed.")] if left_out else []
    )
    return replace(ranking, decisions=ranking.decisions + notes, command=call_of(search, "X", options))


def try_candidates(study: Study, limits: Limits, own: Sequence[Any] = ()) -> Trials:
    """A broad round, then the counts next to the leader's, which the broad steps may have passed over."""
    space = study.space
    space.require_memory()
    affordable = min(FITTED_ROWS, int(math.sqrt(_FITTED_WORK / (32 * space.distance.pair_cost))))
    trials = Trials(study, study.sample(max(affordable, study.survey_rows())), limits)
    fitted = trials.sample.space
    proposals = first_proposals(fitted, limits, study.dataset.in_degrees, space.n_rows / fitted.n_rows)
    trials.run(proposals + [own_proposal(clusterer, space) for clusterer in own])
    methods = [method for method in ("kmeans", "gmm") if method in limits.methods and usable(method, fitted)]
    if methods and trials.ranked:
        leader = int(trials.ranked[_rate(trials).order[0]].codes.max()) + 1
        counts = [k for k in (leader - 1, leader, leader + 1) if k in limits.cluster_counts(fitted.n_rows)]
        trials.run([Proposal(method, with_k(method, k, fitted)) for method in methods for k in counts])
    return trials


def _rate(trials: Trials) -> Ratings:
    return rate(trials.study, [trial.codes for trial in trials.ranked], trials.sample.rows)


def _recommend(trials: Trials, stability: bool) -> Ranking:
    ranked, ratings = trials.ranked, _rate(trials)
    leaders = [first := ratings.order[0]]
    second_opinion = [] if ratings.by_valleys_alone is None else [ratings.by_valleys_alone]
    for place in (*second_opinion, *ratings.order[1:]):
        if len(leaders) > _ALTERNATIVES or (
            len(leaders) > 1 and ratings.values[place] < ratings.values[first] - _WORTH_SHOWING
        ):
            break
        if all(match(*_both_clustered(ranked[place], ranked[other])) < SAME_CLUSTERING for other in leaders):
            leaders.append(place)
    best, notes = _evaluated(trials, ranked[first], stability)
    alternatives = [_evaluated(trials, ranked[place], False)[0] for place in leaders[1:]]
    silhouettes = [trial.scores.get("silhouette") for trial in ranked]
    others = list(zip(alternatives, leaders[1:], strict=True))
    ties = [other.name for other, place in others if are_tied(ratings, first, place, silhouettes)]
    verdict = verdict_of(best, ratings, searched=True)
    if verdict == "none" and best.verdict != "none":
        best = replace(
            best,
            verdict="none",
            evidence="Its gaps are no deeper than the best of many tries finds by chance.",
        )
    reason = explain(ratings, best, first, others[0] if others else None, ties)
    close = {
        other.n_clusters
        for other, place in others
        if ratings.values[place] >= ratings.values[first] - _PLAUSIBLE or place in second_opinion
    }
    if verdict != "none" and ratings.agreement[first] >= POOR_AGREEMENT:
        possibly = " or ".join(map(str, sorted(close - {best.n_clusters})))
        reason = f"{best.n_clusters} groups, possibly {possibly}. {reason}" if possibly else reason
    return Ranking(
        best=best,
        alternatives=alternatives,
        table=_table(trials, ratings),
        reason=reason,
        verdict=verdict,
        ties=ties,
        holds_over=holds_over(trials, ranked[first]),
        decisions=notes,
    )


def _both_clustered(a: Trial, b: Trial) -> tuple[Any, Any]:
    """Trimming a few rows off the edges does not make a different answer; losing many does."""
    first, second = a.codes, b.codes
    both = (first >= 0) & (second >= 0)
    return (
        (first[both], second[both])
        if abs(np.mean(first >= 0) - np.mean(second >= 0)) < 0.5
        else (first, second)
    )


def _evaluated(trials: Trials, trial: Trial, stability: bool) -> tuple[Evaluation, list[Note]]:
    study, sample = trials.study, trials.sample
    entry, notes = on_all_rows(trials, trial)
    stable = None
    if stability and trial.on_every_row:
        stable = entry.stability(study)
    elif stability:
        clusters = entry.labels.partition("exclude")
        sampled = Partition.of_codes(clusters.codes[sample.rows], clusters.n_clusters)
        stable = stability_of(trial.clusterer, sample.space, sampled, study.seed)
    return assess(study, entry.name, entry.labels, entry.clusterer, stable), notes


def _nothing_found(trials: Trials) -> Ranking:
    limited = [trial for trial in trials.all if trial.labels is None or trial.codes.max() > 0]
    if trials.limits.min_eps is not None or trials.limits.max_eps is not None:
        limited += trials.all  # under a limit on eps, one cluster says nothing about the data
    if limited:
        raise ValueError(
            f"No candidate was acceptable, of {len(trials.all)} tried. {limited[0].name}: "
            f"{limited[0].reason} Loosen the limits, or allow more methods."
        )
    study = trials.study
    best = assess(study, "All rows together", encode(np.zeros(study.space.n_rows, np.int64)))
    sampled = len(trials.sample.rows)
    where = f" in a random sample of {sampled:,} rows" if sampled < study.space.n_rows else ""
    reason = f"No candidate found two clusters{where}, so the rows are left as one."
    return Ranking(
        best=best, alternatives=[], table=_table(trials, None), reason=reason, verdict="none", ties=[]
    )


def _table(trials: Trials, ratings: Ratings | None) -> pd.DataFrame:
    """Every candidate, best first. One that repeats another's labels shares its scores."""
    places = {trial: place for place, trial in enumerate(trials.ranked)}
    rows = []
    for trial in trials.all:
        original = trial.same_as or trial
        row: dict[str, Any] = {
            "name": trial.name,
            "method": trial.method,
            "parameters": clusterers.parameters_of(trial.clusterer),
        }
        if trial.labels is not None:
            row |= {"n_clusters": trial.codes.max() + 1, "coverage": np.mean(trial.codes >= 0)}
        if ratings is not None and original in places:
            row |= {
                "rating": ratings.values[places[original]],
                "agreement": ratings.agreement[places[original]],
            }
        same_as = None if trial.same_as is None else trial.same_as.name
        rows.append(row | score_columns(original.scores) | {"same_as": same_as, "reason": trial.reason})
    found = list(dict.fromkeys(key for row in rows for key in row))
    first = ["name", "method", "parameters", "n_clusters", "coverage", "rating", "agreement"]
    last = ["same_as", "reason"]
    table = pd.DataFrame(rows, columns=[*first, *(key for key in found if key not in first + last), *last])
    table = table.astype({"n_clusters": "Int64", "rating": float})
    return table.sort_values(
        "rating", ascending=False, kind="stable", ignore_index=True, key=lambda r: r.round(12)
    )
