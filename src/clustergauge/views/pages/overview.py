"""The first screen of an evaluation's report: how good it is, what the groups are, and what to do."""

from ..._base.words import counted, percent
from ...judge.results import EvaluationRecord
from ..blocks import Blocks, Columns, Counts, Heading, Items, Share, Shares, Text
from ..families import top_families
from ..page import aside
from ..sentences.actions import are_segments, brief_actions, status_counts, words_for
from ..sentences.changes import changes_sentence
from ..sentences.hints import disagreement_sentence
from ..sentences.lineage import counts_sentence
from ..sentences.verdict import brief_evidence, quality_sentence, verdict_title
from ..text import clipped
from .cluster_tables import has_words
from .marks import marks_of

_MOST_CLUSTERS, _MOST_LINES = 10, 8  # More clusters than the first are shown as families, if they have words.


def overview(result: EvaluationRecord) -> Blocks:
    """Return the first screen. A summary shows only its lines on refining, hints and lineage."""
    counts = {status: count for status, count in status_counts(result).items() if count}
    steps = [Text(note.marked, link=link) for note, link in brief_actions(result)]
    to_do = [
        Heading("What to do"),
        Counts(counts) if not are_segments(result) else None,
        Items(steps, style="numbered"),
    ]
    return [
        Text(quality_sentence(result), "Quality:", only="report", style="verdict quality"),
        Text(brief_evidence(result), f"{verdict_title(result)}.", only="report", style="verdict"),
        Text(changes_sentence(result), "Refined."),
        Text(disagreement_sentence(result) * (result.changes is not None), "Hints."),
        Text(counts_sentence(result.lineage), "Lineage:") if result.lineage else None,
        Columns([each for each in (_groups(result), to_do) if each]),
    ]


def _groups(result: EvaluationRecord) -> Blocks:
    if not result.n_clusters:
        return []
    clusters, marks, is_worded = result.clusters, marks_of(result), has_words(result)
    shares = clusters["share"].to_numpy()

    def of_cluster(code: int) -> Share:
        cluster = clusters.iloc[code]
        words = words_for(cluster, 70, is_worded)
        label = clipped(cluster["label"], 40)
        return Share(
            label if words or not label.isdigit() else f"Cluster {label}", words, shares[code], marks[code]
        )

    if are_families := result.n_clusters > _MOST_CLUSTERS and is_worded and any(clusters["title"]):
        lines = [
            Share(
                "",
                clipped(each.title, 60),
                shares[each.codes].sum(),
                None,
                counted(len(each.codes), "cluster"),
            )
            if each.members
            else of_cluster(each.codes[0])
            for each in top_families(result)
        ]
        lines.sort(key=lambda line: -line.share)
        shown, n_all = lines[:_MOST_LINES], len(lines)
    else:
        most = result.n_clusters if result.n_clusters <= _MOST_CLUSTERS else _MOST_LINES
        order = (-shares).argsort(kind="stable")[:most].tolist()
        shown, n_all = list(map(of_cluster, order)), result.n_clusters
    rest = percent(max(shares.sum() - sum(line.share for line in shown), 1e-12))
    others = f"{n_all - len(shown):,} smaller {'families' if are_families else 'clusters'}"
    more = f"And {others if n_all - len(shown) > 1 else 'one more'}, with {rest} of the rows."
    return [Heading("What the groups are"), Shares(shown), aside(more * (n_all > len(shown)))]
