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


def refit_the_best(trials: Trials, best_first: list[Trial]) -> list[Candidate]:
    """Fit the best few trials to all rows, until one gives its clusters there.

    If none does, return those fits, which may be good candidates in their own right.
    """
    others = list[Candidate]()
    for trial in _nearly_best(best_first)[:_MOST_REFITS]:
        if not _is_repeatable(trials, trial):
            others += refit(trials, trial)
        if _is_repeatable(trials, trial):
            return []
    return others


def from_repeatable(trials: Trials, best_first: list[Trial]) -> list[Trial]:
    """Return the trials from the first whose call gives its clusters on all rows, if that is nearly the best.

    Those before it are no longer ranked.
    """
    places = (at for at, trial in enumerate(_nearly_best(best_first)) if _is_repeatable(trials, trial))
    for other in best_first[: (place := next(places, 0))]:
        other.reason = f"It rates {other.rating.value:.3f} on a sample, but not on all rows."
        other.rating = UNRATED
    return best_first[place:]


def _nearly_best(best_first: list[Trial]) -> list[Trial]:
    return [each for each in best_first if each.rating.value >= best_first[0].rating.value - _NEARLY_BEST]


def _is_repeatable(trials: Trials, trial: Trial) -> bool:
    return len(trial.found.codes) == trials.study.space.n_rows or trial.scaled_up is not None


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
    if isinstance(candidate.clusterer, Dbscan) and not trial.is_refitted:
        refit(trials, trial)
    if whole := trial.scaled_up:
        again = "it then ran on" if whole.name == candidate.name else f"{whole.name} does as well on"
        how = f"{candidate.name} won there, and {again} all the rows."
    else:
        labels, how = candidate.clusterer.label(fit, sample, candidate.space)
        whole = replace(with_fit, labels=encode(labels))
    return whole, [
        Note("searched_sample", f"The search ran on {size}, which the table's scores describe. {how}")
    ]


def refit(trials: Trials, trial: Trial) -> list[Candidate]:
    """Fit settings near the trial's to all rows, until one does as well. Return those that did not."""
    candidate, others, trial.is_refitted = trial.candidate, [], True
    assert candidate.clusterer is not None
    for clusterer in candidate.clusterer.scaled_up(trials.brief_for(candidate.space)):
        whole = Candidate.of(None, clusterer, candidate.space, trials.study.seed, on_every_row=False).fitted()
        assert whole.labels is not None
        if _does_as_well(trials, trial, whole.labels.partition("exclude")):
            trial.scaled_up = whole
            break
        others.append(whole)
    method, proposed_by = candidate.method, candidate.proposed_by
    return [replace(each, method=method, proposed_by=proposed_by, on_every_row=True) for each in others]


def _does_as_well(trials: Trials, trial: Trial, clusters: Partition) -> bool:
    """Return whether these clusters of all the rows can stand for the trial's clusters of the sample."""
    if clusters.n_clusters != trial.n_clusters or trials.objection_to(clusters):
        return False
    theirs = clusters.codes[trials.sample.rows]
    either = (theirs >= 0) | (trial.codes >= 0)
    if match(theirs[either], trial.codes[either]) >= SAME_CLUSTERING:
        return True
    # A method that leaves no noise, such as k-means, may settle on other borders that are as good.
    least = trial.rating.agreement - _AS_GOOD
    return not clusters.n_left_out and trials.rating_of(clusters).agreement >= least


def stability_for(trials: Trials, trial: Trial, whole: Candidate) -> Array | None:
    """Return the stability of ``whole``'s clusters, by resampling the rows that the trial was fitted to."""
    if whole.on_every_row:
        return whole.stability(trials.study.seed)
    assert whole.labels is not None and trial.candidate.clusterer is not None
    clusters, sample = whole.labels.partition("exclude"), trials.sample_of(whole.space)
    sampled = Partition.of_codes(clusters.codes[sample.rows], clusters.n_clusters)
    return stability_of(trial.candidate.clusterer, sample.space, sampled, trials.study.seed)
