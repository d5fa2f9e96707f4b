"""The candidates that have been fitted so far, with their labels on the one sample that rates them."""

import functools
from dataclasses import dataclass, field, replace

from ..._base.errors import InputError
from ..._base.types import Array
from ..._base.words import percent
from ...cluster.brief import Brief, Limits
from ...cluster.clusterer import Clusterer, Fit
from ...compute import blocks
from ...data.labels.codes import Labels, Partition, encode
from ...geometry.space import Sample, Space
from ...metrics.score import Score
from ..candidates import Candidate
from ..groups import groups_of
from ..hinting import hinting_of
from ..study import Study
from .rating import UNRATED, Rating, consensus_for, rating_of


@dataclass(eq=False)
class Trial:
    """One candidate, with its labels, scores and rating on the sample."""

    candidate: Candidate
    labels: Labels | None = None  # None if the fit failed
    fit: Fit | None = None  # the fit to the sample, if the candidate has yet to label the other rows
    reason: str | None = None  # why the trial is not ranked
    same_as: "Trial | None" = None  # an earlier trial with the same clusters
    scores: dict[str, Score] | None = None
    rating: Rating = UNRATED
    whole: Partition | None = None  # the clusters of every row, if it has labelled more than the sample
    scaled_up: Candidate | None = None  # a setting near a sampled winner's, which does as well on every row
    is_refitted: bool = False  # whether such a setting has been sought

    @functools.cached_property
    def clusters(self) -> Partition:
        assert self.labels is not None
        return self.labels.partition("exclude")

    @property
    def codes(self) -> Array:
        return self.clusters.codes

    @property
    def found(self) -> Partition:
        """The clusters of all the rows that it has labelled."""
        return self.whole or self.clusters

    @property
    def n_clusters(self) -> int:
        return self.found.n_clusters

    @property
    def rank(self) -> tuple[float, bool]:
        """The key that sorts the best first. Of two equals, one that has labelled every row is better."""
        return -self.rating.rounded, self.whole is None


@dataclass
class Trials:
    """All the trials of one ``compare`` or ``search``, and the sample of rows that they share."""

    study: Study
    sample: Sample
    limits: Limits | None = None  # None for a comparison
    all: list[Trial] = field(default_factory=list)

    @property
    def searched(self) -> bool:
        """Whether this is a search, which fits candidates in parallel and keeps only the sample's labels."""
        return self.limits is not None

    @property
    def ranked(self) -> list[Trial]:
        """The trials that meet the user's limits, without those that repeat an earlier one's clusters."""
        return [trial for trial in self.all if trial.reason is None and trial.same_as is None]

    def run(self, candidates: list[Candidate]) -> list[Trial]:
        fresh = [Trial(candidate) for candidate in candidates]
        if self.searched:
            blocks.each(self._try, fresh, "Trying clusterers")
        else:  # Each fit may need all the memory, and uses every thread itself.
            for trial in fresh:
                self._try(trial)
        self.all += fresh
        return fresh

    def best_first(self) -> list[Trial]:
        """Return the ranked trials by falling rating, after rating any that are new."""
        consensus_for(self.study)  # These are built outside the pool, so that they can use every thread.
        hinting_of(self.study)

        def rate(trial: Trial) -> None:
            trial.rating = self.rating_of(trial.found)

        blocks.each(rate, [trial for trial in self.ranked if trial.rating is UNRATED], "Rating candidates")
        return sorted(self.ranked, key=lambda trial: trial.rank)

    def rating_of(self, clusters: Partition) -> Rating:
        """Rate the clusters of the sample, or of every row."""
        if len(clusters.codes) == len(self.sample.rows):
            found = rating_of(self.study, clusters.codes, self.sample.rows)
        else:
            groups = groups_of(self.study)
            rows = groups.sample.rows if groups and groups.rates_alone else self.sample.rows
            found = rating_of(self.study, clusters.codes_at(rows), rows)
        hinting = hinting_of(self.study)
        return found.with_hints(hinting, self.codes_at(clusters, hinting.hints.rows)) if hinting else found

    def codes_at(self, clusters: Partition, rows: Array) -> Array:
        """Return the codes of some rows. In clusters of the sample, a row takes its nearest sampled row's."""
        if len(clusters.codes) == self.study.space.n_rows:
            return clusters.codes_at(rows)
        key = "stand-ins", len(self.sample.rows), rows.tobytes()
        return clusters.codes[
            self.study.space.keep(key, lambda: self.study.stand_ins(rows, self.sample.rows))
        ]

    def objection_to(self, clusters: Partition) -> str | None:
        """Return the reason that a search cannot recommend these clusters, or None if it can."""
        assert self.limits is not None
        limits, n_rows = self.limits, len(clusters.codes)
        if clusters.n_clusters < 2:
            return "It finds one cluster." if clusters.n_clusters else "It calls every row noise."
        if clusters.n_clusters == clusters.n_members:
            return "It puts every row in a cluster of its own."
        if not limits.min_clusters <= clusters.n_clusters <= (limits.max_clusters or n_rows):
            return f"Its {clusters.n_clusters} clusters are outside the range asked for."
        if clusters.n_members < limits.min_coverage * n_rows:
            return f"It covers only {percent(clusters.n_members / n_rows)} of the rows."
        if clusters.sizes.min() * self.study.space.n_rows < limits.min_cluster_size * n_rows:
            return "Its smallest cluster is under the size asked for."
        return None

    def sample_of(self, space: Space) -> Sample:
        """Return the sample's rows in a candidate's own space, such as the one that a pipeline makes."""
        if space is self.study.space:
            return self.sample
        rows, is_whole = self.sample.rows, len(self.sample.rows) == space.n_rows
        return Sample(rows, space if is_whole else space.keep("trials", lambda: space.subset(rows)))

    def brief_for(self, space: Space) -> Brief:
        assert self.limits is not None
        return Brief(space, self.sample_of(space).space, self.limits, self.study.options.in_degrees)

    def fit(self, clusterer: Clusterer, like: Candidate) -> Fit:
        """Fit a clusterer to the same rows as the candidate ``like``, and keep only the sample's labels."""
        if not like.on_every_row:
            return clusterer.fit(self.sample_of(like.space).space)
        fit = clusterer.fit(like.space)
        return replace(fit, labels=fit.labels[self.sample.rows])

    def _try(self, trial: Trial) -> None:
        candidate = trial.candidate
        try:
            if self.searched and candidate.clusterer and candidate.labels is None and not candidate.failure:
                space = candidate.space if candidate.on_every_row else self.sample_of(candidate.space).space
                trial.fit = candidate.clusterer.fit(space)
                labels = encode(trial.fit.labels)
            else:
                trial.candidate = candidate.fitted()
                assert trial.candidate.labels is not None
                labels = trial.candidate.labels
            if len(labels.codes) > len(self.sample.rows):
                trial.whole, labels = labels.partition("exclude"), labels.take(self.sample.rows)
            trial.labels = labels
        except Exception as error:  # Another library's clusterer may raise anything, and a search goes on.
            if self.searched:
                trial.reason = f"It failed: {' '.join(str(error).split()) or type(error).__name__}"
            elif isinstance(error, InputError):
                trial.reason = str(error)
            else:
                raise
