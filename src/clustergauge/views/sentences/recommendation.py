"""The sentences that say why a ranking's first candidate won."""

from ..._base.words import counted, listed, percent
from ...judge.choose.counts.curves import EdgeOfRange
from ...judge.choose.reasons import POOR_AGREEMENT, TIED_AGREEMENT, Basis, Grounds, NoCandidate
from ...judge.results import EvaluationRecord, RankingRecord
from ...neighbors.graph import NEIGHBOURS
from .counts import edge_sentence, votes_sentence
from .hints import choice_sentence, disagreement_sentence

_NOTABLE_NOISE = 0.1  # A runner-up's share of noise is mentioned if it is above this.
_BASES: dict[Basis, str] = {
    "gaussians": "the {} Gaussian components that fit the data best",
    "gaps": "the {} groups that low-density gaps separate",
    "resamples": "the groups that recur when random subsets of the rows are clustered",
    "ensemble": "the groups that several different clustering methods find in the data",
    "hierarchy": "the groups that the neighbour graph shows at its likeliest resolutions",
    "data": "the data's own groups",
}


def reason_for(ranking: RankingRecord) -> str:
    """Return the paragraph that says what the winner found and why it was chosen. It may quote rows' ids."""
    return " ".join(filter(None, [why_it_won(ranking), about_the_count(ranking)]))


def why_it_won(ranking: RankingRecord) -> str:
    best, sentences = ranking.best, [_by_the_data(ranking)]
    if ranking._hinted is not None:
        sentences += [choice_sentence(best, ranking._hinted), disagreement_sentence(best)]
    return " ".join(filter(None, sentences))


def about_the_count(ranking: RankingRecord) -> str:
    """Return what `choose_k` adds: how the classic rules voted, and whether the range was too narrow."""
    if ranking._curves is None:
        return ""
    edges = [edge_sentence(each) for each in ranking._findings if isinstance(each, EdgeOfRange)]
    return " ".join(filter(None, [votes_sentence(ranking._curves), *edges]))


def _by_the_data(ranking: RankingRecord) -> str:
    grounds, best = ranking._grounds, ranking.best
    if isinstance(grounds, NoCandidate):
        where = "" if grounds.sampled is None else f" in a random sample of {grounds.sampled:,} rows"
        return f"No candidate found two clusters{where}, so all rows form one cluster."
    if ranking._curves and best.n_clusters == 1 and ranking.alternatives:
        count = ranking.alternatives[0].n_clusters
        return (
            "The data shows no separate groups, so all rows form one cluster. If you want segments of it "
            f"anyway, the best number is {count:,}: take alternatives[0] (--counts {count})."
        )
    covered = percent((best.n_rows - best.n_noise) / (best.n_rows + best.n_skipped))
    summary = f"{best.name} finds {counted(best.n_clusters, 'cluster')} and covers {covered} of the rows."
    if close := " or ".join(map(str, ranking._close_counts)):
        # The page of counts has already said the number.
        lead = f"Possibly {close}." if ranking._curves else f"{best.n_clusters} groups, possibly {close}."
        summary = f"{lead} {summary}"
    by_hints = ranking._hinted is not None and ranking._hinted.is_changed
    if best._judgement.n_groups < 2:
        why = " It was chosen for its balance of stability and variation explained."
        why *= grounds.by_resamples and best.n_clusters > 1 and not by_hints
        return f"The data shows no separate groups, so any clusters are segments of one mass. {summary}{why}"
    rating, is_close = grounds.best, grounds.best.agreement >= POOR_AGREEMENT
    agrees = "It agrees" if is_close else "No candidate fits well: even this one agrees poorly"
    agrees = "It agrees poorly" if by_hints and not is_close else agrees
    groups = _BASES[grounds.basis].format(grounds.n_groups)
    sentences = [summary, f"{agrees} with {groups} (agreement {rating.agreement:z.2f}, where 1 is perfect)."]
    if grounds.by_numbers and set(best.space["kinds"]) != {"number"}:
        sentences.append("Those groups come from the numeric columns; the categories show no others.")
    if best.n_clusters > 1 and best.n_rows > NEIGHBOURS:
        where = "On average" if grounds.sampled is None else f"In a sample of {grounds.sampled:,} rows"
        sentences.append(
            f"{where}, {percent(rating.neighbours_kept)} of a clustered row's {NEIGHBOURS} nearest "
            f"neighbours are in its own cluster, against {percent(rating.kept_by_chance)} by chance."
        )
    if ranking.ties:
        sentences.append(f"It is tied with {listed(ranking.ties, 3)}.")
    elif ranking.alternatives and ranking._hinted is None:
        sentences.append(_why_second(grounds, best, ranking.alternatives[0]))
    return " ".join(sentences)


def _why_second(grounds: Grounds, best: EvaluationRecord, other: EvaluationRecord) -> str:
    has, agreement = f"has {counted(other.n_clusters, 'cluster')}", grounds.runner_up.agreement
    if grounds.n_groups is not None and grounds.best.agreement - agreement < TIED_AGREEMENT:
        flaw = "its clusters and noise are less well separated (DISCO)"
        return f"{other.name} agrees as much, but {flaw if other.n_clusters == best.n_clusters else has}."
    if other.n_noise > _NOTABLE_NOISE * other.n_rows:
        has += f", with {percent(other.n_noise / other.n_rows)} noise"
    return f"{other.name} {has} and agrees less ({agreement:z.2f})."


def range_sentence(ranking: RankingRecord) -> str:
    """Return the sentence on which values of a parameter give the winner's clusters, or "" if unknown."""
    if ranking.holds_over is None or ranking.verdict == "none":
        return ""
    name, low, high = (ranking.holds_over[key] for key in ("parameter", "low", "high"))
    if low == high:
        return f"Of the values tried, only {name}={low} gives this clustering."
    return f"Nearly the same clustering comes from any {name} between {low} and {high}."
