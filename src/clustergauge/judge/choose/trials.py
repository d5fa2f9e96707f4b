"""The candidates that have been fitted so far, each seen on the one sample that they are rated on."""

import functools
from dataclasses import dataclass, field, replace

from ..._base.errors import InputError
from ..._base.types import Array
from ...cluster.brief import Brief, Limits
from ...cluster.clusterer import Clusterer, Fit
from ...compute import blocks
from ...data.labels.codes import Labels, encode
from ...geometry.space import Sample, Space
from ...metrics.score import Score
from ..candidates import Candidate
from ..study import Study
from .rating import Rating, Ratings, rating_of, ratings_of


@dataclass(eq=False)
class Trial:
    candidate: Candidate
    labels: Labels | None = None  # of the sample's rows; None if it failed
    fit: Fit | None = None  # of the sample's rows, if the candidate has yet to label the others
    reason: str | None = None  # why it is not ranked
    same_as: "Trial | None" = None
    scores: dict[str, Score] | None = None
    rating: Rating | None = None

    @functools.cached_property
    def codes(self) -> Array:
        assert self.labels is not None
        return self.labels.partition("exclude").codes


@dataclass
class Trials:
    study: Study
    sample: Sample
    limits: Limits | None = None  # of a search
    all: list[Trial] = field(default_factory=list)

    @property
    def searched(self) -> bool:
        """A search fits many candidates side by side, and keeps only the sample's labels."""
        return self.limits is not None

    @property
    def ranked(self) -> list[Trial]:
        """The distinct labelings that the user would accept."""
        return [trial for trial in self.all if trial.reason is None and trial.same_as is None]

    def run(self, candidates: list[Candidate]) -> list[Trial]:
        fresh = [Trial(candidate) for candidate in candidates]
        if self.searched:
            blocks.each(self._try, fresh, "Trying clusterers")
        else:  # each may need all the memory, and has every thread
            for trial in fresh:
                self._try(trial)
        self.all += fresh
        return fresh

    def rate(self) -> Ratings:
        """Of ``ranked``, in its order."""
        self.study.consensus()  # here it has every thread

        def rate(trial: Trial) -> Rating:
            trial.rating = trial.rating or rating_of(self.study, trial.codes, self.sample.rows)
            return trial.rating

        return ratings_of(self.study, list(blocks.run(rate, self.ranked, "Rating candidates")))

    def sample_of(self, space: Space) -> Sample:
        """The sample's rows in a candidate's own space."""
        rows = self.sample.rows
        if space is self.study.space:
            return self.sample
        return Sample(
            rows, space if len(rows) == space.n_rows else space.keep("trials", lambda: space.subset(rows))
        )

    def brief_for(self, space: Space) -> Brief:
        assert self.limits is not None
        return Brief(space, self.sample_of(space).space, self.limits, self.study.options.in_degrees)

    def fit(self, clusterer: Clusterer, like: Candidate) -> Fit:
        """Fit it where that candidate is fitted, and give the labels of the sample's rows."""
        if not like.on_every_row:
            return clusterer.fit(self.sample_of(like.space).space)
        fit = clusterer.fit(like.space)
        return replace(fit, labels=fit.labels[self.sample.rows])

    def _try(self, trial: Trial) -> None:
        candidate = trial.candidate
        try:
            if self.searched and candidate.clusterer and candidate.labels is None and not candidate.failure:
                trial.fit = self.fit(candidate.clusterer, candidate)
                trial.labels = encode(trial.fit.labels)
            else:
                trial.candidate = candidate.fitted()
                assert trial.candidate.labels is not None
                trial.labels = trial.candidate.labels.take(self.sample.rows)
        except Exception as error:  # a borrowed clusterer may raise anything, and a search goes on
            if self.searched:
                trial.reason = f"It failed: {' '.join(str(error).split()) or type(error).__name__}"
            elif isinstance(error, InputError):
                trial.reason = str(error)
            else:
                raise
