"""The map that the reader works on, with the tree of clusters beside it."""

from collections.abc import Iterator
from functools import partial

from ..._base.words import counted
from ...judge.results import EvaluationRecord
from ..blocks import Branch, Desk, Plot
from ..families import Family, every_family, top_families
from ..plots import maps
from ..selection import shown_clusters
from ..sentences.actions import are_segments, words_for
from ..text import clipped
from .cluster_tables import LISTED_IN_REPORT, has_words
from .marks import marks_of
from .report_data import report_data


def desk_of(result: EvaluationRecord, has_rows: bool) -> Desk:
    size = maps.map_size(result.n_clusters, (6.2, 5.2))
    plot = Plot(partial(maps.cluster_map, result), "Map of the rows, coloured by cluster", size)
    return Desk(plot, partial(_tree, result), partial(report_data, result, has_rows))


def _tree(result: EvaluationRecord) -> list[Branch]:
    top, marks, is_worded = top_families(result), marks_of(result), has_words(result)
    numbers = {id(family): number for number, family in enumerate(every_family(top))}
    shown = shown_clusters(result, LISTED_IN_REPORT)
    clusters = dict(zip(shown.index, shown.to_dict("records"), strict=True))
    has_status = not are_segments(result)

    def branches(families: list[Family]) -> Iterator[Branch]:
        for each in families:
            if members := list(branches(each.members)):
                size = f"{counted(len(each.codes), 'cluster')}, {counted(each.size, 'row')}"
                yield Branch("", clipped(each.title, 60), size, members=members, number=numbers[id(each)])
            elif not each.members and (cluster := clusters.get(code := int(each.codes[0]))):
                words = words_for(cluster, 60, is_worded)
                status = cluster["status"] * (has_status and cluster["status"] != "sound")
                yield Branch(
                    clipped(cluster["label"], 40), words, counted(each.size, "row"), status, marks[code]
                )

    return list(branches(top))
