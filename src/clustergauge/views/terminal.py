"""Results as a short summary for a terminal."""

import io
import sys
from collections.abc import Iterable, Iterator

from rich import box
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from .._base.notes import Note
from ..judge.results import Assessment, Recommendation
from ..metrics.registry import AGAINST_TRUTH, INTERNAL
from . import content, ranking_content, segment_content
from .actions import actions, are_segments, status_line
from .grids import Grid, clipped
from .pages import Page
from .paging import Paged, Result, page_of
from .text import plain, within

_CLUSTERS, _PORTRAITS, _REASONS, _CANDIDATES, _TRUTH_SCORES = 30, 10, 8, 8, 5
_PROFILED, _PROFILE_LINES = 8, 14
_STYLES = {"clear": "bold green", "weak": "bold yellow", "none": "bold blue"}


def summary(result: Result) -> RenderableType:
    if isinstance(result, Paged):
        return Group(*_page(page_of(result)))
    return Group(*(_evaluation(result) if isinstance(result, Assessment) else _ranking(result)))


def as_text(result: Result) -> str:
    console = Console(file=(buffer := io.StringIO()), width=100, color_system=None, force_jupyter=False)
    console.print(summary(result))
    text = "\n".join(line.rstrip() for line in buffer.getvalue().splitlines())
    return within(text, getattr(sys.stdout, "encoding", None))


def _evaluation(result: Assessment) -> Iterator[RenderableType]:
    yield plain(f"{result.name}: {content.headline(result)}", "bold")
    yield from _to_do(result)
    yield _verdict(result.verdict, result.evidence)
    yield plain(content.space_sentence(result.space))
    yield from _details(result)
    yield from _notes("Worth knowing", ranking_content.worth_knowing(result))
    yield from _notes("Decided for you", result.decisions)


def _ranking(ranking: Recommendation) -> Iterator[RenderableType]:
    best = ranking.best
    yield _verdict(ranking.verdict, f"{ranking.reason} {ranking_content.range_sentence(ranking)}".strip())
    yield from _to_do(best)
    yield plain(content.space_sentence(best.space))
    yield from _table(ranking_content.candidate_grid(ranking, _CANDIDATES, wide=False))
    yield from _table(segment_content.count_grid(ranking))
    if ranking_content.has_shared_scores(ranking):
        yield from _table(
            ranking_content.candidate_grid(ranking, _CANDIDATES, wide=False, prefix="shared_"),
            "On shared rows",
        )
    if levels := ranking_content.level_grid(ranking):
        yield from _table(levels, "From coarse to fine")
    yield from _pairs("Not ranked", ranking_content.unranked(ranking, failed_only=ranking._searched)[:5])
    yield from _notes("Where they differ", ranking_content.differences(ranking))
    yield ""
    yield plain(f"{best.name}: {content.headline(best)}", "bold")
    yield plain(best.evidence)
    yield from _details(best) if best.n_clusters > 1 else ()
    yield from _notes("Worth knowing", ranking_content.worth_knowing(ranking))
    yield from _notes("Decided for you", [*best.decisions, *ranking.decisions])


def _page(page: Page) -> Iterator[RenderableType]:
    yield plain(page.headline, "bold")
    if page.answer:
        yield plain(page.answer, _STYLES[page.tone])
    if page.points:
        yield _two_columns([(f"{place}.", note.message) for place, note in enumerate(page.points, 1)])
    yield from ("", plain(page.space))
    for section in page.sections:
        yield from _table(section.grid)
    yield from _notes("Decided for you", page.decisions)


def _to_do(result: Assessment) -> Iterator[RenderableType]:
    if result.n_clusters and not are_segments(result):
        yield Text.assemble(("Status: ", "bold"), status_line(result))
    yield _two_columns([(f"{place}.", note.message) for place, note in enumerate(actions(result), 1)])
    if sentence := content.batch_sentence(result):
        yield plain(sentence)
    yield ""


def _verdict(verdict: str, why: str) -> Text:
    return Text.assemble(("Verdict: ", "bold"), (verdict, _STYLES[verdict]), ". ", plain(why))


def _details(result: Assessment) -> Iterator[RenderableType]:
    against_truth = [name for name in AGAINST_TRUTH if name in result.scores][:_TRUTH_SCORES]
    yield from _table(content.score_grid(result, [*INTERNAL, *against_truth], explained=False))
    yield from _table(content.cluster_grid(result, _CLUSTERS, wide=False))
    if grid := content.contingency_grid(result, 8):
        yield from _table(grid)
    flawed = (
        content.shown_clusters(result, _CLUSTERS).query("status not in ('sound', 'unsure')").head(_REASONS)
    )
    if result.verdict != "none":
        yield from _pairs(
            "Why",
            [(clipped(label, 40), why) for label, why in flawed[["label", "evidence"]].to_numpy(object)],
        )
    if segment_content.is_for_analysts(result):
        yield from _table(segment_content.rule_grid(result, _PORTRAITS))
        yield from _table(segment_content.profile_grid(result, _PROFILED, _PROFILE_LINES))
        if any(words := result.clusters["keywords"]):
            pairs = zip(result.clusters["label"], words, strict=True)
            yield from _pairs(
                "Keywords",
                [(clipped(label, 40), ", ".join(each)) for label, each in pairs if each][:_CLUSTERS],
            )
        return
    has_means = result.clusters["traits"].map(len).any()
    title = "What sets them apart" + " (a cluster's mean vs the overall mean)" * bool(has_means)
    yield from _pairs(title, content.portraits(result, _PORTRAITS if has_means else _CLUSTERS))
    if content.lacks_words(result):
        yield plain(content.NO_WORDS, "dim")


def _table(grid: Grid | None, title: str = "") -> Iterator[RenderableType]:
    if grid is None or not grid.rows:
        return
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading, numeric in zip([title or grid.headings[0], *grid.headings[1:]], grid.numeric, strict=True):
        table.add_column(plain(heading), justify="right" if numeric else "left", overflow="fold")
    for row in grid.rows:
        table.add_row(*map(plain, row))
    yield ""
    yield table
    if grid.footnote:
        yield plain(grid.footnote, "dim")


def _pairs(title: str, pairs: list[tuple[str, str]]) -> Iterator[RenderableType]:
    if pairs:
        yield from ("", Text(title, "bold"), _two_columns(pairs))


def _two_columns(pairs: list[tuple[str, str]]) -> Table:
    table = Table.grid(padding=(0, 1))
    table.add_column(overflow="fold")
    table.add_column(overflow="fold")
    for left, right in pairs:
        table.add_row(plain(left), plain(right))
    return table


def _notes(title: str, notes: Iterable[Note]) -> Iterator[RenderableType]:
    yield from _pairs(title, [("-", note.message) for note in notes])
