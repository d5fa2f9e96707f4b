"""The bounded copy of rows that a result sets aside, so that it can be saved after its data is gone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._base.types import Array, Matrix
from ..cluster.predictor import Chain
from ..data.columns.saved import SavedColumns
from ..data.fingerprints import fingerprints_of
from ..duplicates.copies import copies_of
from ..geometry.saved_space import SavedSpace
from ..sampling import Stream, generator, some_of_each, uniform
from .candidates import Candidate
from .scoring import Scoring
from .study import Study

MOST_KEPT, _FEWEST_KEPT = 10_000, 5000  # a model keeps this many rows, and fewer if distances are slow
_WORK_A_ROW = 3.2e6  # the operations allowed for comparing a new row with every kept one
MOST_VALUES = 2**23  # 64 MB as float64
_MOST_CHECKED = 40_000  # this many rows estimate a reference share of 1% with a relative error of 5%
_CHECKING_WORK = 3.2e11  # the operations allowed for comparing the drawn rows with the kept ones
_MOST_RECOGNISED = 2**21  # a model holds the fingerprints of this many rows, at some 10 bytes each
_KEPT_OF_EACH = 50  # this many rows of a small cluster are enough to win a vote of neighbours

FOR_DISTANCES = (
    "Precomputed distances cannot be saved, because they give no distance to a new row. Judge the rows "
    "themselves with a named metric, and save that."
)


@dataclass(frozen=True, eq=False)
class ReferenceSample:
    """What a saved model is built from. Rows are in the user's units, and noise is coded last."""

    columns: SavedColumns
    space: SavedSpace
    drawn: Matrix  # a uniform sample of the distinct rows in random order, which all labelings share
    drawn_codes: Array
    n_drawn_kept: int  # the model keeps this many of the first drawn rows
    added: Matrix  # further rows to keep, from clusters that have too few among the kept drawn rows
    added_codes: Array
    added_places: Array  # the position of each added row among the drawn rows, or -1
    counts: Array  # the number of copies of each drawn row, and then of each added row
    are_by_chance: bool  # whether equal rows may be different items that happen to match
    names: Array
    sizes: Array
    distinct_sizes: Array
    fingerprints: Array  # the hashes of all original rows, or of the sampled ones if they are too many
    fingerprint_codes: Array
    predictors: Sequence[Chain]
    components: Array  # by code, the label that the predictors give
    n_input: int  # the rows of the input, counting skipped ones


def reference_sample_of(scoring: Scoring, candidate: Candidate) -> ReferenceSample | str:
    """Return the reference sample of a labeling, or the reason that its result cannot be saved."""
    study, clusters = scoring.study, scoring.clusters
    if refusal := _refusal(study, clusters.n_clusters):
        return refusal
    saved, n_labels = SavedSpace.of(study.space, study.logged), clusters.n_clusters + 1
    most, n_drawn = _budget(study)
    if n_labels > most // 2:
        return (
            f"A model of such rows holds at most {most // 2 - 1:,} clusters, and there are "
            f"{clusters.n_clusters:,}. Merge some, or label the smallest as noise."
        )
    # Streamed data uses the study's sample to save a pass over the rows, and so may lose a tiny cluster.
    held, all_codes = scoring.held.space, scoring.held_clusters.codes
    rows = held.data if scoring.streamed else study.dataset.source.array  # type: ignore[attr-defined]
    copies = copies_of(held)
    codes = all_codes[copies.representatives(all_codes)]

    def draw() -> tuple[Array, Matrix]:
        places = uniform(generator(study.seed, Stream.SAVED_ROWS), len(codes), n_drawn)
        return places, saved.in_form(rows[copies.firsts[places]])

    places, drawn = study.space.keep("reference sample", draw)
    each = min(_KEPT_OF_EACH, most // 2 // n_labels)
    n_kept = len(places) if len(codes) <= most else most - each * n_labels
    n_distinct = np.roll(np.bincount(codes + 1, minlength=n_labels), -1)
    kept_sizes = np.bincount(codes[places[:n_kept]] % n_labels, minlength=n_labels)
    lacking = np.minimum(n_distinct, each) - kept_sizes
    is_wanted = (lacking > 0)[codes]
    is_wanted[places[:n_kept]] = False
    rng = generator(study.seed, Stream.SAVED_ROWS_OF_SMALL_CLUSTERS)
    added = some_of_each(rng, np.flatnonzero(is_wanted), codes, lacking)
    among, order = np.full(len(added), -1), np.intersect1d(added, places, return_indices=True)
    among[order[1]] = order[2]
    known = slice(None) if len(all_codes) <= _MOST_RECOGNISED else copies.firsts[np.r_[places, added]]
    # The last digit of a logarithm depends on the processor, and a model may be opened on another.
    fingerprints = fingerprints_of(rows[known]) if study.logged else copies.fingerprints[known]
    return ReferenceSample(
        SavedColumns.of(study.dataset),
        saved,
        drawn,
        codes[places] % np.int32(n_labels),
        n_kept,
        saved.in_form(rows[copies.firsts[added]]),
        codes[added] % np.int32(n_labels),
        among,
        copies.counts[np.r_[places, added]],
        copies.may_be_by_chance,
        clusters.names,
        np.append(clusters.sizes, clusters.n_left_out),
        n_distinct,
        fingerprints,
        all_codes[known],
        candidate.predictors,
        clusters.names if candidate.given_names is None else candidate.given_names,
        len(study.dataset.index),
    )


def _refusal(study: Study, n_clusters: int) -> str:
    if study.steps:
        return (
            "A pipeline's transformers are code, which a model's file never holds. Keep them yourself, as "
            "with joblib, then save evaluate(transformed_rows, labels), and transform new rows before assign."
        )
    if callable(study.space.metric):
        return (
            "A callable metric is code, which a model's file never holds. Use a named metric. If none fits, "
            "transform the rows yourself first."
        )
    if study.space.matrix is not None:
        return FOR_DISTANCES
    return "" if n_clusters else "There are no clusters to save: every row is noise. Cluster again."


def _budget(study: Study) -> tuple[int, int]:
    """Return how many rows a model may keep, and how many to draw for the baseline of its drift tests."""
    space, width = study.space, study.space.n_columns
    if space.is_sparse:  # each stored value also has a column index
        width = max(2 * space.data.nnz // space.n_rows, 1)
    room, work = max(MOST_VALUES // width, 1), space.distance.pair_work
    most = min(room, int(np.clip(_WORK_A_ROW / work, _FEWEST_KEPT, MOST_KEPT)))
    return most, min(room, int(np.clip(_CHECKING_WORK / (most * work), most, _MOST_CHECKED)))
