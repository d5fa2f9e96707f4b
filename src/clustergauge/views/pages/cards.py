"""The report's cards, each of which describes a cluster, the noise or a new group."""

from dataclasses import replace
from typing import Any

from ..._base.words import counted, number, percent
from ...judge.results import EvaluationRecord
from ..blocks import Blocks, Card, Cards, Items, Keywords, Table, Text
from ..page import aside
from ..selection import shown_clusters
from ..sentences.actions import are_segments, words_for
from ..sentences.descriptions import common_values
from ..tables import table_of
from ..text import clipped
from .cluster_tables import has_words, status_of
from .marks import marks_of

_MARKERS, _VALUES = 6, 5  # the most on a card
_COMMON = 0.1  # the share of a cluster that must have a value for its card to list it
_FEW_CARDS = 9  # With more, the script shows a card only when its cluster is chosen.


def cluster_cards(result: EvaluationRecord, most: int) -> Cards:
    cards, marks, has_status = [], marks_of(result), not are_segments(result)
    shown, is_worded = shown_clusters(result, most), has_words(result)
    for code, cluster in zip(shown.index, shown.to_dict("records"), strict=True):
        blocks = [
            Text(clipped(cluster["evidence"], 400)),
        ]
        if cluster.get("n_misfiled"):
            blocks.append(Text(f"{counted(cluster['n_misfiled'], 'row')} may belong in another cluster."))
        if result.batch and cluster["follows_batch"]:
            share, batch = percent(cluster["main_batch_share"]), clipped(cluster["main_batch"], 40)
            lead = f"Follows {clipped(result.batch['name'], 40)}:"
            blocks.append(Text(f"{share} of it is from {batch}.", lead))
        content = [
            *blocks,
            *_features(cluster, result._prose),
            *_examples("Typical", cluster["examples"], cluster["typical_rows"]),
            *_examples("Borderline", cluster["borderline_examples"], cluster["doubtful_rows"]),
        ]
        title, size = f"Cluster {clipped(cluster['label'], 60)}", counted(cluster["size"], "row")
        words = words_for(cluster, 120, is_worded)
        cards.append(Card(content, title, size, status_of(cluster) * has_status, marks[code], words))
    if result.noise:
        size = f"{counted(result.n_noise, 'row')}, not a cluster"
        cards.append(Card(_features(result.noise, result._prose), "Noise", size, mark=marks[-1]))
    return Cards(cards, style="many" * (result.n_clusters > _FEW_CARDS))


def new_group_card(group: dict[Any, Any], prose: list[str]) -> Card:
    fit = f"(precision {percent(group['rule_precision'])}, recall {percent(group['rule_recall'])})"
    blocks = [
        Text(clipped(group["title"], 120), style="title"),
        Text(clipped(group["rule"], 200), remark=fit),
        *_features(group, prose),
        *_examples("Typical", group["examples"], group["typical_rows"]),
    ]
    return Card(blocks, f"New group {group['group']}", counted(group["size"], "row"))


def _features(record: dict[Any, Any], prose: list[str]) -> Blocks:
    """Return the keywords, markers, traits and common values that set some rows apart."""
    lines = []
    for trait in record["traits"]:
        mean, overall = trait["mean"], trait["overall"]
        lead = f"{'High' if mean > overall else 'Low'} {clipped(trait['column'], 60)}"
        own, whole = (number(value, resolution=abs(mean - overall)) for value in (mean, overall))
        lines.append(Text(own, lead, f"(overall {whole})"))
    for value in [each for each in common_values(record, prose) if each["share"] >= _COMMON][:_VALUES]:
        text = f"{clipped(value['column'], 60)}: {clipped(value['value'], 60)} in {percent(value['share'])}"
        lines.append(Text(text, remark=f"(overall {percent(value['overall'])})"))
    return [Keywords([clipped(word, 30) for word in record["keywords"]]), marker_table(record), Items(lines)]


def _examples(kind: str, texts: list[str], rows: list[Any]) -> Blocks:
    quotes = Items([Text(clipped(text, 200)) for text in dict.fromkeys(texts)], kind, style="quotes")
    return [quotes, aside(f"{kind} rows: {', '.join(clipped(row, 120) for row in rows)}" * bool(rows))]


def marker_table(record: dict[Any, Any]) -> Table | None:
    """Return a cluster's markers, unless there are few and the first is already listed as a trait."""
    markers, traits = record["marker_stats"][:_MARKERS], {trait["column"] for trait in record["traits"]}
    if not markers or (len(markers) < _MARKERS and markers[0]["name"] in traits):
        return None
    columns = {
        "Marker": [clipped(marker["name"], 30) for marker in markers],
        "Effect": [f"{marker['effect_size']:.1f}" for marker in markers],
        "Inside": [percent(marker["share_inside"]) for marker in markers],
        "Outside": [percent(marker["share_outside"]) for marker in markers],
    }
    return replace(table_of(columns, ["Marker"]), style="markers")
