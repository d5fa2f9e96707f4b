"""What hints add to a ranking: the candidates that they guide, and the figures on how they changed it."""

import numpy as np

from ..._base.notes import Note
from ...cluster.numbering import by_size
from ...data.labels.codes import encode
from ..candidates import Candidate
from ..hinting import hinting_of
from .extension import on_all_rows
from .reasons import HintedChoice
from .trials import Trial, Trials

GUIDED = "guided"  # the method of such a candidate
_HOW = Note(
    "guided_by_hints",
    "The hints then merged and split its clusters. No clusterer gives these labels, so they have no "
    "stability; keep them (--out), or save the model (--save).",
)


def _unhinted_best(trials: list[Trial]) -> Trial:
    unguided = (each for each in trials if each.candidate.method != GUIDED)
    return min(
        unguided, key=lambda each: (each.n_clusters < 2, -round(each.rating.unhinted, 12), each.rank[1])
    )


def guided_by_hints(trials: Trials, best_first: list[Trial]) -> list[Candidate]:
    """Return the best trial, and the data's own choice, merged and split to follow the hints."""
    hinting, found = hinting_of(trials.study), list[Candidate]()
    if hinting is None or hinting.are_unrelated(max(each.rating.hinted for each in best_first)):
        return found
    for trial in dict.fromkeys((best_first[0], _unhinted_best(best_first))):
        whole, _ = on_all_rows(trials, trial)
        assert whole.labels is not None
        codes = by_size(hinting.guided(np.asarray(whole.labels.partition("exclude").codes)))
        name, short_name = (f"Guided {each}" for each in (whole.name, whole.short_name or whole.name))
        about = {"short_name": short_name, "method": GUIDED, "decisions": [*whole.decisions, _HOW]}
        found.append(Candidate(name, trials.study.space, labels=encode(codes), **about))  # type: ignore[arg-type]
    return found


def hinted_choice(trials: Trials, best: Trial) -> HintedChoice | None:
    """Return how the hints changed the choice, and warn if they seem not to belong to these rows."""
    if (hinting := hinting_of(trials.study)) is None:
        return None
    hinting.warn_if_unrelated(max(each.rating.hinted for each in trials.ranked))
    other = _unhinted_best(trials.ranked)
    name = other.candidate.short_name or other.candidate.name
    is_guided = best.candidate.method == GUIDED
    return HintedChoice(
        best.rating.hinted, is_guided, other is not best, name, other.n_clusters, other.rating.hinted
    )
