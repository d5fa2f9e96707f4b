"""From a clustering of a sample to a label for every row."""

from dataclasses import replace

from ..._base.notes import Note
from ..._base.types import Array
from ...data.labels.codes import Partition, encode
from ...hierarchy.agreement import SAME_CLUSTERING, match
from ..candidates import Candidate
from ..stability import stability_of
from .trials import Trial, Trials


def on_all_rows(trials: Trials, trial: Trial) -> tuple[Candidate, list[Note]]:
    candidate, fit = trial.candidate, trial.fit
    if fit is None or candidate.clusterer is None:
        return candidate, []
    sample = trials.sample_of(candidate.space)
    heard = candidate.after(fit, candidate.space if candidate.on_every_row else sample.space)
    if len(sample.rows) == candidate.space.n_rows:
        return replace(heard, labels=trial.labels), []
    size = f"a random sample of {len(sample.rows):,} rows, which the table's scores describe"
    if candidate.on_every_row:
        message = f"The candidates were compared on {size}. {candidate.name} ran on every row."
        return candidate.fitted(), [Note("searched_sample", message)]
    if whole := _scaled_up(trials, trial):
        how = f"{candidate.name} won there, and {whole.name} finds the same clusters in all the rows."
    else:
        labels, how = candidate.clusterer.label(fit, sample, candidate.space)
        whole = replace(heard, labels=encode(labels))
    return whole, [Note("searched_sample", f"The search ran on {size}. {how}")]


def _scaled_up(trials: Trials, trial: Trial) -> Candidate | None:
    """A setting near the winner's that finds the sample's clusters in all the rows, if there is one."""
    candidate = trial.candidate
    assert candidate.clusterer is not None
    for clusterer in candidate.clusterer.scaled_up(trials.brief_for(candidate.space)):
        whole = Candidate.of(None, clusterer, candidate.space, trials.study.seed, on_every_row=False).fitted()
        assert whole.labels is not None
        clusters = whole.labels.partition("exclude")
        theirs = clusters.codes[trials.sample.rows]
        either = (theirs >= 0) | (trial.codes >= 0)
        if (
            clusters.n_clusters == trial.codes.max() + 1
            and match(theirs[either], trial.codes[either]) >= SAME_CLUSTERING
        ):
            return whole
    return None


def stability_on_sample(trials: Trials, trial: Trial, whole: Candidate) -> Array:
    """Of the clusters in all the rows, by fitting the trial's own setting to parts of the sample."""
    assert whole.labels is not None and trial.candidate.clusterer is not None
    clusters, sample = whole.labels.partition("exclude"), trials.sample_of(whole.space)
    sampled = Partition.of_codes(clusters.codes[sample.rows], clusters.n_clusters)
    return stability_of(trial.candidate.clusterer, sample.space, sampled, trials.study.seed)
