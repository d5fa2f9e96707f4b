"""The sentences that say why a ranking's first candidate won."""

from ..._base.words import counted, listed, percent
from ...judge.choose.reasons import POOR_AGREEMENT, Basis, Grounds, NoCandidate
from ...judge.results import EvaluationRecord, RankingRecord
from ...neighbors.graph import NEIGHBOURS

_NOTABLE_NOISE = 0.1  # a share of noise that is large enough to be why a runner-up lost
_BASES: dict[Basis, str] = {
    "gaussians": "the {} Gaussian components that fit the data best",
    "gaps": "the {} groups that low-density gaps separate",
    "resamples": "the groups that recur when random subsets of the rows are clustered",
    "ensemble": "the groups that four different clustering methods find in the data",
    "data": "the data's own groups",
}


def reason_for(ranking: RankingRecord) -> str:
    grounds, best = ranking._grounds, ranking.best
    if isinstance(grounds, NoCandidate):
        where = "" if grounds.sampled is None else f" in a random sample of {grounds.sampled:,} rows"
        return f"No candidate found two clusters{where}, so all rows form one cluster."
    covered = percent(1 - best.n_noise / best.n_rows)
    summary = f"{best.name} finds {counted(best.n_clusters, 'cluster')} and covers {covered} of the rows."
    if close := " or ".join(map(str, ranking._close_counts)):
        summary = f"{best.n_clusters} groups, possibly {close}. {summary}"
    if best.verdict == "none" and not grounds.has_valleys:
        why = " It was chosen for its balance of stability and variation explained."
        why *= grounds.by_resamples and best.n_clusters > 1
        return f"The data shows no separate groups, so any clusters are segments of one mass. {summary}{why}"
    is_close = grounds.agreement >= POOR_AGREEMENT
    agrees = "It agrees" if is_close else "No candidate fits well: even this one agrees poorly"
    groups = _BASES[grounds.basis].format(grounds.n_groups)
    sentences = [summary, f"{agrees} with {groups} (agreement {grounds.agreement:.2f}, where 1 is perfect)."]
    if grounds.by_numbers and set(best.space["kinds"]) != {"number"}:
        sentences.append("Those groups come from the numeric columns; the categories show no others.")
    if best.n_clusters > 1 and best.n_rows > NEIGHBOURS:
        where = "On average" if grounds.sampled is None else f"In a sample of {grounds.sampled:,} rows"
        sentences.append(
            f"{where}, {percent(grounds.neighbours_kept)} of a clustered row's {NEIGHBOURS} nearest "
            f"neighbours are in its own cluster, against {percent(grounds.kept_by_chance)} by chance."
        )
    if ranking.ties:
        sentences.append(f"It is tied with {listed(ranking.ties, 3)}.")
    elif ranking.alternatives:
        sentences.append(_why_second(grounds, best, ranking.alternatives[0]))
    return " ".join(sentences)


def _why_second(grounds: Grounds, best: EvaluationRecord, other: EvaluationRecord) -> str:
    has = f"has {counted(other.n_clusters, 'cluster')}"
    if grounds.n_groups is not None and grounds.agrees_as_much:
        flaw = "its clusters and noise are less well separated (DISCO)"
        return f"{other.name} agrees as much, but {flaw if other.n_clusters == best.n_clusters else has}."
    if other.n_noise > _NOTABLE_NOISE * other.n_rows:
        has += f", with {percent(other.n_noise / other.n_rows)} noise"
    return f"{other.name} {has} and agrees less ({grounds.runner_up_agreement:.2f})."


def range_sentence(ranking: RankingRecord) -> str:
    held = ranking.holds_over
    if held is None or ranking.verdict == "none":
        return ""
    if held["low"] == held["high"]:
        return f"Of the values tried, only {held['parameter']}={held['low']} gives this clustering."
    return (
        f"Nearly the same clustering comes from any {held['parameter']} between {held['low']} and "
        f"{held['high']}."
    )
