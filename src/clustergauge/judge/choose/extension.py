"""Extend the clustering of a search's sample to every row."""

from dataclasses import replace

from ..._base.notes import Note
from ..._base.types import Array
from ...cluster.methods.dbscan import Dbscan
from ...data.labels.codes import Partition, encode
from ...hierarchy.agreement import SAME_CLUSTERING, match
from ..candidates import Candidate
from ..stability import stability_of
from .rating import UNRATED
from .trials import Trial, Trials

_AS_GOOD = 0.02  # Another seed changes an agreement by about this much.
_NEARLY_BEST = 0.05  # A trial that is this near the best can replace it, if only its call is repeatable.
_MOST_REFITS = 3


def from_repeatable(trials: Trials, best_first: list[Trial]) -> list[Trial]:
    """Return the trials from the first whose call gives its clusters on all rows, if that is nearly the best.

    Those before it are no longer ranked.
    """
    if len(trials.sample.rows) == trials.study.space.n_rows:
        return best_first
    least = best_first[0].rating.value - _NEARLY_BEST
    for place, trial in enumerate(each for each in best_first if each.rating.value >= least):
        if trial.whole is None and place < _MOST_REFITS:
            trial.scaled_up, trial.is_refitted = _scaled_up(trials, trial), True
        if trial.whole is not None or trial.scaled_up is not None:
            for other in best_first[:place]:
                other.reason = f"It rates {other.rating.value:.3f} on a sample, but not on all rows."
                other.rating = UNRATED
            return best_first[place:]
    return best_first


def on_all_rows(trials: Trials, trial: Trial) -> tuple[Candidate, list[Note]]:
    """Return the trial's candidate with a label for every row, and any note on how it got them."""
    candidate, fit = trial.candidate, trial.fit
    if fit is None or candidate.clusterer is None:
        return candidate, []
    sample = trials.sample_of(candidate.space)
    with_fit = candidate.after(fit, candidate.space if candidate.on_every_row else sample.space)
    if len(sample.rows) == candidate.space.n_rows:
        return replace(with_fit, labels=trial.labels), []
    size = f"a random sample of {len(sample.rows):,} rows"
    if candidate.on_every_row:
        message = f"{candidate.name} ran on every row. The table's scores describe {size}."
        return replace(with_fit, labels=encode(fit.labels)), [Note("searched_sample", message)]
    # DBSCAN is quick, so it runs again for an alternative too.
    is_due = isinstance(candidate.clusterer, Dbscan) and not trial.is_refitted
    if whole := _scaled_up(trials, trial) if is_due else trial.scaled_up:
        again = "it then ran on" if whole.name == candidate.name else f"{whole.name} does as well on"
        how = f"{candidate.name} won there, and {again} all the rows."
    else:
        labels, how = candidate.clusterer.label(fit, sample, candidate.space)
        whole = replace(with_fit, labels=encode(labels))
    return whole, [
        Note("searched_sample", f"The search ran on {size}, which the table's scores describe. {how}")
    ]


def _scaled_up(trials: Trials, trial: Trial) -> Candidate | None:
    """Return a setting near the trial's, fitted to all rows, that does as well as the trial, or None."""
    candidate = trial.candidate
    assert candidate.clusterer is not None
    for clusterer in candidate.clusterer.scaled_up(trials.brief_for(candidate.space)):
        whole = Candidate.of(None, clusterer, candidate.space, trials.study.seed, on_every_row=False).fitted()
        assert whole.labels is not None
        clusters = whole.labels.partition("exclude")
        if clusters.n_clusters != trial.n_clusters or trials.objection_to(clusters):
            continue
        theirs = clusters.codes[trials.sample.rows]
        either = (theirs >= 0) | (trial.codes >= 0)
        if match(theirs[either], trial.codes[either]) >= SAME_CLUSTERING:
            return whole
        # A method that leaves no noise, such as k-means, may settle on other borders that are as good.
        least = trial.rating.agreement - _AS_GOOD
        if not clusters.n_left_out and trials.rating_of(clusters).agreement >= least:
            return whole
    return None


def stability_for(trials: Trials, trial: Trial, whole: Candidate) -> Array | None:
    """Return the stability of ``whole``'s clusters, by resampling the rows that the trial was fitted to."""
    if whole.on_every_row:
        return whole.stability(trials.study.seed)
    assert whole.labels is not None and trial.candidate.clusterer is not None
    clusters, sample = whole.labels.partition("exclude"), trials.sample_of(whole.space)
    sampled = Partition.of_codes(clusters.codes[sample.rows], clusters.n_clusters)
    return stability_of(trial.candidate.clusterer, sample.space, sampled, trials.study.seed)
