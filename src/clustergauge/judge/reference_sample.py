"""The bounded copy of rows that a result sets aside, so that it can be saved after its data is gone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._base.types import Array, Matrix
from ..cluster.predictor import Chain
from ..data.columns.saved import SavedColumns
from ..data.containers.arrays import is_sparse
from ..data.fingerprints import fingerprints_of
from ..data.labels.codes import Partition
from ..duplicates.copies import copies_of
from ..geometry.saved_space import SavedSpace
from ..sampling import Stream, generator, some_of_each, uniform
from .study import Study

MOST_KEPT, _FEWEST_KEPT = 10_000, 5000  # rows; the second where each distance is dear
_WORK_A_ROW = 3.2e6  # operations to compare a new row with every kept one
MOST_VALUES = 2**23  # 64 MB as float64
_MOST_CHECKED = 40_000  # So many rows estimate a reference share of 1% to within a twentieth of itself.
_CHECKING_WORK = 3.2e11  # operations
MOST_RECOGNISED = 2**21  # rows whose fingerprints a model holds, at some 10 bytes each
_KEPT_OF_EACH = 50  # rows of a small cluster, which are enough to fill a vote

FOR_DISTANCES = (
    "Precomputed distances say nothing of how far a new row is, so they cannot be saved. Judge the rows "
    "themselves with a named metric, and save that."
)


@dataclass(frozen=True, eq=False)
class ReferenceSample:
    """Rows are in the user's units, and the noise's code is the last."""

    columns: SavedColumns
    space: SavedSpace
    drawn: Matrix  # a uniform sample of the distinct rows in random order, which all labelings share
    drawn_codes: Array
    n_drawn_kept: int  # the first so many are kept
    added: Matrix  # more to keep, of the clusters that those leave thin
    added_codes: Array
    added_places: Array  # where each is among the drawn rows, or -1
    counts: Array  # how often each drawn row comes, and then each added one
    are_by_chance: bool  # whether rows that are equal may be so by chance
    names: Array
    sizes: Array
    distinct_sizes: Array
    fingerprints: Array  # of the first rows, kept or not
    fingerprint_codes: Array
    predictors: Sequence[Chain]


def reference_sample_of(
    study: Study, clusters: Partition, predictors: Sequence[Chain]
) -> ReferenceSample | str:
    """Return what a model is made from, or the reason that this result cannot be saved."""
    if refusal := _refusal(study, clusters):
        return refusal
    saved, n_labels = SavedSpace.of(study.space, study.logged), clusters.n_clusters + 1
    most, n_drawn = _budget(study)
    if n_labels > most // 2:
        return (
            f"A model of such rows holds at most {most // 2 - 1:,} clusters, and there are "
            f"{clusters.n_clusters:,}. Merge some, or label the smallest as noise."
        )
    # Data that is read in blocks is spared another pass, and so may lose a tiny cluster.
    is_streamed = study.dataset.streamed
    held = study.sample().space if is_streamed else study.space
    rows = held.data if is_streamed else study.dataset.source.array  # type: ignore[attr-defined]
    all_codes = clusters.codes_at(study.sample().rows) if is_streamed else np.asarray(clusters.codes)
    copies = copies_of(held)
    codes = all_codes[copies.representatives(all_codes)]

    def draw() -> tuple[Array, Matrix]:
        places = uniform(generator(study.seed, Stream.SAVED_ROWS), len(codes), n_drawn)
        return places, saved.in_form(rows[copies.firsts[places]])

    places, drawn = study.space.keep("reserve", draw)
    each = min(_KEPT_OF_EACH, most // 2 // n_labels)
    n_kept = len(places) if len(codes) <= most else most - each * n_labels
    sizes = np.append(clusters.sizes, clusters.n_left_out)
    n_distinct = np.roll(np.bincount(codes + 1, minlength=n_labels), -1)
    lacking = np.minimum(n_distinct, each) - np.bincount(
        codes[places[:n_kept]] % n_labels, minlength=n_labels
    )
    is_wanted = (lacking > 0)[codes]
    is_wanted[places[:n_kept]] = False
    rng = generator(study.seed, Stream.SAVED_ROWS_OF_SMALL_CLUSTERS)
    added = some_of_each(rng, np.flatnonzero(is_wanted), codes, lacking)
    among, order = np.full(len(added), -1), np.intersect1d(added, places, return_indices=True)
    among[order[1]] = order[2]
    known = slice(None) if len(all_codes) <= MOST_RECOGNISED else copies.firsts[np.r_[places, added]]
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
        sizes,
        n_distinct,
        fingerprints,
        all_codes[known],
        predictors,
    )


def _refusal(study: Study, clusters: Partition) -> str:
    if study.steps:
        return (
            "A pipeline's transformers are code, which a model's file never holds. Keep them yourself, as "
            "with joblib, then save evaluate(transformed_rows, labels), and transform new rows before assign."
        )
    if callable(study.space.metric):
        return (
            "A callable metric is code, which a model's file never holds. Use a named metric, after "
            "transforming the rows yourself if need be."
        )
    if study.space.matrix is not None:
        return FOR_DISTANCES
    return "" if clusters.n_clusters else "There are no clusters to save: every row is noise. Cluster again."


def _budget(study: Study) -> tuple[int, int]:
    """How many rows may be kept, and how many drawn."""
    space = study.space
    # A sparse value comes with its column.
    width = (
        max(2 * space.data.nnz // space.n_rows, 1)
        if space.in_memory and is_sparse(space.data)
        else space.n_columns
    )
    room, work = max(MOST_VALUES // width, 1), space.distance.pair_work
    most = min(room, int(np.clip(_WORK_A_ROW / work, _FEWEST_KEPT, MOST_KEPT)))
    return most, min(room, int(np.clip(_CHECKING_WORK / (most * work), most, _MOST_CHECKED)))
