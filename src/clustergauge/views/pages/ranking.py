"""The page of a ranking: the best candidate, and how the others compare."""

from dataclasses import replace
from functools import partial

import numpy as np

from ..._base.words import counted, percent
from ...judge.choose.comparing import CandidatesDiffer
from ...judge.choose.counts.curves import OURS, EdgeOfRange
from ...judge.results import RankingRecord
from ...metrics.registry import AGAINST_TRUTH, INTERNAL, SCORES
from ..blocks import Blocks, Heading, Items, Plot, Plots, Table, Text
from ..page import BLANK_LINE, Page, Section, aside, notes, one_plot, short_and_full
from ..plots import candidates as candidate_plots, levels
from ..privacy import without_errors, without_rows
from ..selection import leaders, listing, numbered_candidates, short
from ..sentences.findings import worded
from ..sentences.recommendation import about_the_count, range_sentence, reason_for, why_it_won
from ..sentences.verdict import verdict_evidence
from ..tables import cell, cells_of, form_of, table_of
from . import evaluation
from .cluster_tables import HEADLINE, skipped_footnote
from .counts import with_counts
from .hints import question_section
from .lineage import lineage_section

_HEADLINE_AGAINST_TRUTH = tuple(name for name in AGAINST_TRUTH if SCORES[name].headline)
_CANDIDATES, _CANDIDATES_IN_REPORT = 8, 12  # the most that are listed
_ABOUT_HINTS = (
    "With hints is the adjusted Rand index on the hinted rows, which the rating weighs in. The quality, the "
    "verdict and the statuses come from the data alone, so they may question what the hints decided."
)
_PLOTS = {
    "ratings": candidate_plots.ratings,
    "eps": candidate_plots.ratings_by_eps,
    "levels": levels.levels,
    "by_k": candidate_plots.by_count,
}


def ranking_page(ranking: RankingRecord, has_rows: bool) -> Page:
    if not has_rows:
        ranking = replace(
            ranking,
            best=without_rows(ranking.best),
            alternatives=list(map(without_rows, ranking.alternatives)),
            table=without_errors(ranking.table, [row.failed for row in ranking._rows]),
        )
    best, reason = ranking.best, f"{reason_for(ranking)} {range_sentence(ranking)}".strip()
    # The opening of a page of counts has the rest of the reason.
    why = reason if ranking._curves is None else why_it_won(ranking)
    plots = {kind: partial(paint, ranking) for kind, paint in _PLOTS.items()}
    maps = [partial(candidate_plots.candidate_map, ranking, each) for each in leaders(ranking)]
    ratings = [plots["ratings"], *[plots["eps"]] * (not candidate_plots.dbscan_runs(ranking).empty)]
    candidates = [
        Text(why * (ranking._curves is None or best.n_clusters > 1), only="report"),
        Plots([Plot(paint, "Map of a leading candidate", (4.2, 3.9)) for paint in maps], style="three"),
        *_comparison(ranking),
        Plots([Plot(paint, "The candidates' ratings", (5.2, 3.4)) for paint in ratings]),
        *(by_count := _by_count(ranking)),
        *(by_level := _by_level(ranking)),
        *short_and_full(_unranked, ranking, style="folded"),
    ]
    others = [each for each in ranking._findings if not isinstance(each, CandidatesDiffer | EdgeOfRange)]
    findings = evaluation.findings_section(worded([*best._findings, *others], best._method))
    before = evaluation.cluster_sections(best, findings, has_rows)
    after = list(evaluation.score_sections(best, "Scores of the top candidate"))
    if best.n_clusters < 2:  # the summary then has no scores or clusters worth listing
        before, after = (
            [each if each is findings else replace(each, summary_rank=None) for each in part]
            for part in (before, after)
        )
    evidence = Text(verdict_evidence(best) * (ranking._curves is None), only="summary")
    about_best = [BLANK_LINE, evaluation.summary_heading(best), evidence]
    choices = [*[plots["by_k"]] * bool(by_count), *[plots["levels"]] * bool(by_level), *ratings]
    page = Page(
        evaluation.page_title(best),
        [*_opening(ranking, reason), *evaluation.small_print(best, has_rows)],
        [
            *before,
            lineage_section(best.lineage, has_rows, -1),
            Section("The candidates", [*candidates, *about_best], -2),
            question_section(ranking, has_rows),
            *after,
        ],
        ranking.verdict,
        [*best.decisions, *ranking.decisions],
        ranking.command,
        evaluation.method_of(best, ranking._curves is None or best.n_clusters > 1),
        plots,
        [maps, choices[:3]],
    )
    return with_counts(page, ranking._curves) if ranking._curves else page


def _opening(ranking: RankingRecord, reason: str) -> Blocks:
    best, quality = ranking.best, evaluation.quality_line(ranking.best)
    headline = Heading(evaluation.headline(best), only="report")
    if ranking._curves is None:
        verdict = evaluation.summary_verdict(ranking.verdict, reason)
        return [headline, quality, verdict, *evaluation.what_to_do(best)]
    choice = Text(reason, f"k = {ranking._curves.votes[OURS]:,}.", style="verdict")
    if best.n_clusters == 1:  # One cluster has no quality or status worth showing.
        return [Heading("No separate groups", only="report"), choice, BLANK_LINE]
    return [
        headline,
        replace(choice, only="summary"),
        replace(choice, content=about_the_count(ranking), only="report"),
        quality,
        evaluation.summary_verdict(ranking.verdict, verdict_evidence(best)),
        *evaluation.what_to_do(best),
    ]


def _comparison(ranking: RankingRecord) -> Blocks:
    blocks = [
        *short_and_full(_candidate_table, ranking, "", style="candidates"),
        aside(
            "Agreement says how closely a candidate follows the groups that the data itself shows: 1 is a "
            "match and 0 is chance. If gaps separate those groups, the rating adds a little for DISCO and "
            "takes a little off for a wrong number of clusters. Neighbours kept is the share of a row's "
            "nearest neighbours in its own cluster."
        ),
        aside(_ABOUT_HINTS * ("hint_agreement" in ranking.table)),
    ]
    has_values = ranking.table.filter(like="shared_").notna().any(axis=None)
    if has_values and any(note.code == "shared_rows" for note in ranking.decisions):
        blocks.append(Heading("On the rows that every candidate covers", only="report"))
        blocks += short_and_full(_candidate_table, ranking, "shared_")
    differences = worded(each for each in ranking._findings if isinstance(each, CandidatesDiffer))
    return [*blocks, notes(differences, "Where they differ")]


def _candidate_table(ranking: RankingRecord, prefix: str, full: bool) -> Table:
    """Tabulate the top candidates. The prefix "shared_" picks scores on the rows that they all cluster."""
    table = numbered_candidates(ranking)
    is_first = np.arange(len(table)) < (_CANDIDATES_IN_REPORT if full else _CANDIDATES)
    shown = table[is_first | (full & table["result_name"].isin([each.name for each in leaders(ranking)]))]
    column = partial(cells_of, shown)
    first = "On shared rows" if prefix and not full else "Candidate"
    names = zip(shown["number"], shown["short_name"], strict=True)
    columns = {first: [f"{number}. {name}" if full else name for number, name in names]}
    if not prefix:
        columns |= {"Clusters": column("n_clusters", "{:,.0f}".format), "Covers": column("coverage", percent)}
        columns["Quality"] = column("quality", "{:.2f}".format)
        columns["Agreement"] = column("agreement", "{:.2f}".format)
        columns["With hints"] = column("hint_agreement", "{:z.2f}".format)
        if full:
            columns["Neighbours kept"] = column("neighbours_kept", percent)
        columns["Rating"] = column("rating", "{:.3f}".format)
    # A score against a few true labels has an interval, and is what their owner looks for first.
    partial_truth = [name for name in _HEADLINE_AGAINST_TRUTH if f"{name}_low" in shown]
    scores = (
        INTERNAL
        if full or prefix
        else HEADLINE[: len(HEADLINE) - len(partial_truth) - ("hint_agreement" in shown)]
    )
    for name in (*scores, *(_HEADLINE_AGAINST_TRUTH if full else partial_truth)):
        cells = column(prefix + name, form_of(name))
        if f"{prefix}{name}_low" in shown:
            # An interval is cut off at the score's bounds, so its longer side gives the margin.
            ends = shown[[f"{prefix}{name}_low", f"{prefix}{name}_high"]]
            margins = ends.sub(shown[prefix + name], axis=0).abs().max(axis=1)
            cells = [
                text + cell(margin, " ±{:.3f}".format).strip("–")
                for text, margin in zip(cells, margins, strict=True)
            ]
        columns[SCORES[name].title] = cells
    footnote = f"{len(shown)} of the {len(ranking.table):,} tried; .table and --json list them all."
    footnote = (
        f"{footnote * (len(shown) < len(ranking.table))} {skipped_footnote(ranking.best) * (not prefix)}"
    )
    return table_of(columns, (first,), footnote.strip())


def has_count_table(ranking: RankingRecord) -> bool:
    """Return whether a search chose among segments by their stability and the variation explained."""
    found = ranking._by_count
    return found is not None and found.are_segments and ranking._searched and len(found.found) > 1


def _by_count(ranking: RankingRecord) -> Blocks:
    if ranking._by_count is None or not has_count_table(ranking):
        return []
    table, chosen = ranking._by_count.table, ranking.best.n_clusters
    columns = {
        "Clusters": [f"{count:,}{' ←' * (count == chosen)}" for count in table["n_clusters"]],
        "Best candidate": list(map(short, table["name"])),
        "Variation explained": cells_of(table, "variation_explained", percent),
        "Refits agree": cells_of(table, "stability", "{:.2f}".format),
        "Smallest": cells_of(table, "smallest_share", percent),
    }
    alt = "Fit, stability and the smallest cluster against their number"
    return [
        Heading("How many clusters", only="report"),
        table_of(columns, ("Clusters", "Best candidate")),
        aside(
            "Refits agree is the mean adjusted Rand index between clusterings of random subsets of the "
            "rows, with that number of clusters."
        ),
        one_plot(partial(candidate_plots.by_count, ranking), alt, (6.4, 4.0)),
    ]


def _by_level(ranking: RankingRecord) -> Blocks:
    """Return a search's best candidates from coarse to fine, unless the data has no groups."""
    if not ranking._searched or ranking.verdict == "none" or not ranking.alternatives:
        return []
    names = {result: f"alternatives[{place}]" for place, result in enumerate(ranking.alternatives)}
    rows = [
        [
            short(each._short_name),
            f"{each.n_clusters:,}",
            f"{each.quality.value:.2f}",
            each.verdict,
            names.get(each, "best"),
        ]
        for each in sorted(leaders(ranking), key=lambda result: result.n_clusters)
    ]
    title, headings = "From coarse to fine", ["Clusters", "Quality", "Verdict", "In Python"]
    styles = ["words", "number", "number", "words", "words"]
    return [
        Heading(title, only="report"),
        Table(rows, [title, *headings], styles, only="summary"),
        Table(rows, ["Level", *headings], styles, only="report", style="candidates"),
        one_plot(partial(levels.levels, ranking), "How the clusters split from level to level", (6.4, 4.6)),
    ]


def _unranked(ranking: RankingRecord, full: bool) -> Items:
    """List the candidates that were not ranked. A search's summary has only those that raised an error."""
    table, only_failed = listing(ranking), ranking._searched and not full
    table = table.loc[table["failed"] if only_failed else table["reason"].notna()]
    lines = list(map(Text, table["reason"], table["short_name" if only_failed else "name"]))
    if full:
        return Items(lines[:200], f"{counted(len(lines), 'candidate')} not ranked")
    return Items(lines[:5], "Not ranked")
