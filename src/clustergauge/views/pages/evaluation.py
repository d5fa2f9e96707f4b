"""The page of an evaluation. A ranking's page reuses its parts for the best candidate."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from ..._base.notes import Note
from ..._base.words import counted, percent
from ...judge.results import EvaluationRecord
from ...metrics.registry import AGAINST_TRUTH
from ..blocks import Block, Blocks, Counts, Heading, Items, Text
from ..page import BLANK_LINE, PLOT_SIZE, Page, Section, aside, notes, one_plot, rows_notice, short_and_full
from ..plots import clusters as cluster_plots, maps, tree
from ..privacy import without_rows
from ..selection import shown_clusters
from ..sentences.actions import CLUSTERS, about_refining, actions, are_segments, status_counts
from ..sentences.findings import worded
from ..sentences.space import space_sentence
from ..sentences.verdict import ABOUT_QUALITY, quality_sentence, verdict_evidence, verdict_title
from ..text import clipped
from . import cluster_tables as tables
from .cards import cluster_cards, marker_table
from .desk import desk_of
from .families import change_section, family_section
from .hints import hint_section
from .lineage import lineage_section
from .mending import mending_section, saving_section
from .overview import overview

_EXPLAINED, _DESCRIBED = 8, 10  # the most clusters whose evidence, and whose traits, a summary gives
_PLOTS = {
    "map": maps.cluster_map,
    "close_up": maps.close_up,
    "silhouette": cluster_plots.silhouettes,
    "profiles": cluster_plots.profiles,
    "k_distance": cluster_plots.k_distance,
    "tree": tree.tree,
}


def evaluation_page(result: EvaluationRecord, has_rows: bool) -> Page:
    result = result if has_rows else without_rows(result)
    plots = {kind: partial(paint, result) for kind, paint in _PLOTS.items()}
    kinds = ["map", *["close_up"] * (result._picture.close_up is not None), "silhouette"]
    findings = findings_section(worded(result._findings, result._method))
    return Page(
        page_title(result),
        [
            summary_heading(result),
            quality_line(result),
            Heading(headline(result), only="report"),
            *what_to_do(result),
            summary_verdict(result.verdict, verdict_evidence(result)),
            *small_print(result, has_rows),
        ],
        [
            change_section(result),
            *cluster_sections(result, findings, has_rows),
            lineage_section(result.lineage, has_rows, -2),
            *score_sections(result, "Scores"),
        ],
        result.verdict,
        result.decisions,
        result.command,
        method_of(result),
        plots,
        [[plots[kind] for kind in kinds]],
        maps.map_size(result.n_clusters, PLOT_SIZE),
        {"tree": tree.tree_size(result)},
    )


def page_title(result: EvaluationRecord) -> str:
    return f"{verdict_title(result)}: {headline(result)}"


def summary_heading(result: EvaluationRecord) -> Heading:
    return Heading(f"{result.name}: {headline(result)}", only="summary")


def quality_line(result: EvaluationRecord) -> Text:
    return Text(quality_sentence(result), "Quality:", only="summary", style="verdict")


def summary_verdict(verdict: str, why: str) -> Text:
    return Text(why, f"Verdict: {verdict}.", only="summary", style="verdict")


def headline(result: EvaluationRecord) -> str:
    noise = f"{result.n_noise:,} ({percent(result.n_noise / result.n_rows)}) are noise"
    size = f"{counted(result.n_clusters, 'cluster')} in {counted(result.n_rows, 'row')}"
    skipped = f", and {result.n_skipped:,} skipped" * bool(result.n_skipped)
    return f"{size}{skipped}; {noise if result.n_noise else 'no noise'}"


def what_to_do(result: EvaluationRecord) -> Blocks:
    """Return the report's first screen, and the same in the words of a summary."""
    has_statuses = result.n_clusters and not are_segments(result)
    return [
        *overview(result),
        Counts(status_counts(result), only="summary") if has_statuses else None,
        notes(actions(result), style="numbered", only="summary"),
        Text(about_refining(result), only="summary"),
        Text(_batch_sentence(result)),
        BLANK_LINE,
    ]


def _batch_sentence(result: EvaluationRecord) -> str:
    """Say that the clusters do not follow the batch. If they do follow it, a finding says so instead."""
    batch = result.batch
    if batch is None or batch["follows"] or result.clusters["follows_batch"].any():
        return ""
    name, strength = repr(batch["name"]), batch["strength"]
    if strength is None:
        return f"{name} cannot be checked: that takes two clusters, and two batches of several rows."
    return f"The clusters do not follow {name}: the strength is {strength:.2f}, on a scale of 0 to 1."


def small_print(result: EvaluationRecord, has_rows: bool) -> Blocks:
    notice = rows_notice(has_rows, f"ids{' and texts' * any(result._picture.rows.texts)} of your rows")
    return [Text(space_sentence(result.space), only="summary"), notice]


def method_of(result: EvaluationRecord, has_quality: bool = True) -> Blocks:
    return [Text(space_sentence(result.space), f"{result.name}."), Text(ABOUT_QUALITY * has_quality)]


def findings_section(findings: list[Note]) -> Section:
    title = "Worth knowing"
    return Section(title, short_and_full(lambda full: notes(findings, "" if full else title)), 3)


def cluster_sections(result: EvaluationRecord, findings: Section, has_rows: bool) -> list[Section]:
    close_up = result._picture.close_up is not None and one_plot(
        partial(maps.close_up, result), "Close-up of the crowded part of the map"
    )
    return [
        Section("The map", [desk_of(result, has_rows), close_up or None], -4, "desk"),
        findings,
        mending_section(result, has_rows),
        saving_section(result),
        Section("The clusters", short_and_full(tables.cluster_table, result, style="clusters"), 0, CLUSTERS),
        family_section(result),
        hint_section(result, has_rows),
        Section("What each cluster is", list(_contents(result)) if result.n_clusters else [], 2),
    ]


def _contents(result: EvaluationRecord) -> Iterator[Block[Any] | None]:
    """Yield what is in each cluster. A summary has a line for each, and the report has a card."""
    picture, clusters = result._picture, result.clusters
    if result.verdict != "none":
        flawed = shown_clusters(result, tables.LISTED).query("status not in ('sound', 'unsure')")
        reasons = [Text(each["evidence"], clipped(each["label"], 40)) for each in flawed.to_dict("records")]
        yield Items(reasons[:_EXPLAINED], "Why", only="summary")
    if not (picture.has_named_profile or "span_km" in clusters or result._prose or tables.has_words(result)):
        yield Text(
            "To see what is in each cluster, give texts or a table of named features with describe= "
            "(--describe).",
            only="report" if tables.has_segment_tables(result) else None,
        )
    if any(map(marker_table, clusters[["marker_stats", "traits"]].to_dict("records"))):
        yield aside(
            "A marker's effect is its mean in the cluster minus its mean outside, in standard deviations. "
            "Inside and Outside are the shares of rows where it is above its mean, or for counts above 0."
        )
    yield from (rules := short_and_full(tables.rule_table, result, style="rules"))
    if any(rules):
        yield aside(
            "Precision is the share of the rows matching a rule that are in its cluster. Recall is the share "
            "of the cluster that matches the rule."
        )
    yield from (profiles := short_and_full(tables.profile_table, result, style="profiles"))
    if any(profiles):
        text = "Means and shares, with the columns that differ most between clusters first."
        if (share := result.variation_explained) is not None:
            text += f" The clusters explain {percent(share)} of the variation in what was measured."
        yield aside(text)
    if picture.contrasts.size and picture.has_named_profile:
        n_rows, n_columns = picture.contrasts.shape
        size = max(5.2, 1.8 + 0.5 * n_columns), 1.4 + 0.32 * min(n_rows, 21)
        yield one_plot(partial(cluster_plots.profiles, result), "Each cluster's mean in each column", size)
    yield _one_line_each(result)
    yield cluster_cards(result, tables.LISTED_IN_REPORT)


def _one_line_each(result: EvaluationRecord) -> Items | None:
    """Return each cluster's description, or only its keywords if the summary has rules and profiles."""
    if tables.has_segment_tables(result):
        pairs = zip(result.clusters["label"], result.clusters["keywords"], strict=True)
        lines = [Text(", ".join(words), clipped(label, 40)) for label, words in pairs if words]
        return Items(lines[: tables.LISTED], "Keywords", only="summary")
    if not tables.has_words(result):
        return None
    has_means, lines = bool(result.clusters["traits"].map(len).any()), []
    for each in shown_clusters(result, _DESCRIBED if has_means else tables.LISTED).to_dict("records"):
        like = [f"such as {clipped(name, 50)}" for name in each["examples"][:1] if "span_km" not in each]
        lines.append(Text("; ".join(filter(None, [each["description"], *like])), clipped(each["label"], 40)))
    lines += [Text(result.noise["description"], "noise")] if result.noise else []
    title = "What sets them apart" + " (a cluster's mean vs the overall mean)" * has_means
    return Items([line for line in lines if line.content], title, only="summary")


def score_sections(result: EvaluationRecord, title: str) -> Iterator[Section]:
    advice = aside(
        "No value is good or bad by itself. Use scores to compare clusterings of the same rows in the same "
        "space."
    )
    scores = short_and_full(tables.main_scores, result, style="scores")
    plot = one_plot(partial(cluster_plots.silhouettes, result), "The silhouette of each row, by cluster")
    yield Section(title, [*scores, advice, plot if result._picture.silhouettes else None], -1)
    if result._picture.k_distances is not None:
        text = Text(
            "The flat part of the curve is rows in dense regions and the steep part is noise. "
            "A good eps is near the bend between them."
        )
        alt = "Each row's distance to its neighbours, with eps marked"
        plot = one_plot(partial(cluster_plots.k_distance, result), alt, (5.2, 3.4))
        yield Section("The choice of eps", [text, plot], None)
    if result.contingency is not None:
        against = replace(tables.score_table(result, AGAINST_TRUTH, True), only="report", style="scores")
        yield Section(
            "Against the true labels", [*short_and_full(tables.contingency_table, result), against], 1
        )
