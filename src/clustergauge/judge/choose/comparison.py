"""Choose among the user's own clusterings."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..._base.notes import Note
from ..._base.types import Array, Metric, Noise, Scale
from ..._base.words import listed, percent
from ...compute import blocks
from ...compute.seeds import Seed
from ...metrics.contingency import contingency_of
from ...metrics.registry import INTERNAL
from ...structure.agreement import match
from ..assessment import assess
from ..requests import Entry, call_of, entry_for, open_study, shown
from ..results import Evaluation, Ranking
from ..scoring import Scoring
from ..study import Study
from .rating import are_tied, explain, rate, score_columns, verdict_of


def compare(
    X: Any,
    candidates: Mapping[Any, Any],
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
    stability: bool = False,
) -> Ranking:
    """Recommend one of several clusterings of the same data, and say why.

    Parameters
    ----------
    X : array, sparse matrix or DataFrame
    candidates : dict
        A name for each vector of labels, column name or clusterer.
    truth, metric, scale, noise, scores, rng, n_jobs, columns, ignore, lat, lon, exact, stability
        As in `evaluate`. The truth is reported but plays no part in the choice.

    Examples
    --------
    >>> import clustergauge as cg
    >>> X, lanes = cg.datasets.make_lanes(2000, rng=0)
    >>> one_lost = lanes.clip(max=1) - 2 * (lanes == 2)
    >>> cg.compare(X, {"one lost": one_lost, "three": lanes}, scale="standard").best.name
    'three'
    """
    options = dict(locals())
    if not isinstance(candidates, Mapping) or not candidates:
        raise ValueError("candidates must be a dict that gives each labeling or clusterer a name.")
    specs = {str(name): spec for name, spec in candidates.items()}
    if len(specs) < len(candidates):
        raise ValueError("Two candidates have names that read the same. Give each its own.")
    with blocks.threads(n_jobs):
        study, given = open_study(X, specs, options)
        entries, failures = [], {}
        for name, spec in specs.items():
            try:
                entries.append(entry_for(study, name, spec, given))
            except ValueError as error:
                failures[name] = str(error)
        if not entries:
            raise ValueError(f"No candidate could be fitted. {next(iter(failures.values()))}")
        ranking = _rank(study, entries, failures, stability)
    arguments = ", ".join(f"{name!r}: {shown(spec, 'labels')}" for name, spec in specs.items())
    return replace(ranking, command=call_of(compare, f"X, {{{arguments}}}", options))


def _rank(study: Study, entries: list[Entry], failures: dict[str, str], stability: bool) -> Ranking:
    results = [
        assess(
            study, entry.name, entry.labels, entry.clusterer, entry.stability(study) if stability else None
        )
        for entry in entries
    ]
    sample = study.sample()
    codes = [np.asarray(entry.labels.partition("exclude").codes[sample.rows]) for entry in entries]
    ratings = rate(study, codes, sample.rows)
    order = sorted(ratings.order, key=lambda place: results[place].n_clusters < 2)
    first, silhouettes = order[0], [result.scores.get("silhouette") for result in results]
    ties = [results[place].name for place in order[1:] if are_tied(ratings, first, place, silhouettes)]
    shared, note = _on_shared_rows(study, entries, results)
    rows = [
        {
            "name": results[place].name,
            "n_clusters": results[place].n_clusters,
            "coverage": 1 - results[place].n_noise / results[place].n_rows,
            "rating": ratings.values[place],
            "agreement": ratings.agreement[place],
            "verdict": results[place].verdict,
            "match_with_best": match(codes[first], codes[place]),
            **score_columns(results[place].scores),
            **{f"shared_{name}": value for name, value in shared[place].items()},
            "reason": results[place].evidence if results[place].n_clusters < 2 else None,
        }
        for place in order
    ]
    table = pd.DataFrame(rows + [{"name": name, "reason": reason} for name, reason in failures.items()])
    runner_up = (results[order[1]], order[1]) if order[1:] else None
    differences = [
        _difference(results[first], codes[first], results[place], codes[place]) for place in order[1:6]
    ]
    return Ranking(
        best=results[first],
        alternatives=[results[place] for place in order[1:]],
        table=table.astype({"n_clusters": "Int64"}),
        reason=explain(ratings, results[first], first, runner_up, ties),
        verdict=verdict_of(results[first], ratings, searched=False),
        ties=ties,
        findings=differences,
        decisions=note,
    )


def _on_shared_rows(
    study: Study, entries: list[Entry], results: list[Evaluation]
) -> tuple[list[dict[str, Any]], list[Note]]:
    """Scores on the rows that every candidate clusters, where none gains by calling hard rows noise."""
    if not any(result.n_noise for result in results):
        same = [
            {name: score for name, score in result.scores.items() if name in INTERNAL} for result in results
        ]
        return [score_columns(scores) for scores in same], []
    rows = study.sample().rows if study.dataset.streamed else np.arange(study.space.n_rows)
    covered = np.all(
        [np.asarray(entry.labels.partition("exclude").codes[rows]) >= 0 for entry in entries], axis=0
    )
    message = (
        f"Scores marked shared use the {percent(covered.mean())} of the rows that every candidate puts in "
        "a cluster."
    )
    if not covered.any():
        return [{} for _ in entries], [Note("shared_rows", "No row is in a cluster for every candidate.")]
    space = study.space.subset(rows[covered])
    scorings = (Scoring(study, space, entry.labels.take(rows[covered]), None) for entry in entries)
    return [score_columns(scoring.all()) for scoring in scorings], [Note("shared_rows", message)]


def _difference(best: Evaluation, best_codes: Array, other: Evaluation, other_codes: Array) -> Note:
    """Where another candidate departs from the best, in terms of the best's clusters."""
    table = contingency_of(best_codes, other_codes)
    ours, theirs, shares = (
        table.row_names[table.rows],
        table.column_names[table.columns],
        table.counts / table.row_totals[table.rows],
    )
    names, real = best.clusters["label"].to_numpy(), (ours >= 0) & (theirs >= 0)
    split = np.flatnonzero(np.bincount(ours[real & (shares >= 0.1)]) > 1)
    homes = real & (shares > 0.5)
    merged = [ours[homes & (theirs == home)] for home in np.flatnonzero(np.bincount(theirs[homes]) > 1)[:3]]
    lost = ours[(ours >= 0) & (theirs < 0) & (shares > 0.5)]
    dropped, kept = (
        table.counts[(ours < 0) == side] @ ((theirs < 0) != side)[(ours < 0) == side]
        for side in (False, True)
    )
    ways = [f"splits {listed(names[split], 4)}"] if len(split) else []
    ways += [f"merges {listed(names[group], 4)}" for group in merged]
    ways += [f"leaves {listed(names[lost], 4)} as noise"] if len(lost) else []
    ways += (
        [f"turns {percent(dropped / len(best_codes))} of the rows into noise"]
        if dropped and not len(lost)
        else []
    )
    ways += [f"moves {percent(kept / len(best_codes))} of the rows from noise into clusters"] if kept else []
    if not ways:
        moved = table.counts[shares <= 0.5].sum() / len(best_codes)
        ways = [f"moves {percent(moved)} of the rows" if moved else "is the same clustering"]
    return Note("candidates_differ", f"Beside {best.name}, {other.name} {'; '.join(ways)}.")
