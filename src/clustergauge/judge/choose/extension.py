"""From a clustering of a sample to a label for every row."""

import numpy as np

from ..._base.notes import Note
from ..._base.types import Array
from ...compute import blas, blocks
from ...data.labels import encode
from ...geometry.trees.neighbours import neighbours_among, uses_tree
from ...structure.agreement import SAME_CLUSTERING, match
from .. import clusterers
from ..clusterers import Density
from ..requests import Entry
from ..study import Sample, Study
from .proposals import rounded_down, spelt
from .trials import Trial, Trials

# The best eps on a sample lies just short of a merge, which all the rows can bring a little sooner.
_EPS_FACTORS = (1.0, 0.9, 0.8, 0.7, 0.6)


def on_all_rows(trials: Trials, trial: Trial) -> tuple[Entry, list[Note]]:
    assert trial.labels is not None
    study, sample = trials.study, trials.sample
    space, clusterer = study.space, trial.clusterer
    if len(sample.rows) == space.n_rows:
        return Entry(trial.name, trial.labels, clusterer), []
    size = f"a random sample of {len(sample.rows):,} rows, which the table's scores describe"
    if trial.on_every_row:
        note = Note(
            "searched_sample", f"The candidates were compared on {size}. {trial.name} ran on every row."
        )
        return Entry(trial.name, encode(clusterers.fit(clusterer, space)), clusterer), [note]
    if isinstance(clusterer, Density) and uses_tree(space) and (entry := _scaled_up(trials, trial)):
        how = f"{trial.name} won there, and {entry.name} finds the same clusters in all the rows."
    elif hasattr(clusterer, "predict"):
        entry = Entry(trial.name, encode(_predicted(study, sample, trial)), clusterer)
        how = "The model fitted there then labelled every row."
    else:
        nearest = neighbours_among(space, np.arange(space.n_rows), 1, space.pack(sample.rows)).rows[:, 0]
        entry = Entry(trial.name, encode(trial.labels.names[trial.labels.codes[nearest]]), clusterer)
        how = (
            "Each other row took its nearest sampled row's label. Run on all the rows, the same parameters "
            "can give other clusters, so keep these labels (--out)."
        )
    return entry, [Note("searched_sample", f"The search ran on {size}. {how}")]


def _scaled_up(trials: Trials, trial: Trial) -> Entry | None:
    """A DBSCAN of every row that finds the sample's clusters, if there is one near the winner."""
    space, rows, in_km = trials.study.space, trials.sample.rows, trials.study.dataset.in_degrees
    min_samples = round((trial.clusterer.min_samples - 1) * space.n_rows / len(rows)) + 1
    for factor in _EPS_FACTORS:
        eps = rounded_down(factor * trial.clusterer.radius(space), in_km)
        if factor < 1 and eps < trials.limits.eps_range(space)[0]:
            break
        scaled = Density(trial.clusterer.eps if factor == 1 else spelt(eps, in_km), min_samples)
        labels = encode(clusterers.fit(scaled, space))
        clusters = labels.partition("exclude")
        same_count = clusters.n_clusters == trial.codes.max() + 1
        if same_count and match(*_clustered(clusters.codes[rows], trial.codes)) >= SAME_CLUSTERING:
            return Entry(str(scaled), labels, scaled)
    return None


def _clustered(a: Array, b: Array) -> tuple[Array, Array]:
    either = (a >= 0) | (b >= 0)
    return a[either], b[either]


def _predicted(study: Study, sample: Sample, trial: Trial) -> Array:
    from sklearn.base import clone

    space = study.space

    def predict(span: tuple[int, int]) -> Array:
        with blas.one_thread():
            return model.predict(clusterers.rows_for(model, space.subset(np.arange(*span))))

    with blas.one_thread():
        model = clone(trial.clusterer).fit(clusterers.rows_for(trial.clusterer, sample.space))
    return np.concatenate(list(blocks.run(predict, blocks.spans(space.n_rows, 8192), "Labelling every row")))
