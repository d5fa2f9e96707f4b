"""The candidates of `choose_k`: one estimator at each count, of which our rating picks one, or none."""

from dataclasses import replace

from ...._base.errors import InputError
from ...._base.notes import Note
from ....metrics.score import Score
from ...candidates import Candidate
from ...explain.findings import DominantCluster
from ...results import RankingRecord
from ...scoring import Scoring
from ...study import Study
from ..asking import rows_to_label
from ..extension import refit
from ..leaders import leaders_of
from ..recommending import Finalist
from ..searching import Search
from ..trials import Trial
from .curves import EdgeOfRange
from .opening import CountOptions
from .tabulating import DRAWN_SCORES, ROWS_A_CLUSTER, Tabulating, drawn_score

_FITTED_ROWS = 30_000  # The silhouettes of more rows would take longer than the fits.
# Where the data has more groups than any count, the rating rises unevenly, and may peak just before the end.
_NEAR_THE_EDGE = 0.75


class Counting(Search):
    """A search of one estimator over its number of clusters."""

    drawn_counts = 0  # The rules' curves take the place of a search's table by count.

    def __init__(
        self, study: Study, options: CountOptions, counts: list[int], own: dict[int, Candidate]
    ) -> None:
        n_rows = study.space.n_rows
        if min(own) >= n_rows:
            raise InputError(f"{min(own):,} clusters need more rows than the {n_rows:,} that the data has.")
        self._counts = [count for count in counts if count < n_rows]
        self._fitted_counts = [count for count in self._counts if count in own]
        message = f"Left out the counts from {n_rows:,} up, as there must be more rows than clusters."
        self._notes = [Note("counts_left_out", message)] * (counts[-1] >= n_rows)
        # Someone who asks only for larger counts, or for just one, wants segments even of one mass.
        self._has_one = self._counts[0] <= 2 and len(self._counts) > 1
        super().__init__(study, options, [own[count] for count in self._fitted_counts])

    def _fitted_rows(self, study: Study) -> int:
        """Return more rows than a search fits if the estimator can predict, as few of those are quadratic."""
        predicts = hasattr(getattr(self.own[0].clusterer, "estimator", None), "predict")
        usual = _FITTED_ROWS if predicts and study.space.kind.has_centroids else super()._fitted_rows(study)
        return max(usual, ROWS_A_CLUSTER * self._counts[-1])

    def run_trials(self) -> None:
        self._add(self.own)

    def _scores_of(self, scorings: list[Scoring]) -> list[dict[str, Score]]:
        """Return the scores that were asked for, and always those that are drawn."""
        return [
            scores | {name: drawn_score(scoring, name, scores.get(name)) for name in DRAWN_SCORES}
            for scoring, scores in zip(scorings, Scoring.all_of_each(scorings, DRAWN_SCORES), strict=True)
        ]

    def shortlist(self, best_first: list[Trial]) -> list[Trial]:
        if len((best := best_first[0]).found.codes) < self.trials.study.space.n_rows:
            refit(self.trials, best)
        return leaders_of(self.trials, best_first)

    def finish(self, found: RankingRecord, finalists: list[Finalist]) -> RankingRecord:
        found, judgement = super().finish(found, finalists), found.best._judgement
        if judgement.reason == "one_mass" and self._has_one and self.trials.study.dataset.hints is None:
            whole = self._all_together()
            findings = [each for each in whole._findings if not isinstance(each, DominantCluster)]
            whole = replace(whole, _findings=findings)
            asked = rows_to_label(self.trials, [each.trial for each in finalists], whole)
            found = replace(found, best=whole, alternatives=[found.best], rows_to_label=asked)
            return self._with_curves(replace(found, ties=[], holds_over=None), 1)
        chosen = self._fitted_counts[self.trials.all.index(finalists[0].trial)]
        found = self._with_curves(found, chosen)
        highest = self._counts[-1]
        falls_short = (
            len(self._counts) > 1 and _NEAR_THE_EDGE * highest <= chosen and highest < judgement.n_groups
        )
        if falls_short or (found._curves is not None and found._curves.is_at_edge(chosen)):
            edge = EdgeOfRange(chosen, self._counts[0], highest, judgement.n_groups)
            return replace(found, _findings=[edge, *found._findings])
        return found

    def without_candidates(self) -> RankingRecord:
        if failed := [each for each in self.trials.all if not each.labels]:
            raise InputError(f"No count could be used. {failed[0].candidate.name}: {failed[0].reason}")
        self._has_one = True
        return self._with_curves(super().without_candidates(), 1)

    def _with_curves(self, found: RankingRecord, chosen: int) -> RankingRecord:
        by_count = dict(zip(self._fitted_counts, self.trials.all, strict=True))
        tabulating = Tabulating(self.trials, by_count, self._has_one, self.options.estimator is None)
        curves = tabulating.curves(self._counts, chosen, found.best._judgement.reason == "one_mass")
        decisions = [*found.decisions, *self._notes, *tabulating.decisions]
        return replace(found, votes=curves.votes, _curves=curves, _by_count=None, decisions=decisions)
