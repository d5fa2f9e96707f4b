"""Why the first candidate won, in figures that the table repeats."""

from ..._base.words import counted, listed, percent
from ...neighbors.graph import NEIGHBOURS
from ..results import Assessment
from .rating import TIED_AGREEMENT, Ratings

POOR_AGREEMENT = 0.4  # below this, a candidate and the data's groups differ more than they agree
_MOST_SAY = 0.5
_NOTABLE_NOISE = 0.1  # of the rows; enough to be why a runner-up lost


def explain(
    ratings: Ratings, best: Assessment, place: int, runner_up: tuple[Assessment, int] | None, ties: list[str]
) -> str:
    covered = percent(1 - best.n_noise / best.n_rows)
    summary = f"{best.name} finds {counted(best.n_clusters, 'cluster')} and covers {covered} of the rows."
    if best.verdict == "none" and not ratings.has_valleys:
        why = " It is nearest to the division that best combines stability with the variation explained."
        return (
            f"The data shows no separate groups, so any clusters are segments of one mass. {summary}"
            + why * (ratings.yardstick.refits is not None and best.n_clusters > 1)
        )
    agreed = ratings.agreement[place]
    agrees = "It agrees" if agreed >= POOR_AGREEMENT else "No candidate is close: this one agrees poorly"
    sentences = [summary, f"{agrees} with {_groups(ratings)} (agreement {agreed:.2f}, where 1 is a match)."]
    if ratings.by_numbers and set(best.space["kinds"]) != {"number"}:
        sentences.append("Those show in the numbers, and no two categories agree on any others.")
    if best.n_clusters > 1 and best.n_rows > NEIGHBOURS:
        sentences.append(_neighbours(ratings, place))
    if ties:
        sentences.append(f"It is tied with {listed(ties, 3)}.")
    elif runner_up is not None:
        sentences.append(_flaw(ratings, best, place, *runner_up))
    return " ".join(sentences)


def _groups(ratings: Ratings) -> str:
    yardstick = ratings.yardstick
    if yardstick.gaps is not None and yardstick.gap_weight >= _MOST_SAY:
        kind = (
            "Gaussian bells that fit the data best"
            if yardstick.gaps.by_bells
            else "groups that gaps in the data mark out"
        )
        return f"the {yardstick.gaps.count} {kind}"
    if yardstick.levels is None:
        return "the data's own groups"
    if yardstick.refits is not None:
        return "the groups that come back when parts of the rows are clustered afresh"
    return "the groups that four unlike methods find in the data"


def _neighbours(ratings: Ratings, place: int) -> str:
    rating = ratings.each[place]
    where = "Of" if ratings.sampled is None else f"In a sample of {ratings.sampled:,} rows, of"
    return (
        f"{where} a clustered row's {NEIGHBOURS} nearest neighbours, {percent(rating.neighbours_kept)} are "
        f"in its own cluster, where chance gives {percent(rating.kept_by_chance)}."
    )


def _flaw(ratings: Ratings, best: Assessment, place: int, other: Assessment, its_place: int) -> str:
    theirs, has = ratings.agreement[its_place], f"has {counted(other.n_clusters, 'cluster')}"
    if ratings.yardstick.gaps is not None and ratings.agreement[place] - theirs < TIED_AGREEMENT:
        flaw = "density parts its clusters and noise less cleanly (DISCO)"
        return f"{other.name} agrees as much, but {flaw if other.n_clusters == best.n_clusters else has}."
    if other.n_noise > _NOTABLE_NOISE * other.n_rows:
        has += f", with {percent(other.n_noise / other.n_rows)} noise"
    return f"{other.name} {has} and agrees less ({theirs:.2f})."
