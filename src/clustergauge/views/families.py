"""The tree of clusters cut into a few levels of families, which a reader can browse."""

import heapq
from dataclasses import dataclass

import numpy as np

from .._base.types import Array
from ..judge.results import EvaluationRecord
from .selection import family_count, parents_of

_FEWEST = 6  # Fewer clusters are easier to read as a plain list.
_MOST_MEMBERS, _DEEPEST = 12, 3  # A larger family is divided again, down to this many levels.
_PHRASES = 4


@dataclass(frozen=True)
class Family:
    """A family with its members, the largest first. One that has no members is a single cluster."""

    title: str
    size: int
    codes: Array  # its clusters, the largest first
    members: list["Family"]


def top_families(result: EvaluationRecord) -> list[Family]:
    """Return the families that `coarsen` gives at the usual count, each divided as far as it needs."""
    if not result.n_clusters:
        return []
    titles, sizes, counts = (result.tree[key].tolist() for key in ("title", "size", "n_clusters"))
    has_keywords = any(result.clusters["keywords"])
    children = [list[int]() for _ in titles]
    for node, parent in enumerate(parents_of(result)[1:].tolist(), 1):
        children[parent].append(node)
    code_of = {node: code for code, node in enumerate(result._leaves.tolist())}
    own_sizes = result.clusters["size"].to_numpy()

    def divided(node: int, count: int, depth: int) -> list[Family]:
        # Nodes are numbered in the order of the divisions, so the lowest child is divided next.
        found, waiting, pending = list[int](), list[tuple[int, int]](), [node]
        while pending:
            for each in pending:
                if children[each]:
                    heapq.heappush(waiting, (children[each][0], each))
                else:
                    found.append(each)
            pending = (
                children[heapq.heappop(waiting)[1]] if waiting and len(found) + len(waiting) < count else []
            )
        found += [each for _, each in waiting]
        return [family(each, depth) for each in sorted(found, key=lambda each: (-sizes[each], each))]

    def family(node: int, depth: int) -> Family:
        if not children[node]:
            return Family(titles[node], sizes[node], np.array([code_of[node]]), [])
        is_last = counts[node] <= _MOST_MEMBERS or depth == _DEEPEST
        members = divided(node, counts[node] if is_last else family_count(counts[node]), depth + 1)
        codes = np.concatenate([each.codes for each in members])
        codes = codes[np.argsort(-own_sizes[codes], kind="stable")]
        title = titles[node] or f"{result.clusters['label'].iloc[codes[0]]} and {len(codes) - 1:,} more"
        if has_keywords and ", " not in titles[node]:
            # A wide family shares few words, so its largest members lend theirs.
            phrases = (each.split(", ")[0] for each in (titles[node], *(each.title for each in members)))
            title = ", ".join(list(dict.fromkeys(filter(None, phrases)))[:_PHRASES]) or title
        return Family(title, sizes[node], codes, members)

    return divided(
        0, result.n_clusters if result.n_clusters < _FEWEST else family_count(result.n_clusters), 1
    )


def every_family(families: list[Family]) -> list[Family]:
    """Return the families of several clusters, each before its members."""
    return [found for each in families if each.members for found in (each, *every_family(each.members))]
