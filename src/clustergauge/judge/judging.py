"""Set a labeling against the groups that a study's rows show."""

from dataclasses import dataclass, replace

import numpy as np

from .._base.types import Array
from ..data.labels.codes import Partition
from ..diagnosis.comparison import Comparison
from ..diagnosis.quality import quality_of
from ..diagnosis.sides import Sides
from ..diagnosis.status import Diagnosis, diagnose
from ..diagnosis.structure import Peaks, Structure, structure_of
from ..diagnosis.verdict import Judgement, judge
from ..duplicates.copies import commonest_in_sets, copies_of
from ..duplicates.distinct import without_repeats
from ..geometry.axes import GROUP_AXES, MOST_AXES, axes_of
from ..geometry.blank_rows import blank_rows
from ..geometry.space import Sample, Space
from ..hierarchy.building import hierarchy_of
from ..hierarchy.consensus import flatness
from ..metrics.score import Score
from ..neighbors.graph import most_linked_rows
from ..neighbors.reference_rows import MOST_FOR_MANY
from ..neighbors.searches.cells import has_cells
from ..neighbors.vote import extend_labels
from ..separation.multimodality import Multimodality, continuous
from ..separation.tuned import FEW_ROWS
from .groups import FIRST_LOOK
from .study import Study

_ROWS_A_CLUSTER = 60  # With fewer rows in a sample, most of a cluster's neighbours are in other clusters.
_ALL_IN_CELLS = 200_000  # Up to this many wide rows, the vote on misfiled rows needs the graph of all anyway.


@dataclass(frozen=True, eq=False)
class Examined:
    """The rows on which labelings are judged, and the groups that they show."""

    sample: Sample  # all rows of the study, or a uniform sample
    distinct: Array  # the places in the sample of the structure's rows
    structure: Structure
    has_copies_once: bool = False  # whether one row stands for each set of copies

    @property
    def rows(self) -> Array:
        """The rows of the study that the structure describes."""
        return self.sample.rows[self.distinct]

    def compare(self, clusters: Partition) -> Comparison:
        """Return the comparison of a labeling of the study's rows.

        Copies count once, with the label that most of them have. If there is none, they count as noise.
        """
        space, codes = self.sample.space, clusters.codes_at(self.sample.rows)
        sizes = np.bincount(codes + 1, minlength=clusters.n_clusters + 1)[1:]
        is_blank = blank_rows(space, codes)
        if self.has_copies_once:
            rows, counts = commonest_in_sets((copies := copies_of(space)).sets, codes)
            codes = np.where(2 * counts >= copies.counts, codes[rows], -1)[copies.sets]
        return Comparison(self.structure, codes[self.distinct], sizes, is_blank[self.distinct])


@dataclass(frozen=True, eq=False)
class Judged:
    """All that follows from one labeling's comparison with the data's groups."""

    clusters: Partition
    examined: Examined
    comparison: Comparison
    diagnoses: list[Diagnosis]  # by code
    sides: Sides
    judgement: Judgement
    quality: Score
    merit: float  # against the groups as the data alone shows them, which is what refining raises


def judged_of(study: Study, clusters: Partition) -> Judged:
    """Return the statuses, verdict and quality of a labeling of the study's rows."""
    comparison = (examined := examined_for(study, clusters)).compare(clusters)
    merit, (diagnoses, sides) = comparison.merit, diagnose(comparison)
    if any(are_groups := [each.is_distinct for each in diagnoses]):
        diagnoses, sides = diagnose(comparison := comparison.with_subgroups(np.array(are_groups)))
    judgement = judge(comparison, diagnoses)
    return Judged(clusters, examined, comparison, diagnoses, sides, judgement, quality_of(comparison), merit)


def examined_for(study: Study, clusters: Partition) -> Examined:
    """Return the cached rows and groups that judge clusters of these sizes. Small ones need more rows."""
    tested, multimodality = study.multimodality(count := effective_count(clusters))
    sample = _sample_for(study, clusters, study.multimodality_rows(count))
    key = "examined", len(sample.rows), len(tested)
    return study.space.keep(key, lambda: _examine(study, sample, tested, multimodality))


def effective_count(clusters: Partition) -> int:
    """Return the number of clusters that a sample for the test of valleys must be able to show."""
    return max(clusters.n_clusters, _count_like_second(clusters))


def _count_like_second(clusters: Partition) -> int:
    """Return how many clusters of the second largest size the rows would make, unless that size is tiny."""
    second = int(np.sort(clusters.sizes)[-2]) if clusters.n_clusters > 1 else 0
    return clusters.n_members // second if second >= FEW_ROWS else 0


def _sample_for(study: Study, clusters: Partition, n_tested: int) -> Sample:
    """Return all rows if their graph is quick to find, and else a sample that shows the clusters."""
    space, shares = study.space, clusters.sizes / max(clusters.n_members, 1)
    # Specks beside a few large clusters are not worth a larger sample, so the count is that of their entropy.
    wanted = _ROWS_A_CLUSTER * max(np.exp(-(shares * np.log(shares)).sum()), _count_like_second(clusters))
    most = max(most_linked_rows(study.sample(n_tested).space), n_tested)
    usual = study.sample(int(min(FIRST_LOOK, most)))
    sample = usual if wanted <= len(usual.rows) else study.sample(int(min(most, space.n_rows)))
    if space.in_memory and not study.dataset.streamed:
        whole = (
            MOST_FOR_MANY if wanted > len(sample.rows) else _ALL_IN_CELLS if has_cells(space) else FIRST_LOOK
        )
        if study.graph is not None or space.n_rows <= min(whole, most):
            return Sample(np.arange(space.n_rows), space)
    return sample


def _examine(study: Study, sample: Sample, tested: Array, multimodality: Multimodality) -> Examined:
    seed, has_valleys = study.seed, multimodality.strength >= 1
    if study.graph is not None and sample.space is study.space:
        hierarchy = hierarchy_of(sample.space, seed, study.graph)
        return Examined(sample, hierarchy.rows, structure_of(sample.space, hierarchy, None, has_valleys))
    distinct, shown = without_repeats(sample.space)[0], study.sample(study.multimodality_rows()).space
    places, space = distinct.rows, distinct.space
    if multimodality.has_discrete_levels:  # Each level would otherwise be a community.
        is_narrow = multimodality.points.shape[1] < MOST_AXES
        shown = Space.euclidean(multimodality.points) if is_narrow or space.kind.is_mixed else shown
        if space.kind.is_mixed or space.distance.norm is not None:
            space = continuous(space, multimodality, seed)
        elif is_narrow or copies_of(sample.space).are_by_chance:
            # Rows that are known only by their distances were dequantized for the test of valleys alone.
            places, space = sample.rows.searchsorted(tested), Space.euclidean(multimodality.points)
    elif (copies := copies_of(space)).are_by_chance and len(copies.firsts) < len(places):
        # Rows that are still equal would be linked at random, and so fall into communities of their own.
        places, space = copies.firsts, space.subset(copies.firsts)
    has_copies_once = len(places) == len(copies_of(sample.space).firsts) < len(sample.rows)
    hierarchy = hierarchy_of(space.coordinates(), seed)
    places, space, peaks = places[hierarchy.rows], hierarchy.linked, None
    if len(places) > 1 and flatness(shown.coordinates(), seed) > 0:
        peaks = _peaks(space, sample.rows[places], tested, multimodality)
    structure = structure_of(space, hierarchy, peaks, has_valleys)
    structure = replace(structure, has_levels=multimodality.has_discrete_levels)
    return Examined(sample, places, structure, has_copies_once)


def _peaks(space: Space, rows: Array, tested: Array, multimodality: Multimodality) -> Peaks:
    """Return the density peak of each of ``rows``. One that was not tested takes its nearest tested row's."""
    if multimodality.strength < 1:
        return Peaks(np.zeros(len(rows), np.int32), np.zeros(len(rows), bool))
    grouping = multimodality.groupings[0]
    _, own, nearest = np.intersect1d(rows, tested, True, return_indices=True)
    if len(own) < len(rows):
        points = np.ascontiguousarray(axes_of(space, GROUP_AXES).points[:, :MOST_AXES])
        nearest = extend_labels(Space.euclidean(points), own, nearest)
    return Peaks(grouping.groups[nearest], grouping.is_background[nearest])
