"""Build a result's tree: the table of nested families of its clusters, each described as a cluster is."""

import numpy as np
import pandas as pd

from ..._base.types import Array
from ..._base.words import listed
from ...data.labels.codes import Partition, named
from ...diagnosis.families import families_of
from ...hierarchy.majority import one_hot
from ...neighbors.index import NeighborIndex
from ...separation.tuned import SAME_GROUP
from ..judging import Judged
from ..study import Study
from .profiles import MOST_DESCRIBED, Profiles

_NAMED_MEMBERS = 3
COLUMNS = ("node", "parent", "size", "n_clusters", "title", "label", "keywords", "markers")


def tree_of(
    study: Study, judged: Judged, table: pd.DataFrame, profiles: Profiles
) -> tuple[pd.DataFrame, Array]:
    """Return the tree, with a row for each node in order, and the node of each cluster of ``table``."""
    clusters = judged.clusters
    if not clusters.n_clusters:
        return pd.DataFrame(columns=COLUMNS), np.zeros(0, int)
    parents, leaves = families_of(*_centroids_and_groups(study, judged))
    codes, sizes, counts = (np.full(len(parents), fill) for fill in (-1, 0, 0))
    codes[leaves], sizes[leaves], counts[leaves] = np.arange(len(leaves)), clusters.sizes, 1
    members = [list[int]() for _ in parents]  # the places in ``profiles`` of each node's described clusters
    for place, code in enumerate(profiles.codes.tolist()):
        members[leaves[code]] += [place] * (code >= 0)
    for node, parent in reversed(list(enumerate(parents.tolist()))[1:]):
        sizes[parent] += sizes[node]
        counts[parent] += counts[node]
        members[parent] += members[node]
    words = {key: table[key].take(codes).tolist() for key in ("title", "keywords", "markers")}
    families = np.flatnonzero(codes < 0).tolist()
    for node in families:
        words["title"][node], words["keywords"][node], words["markers"][node] = "", [], []
    families = [node for node in families if node and members[node]][:MOST_DESCRIBED]
    unions = [np.sort(members[node]) for node in families]
    names = table["title"].where(table.get("named", table["title"].isna()), table["label"].astype(str))
    for node, union, found in zip(families, unions, profiles.describer.describe(unions), strict=True):
        largest = [
            *names.take(profiles.codes[union[:_NAMED_MEMBERS]]),
            *[""] * (counts[node] - len(union[:_NAMED_MEMBERS])),
        ]
        words["title"][node] = found.title or listed(largest, min(_NAMED_MEMBERS, len(union)))
        words["keywords"][node] = found.keywords
        words["markers"][node] = [marker["name"] for marker in found.markers]
    words["title"][0] = words["title"][0] if codes[0] >= 0 else "all clusters"
    nodes = np.arange(len(parents))
    columns = {"node": nodes, "parent": named(nodes, parents), "size": sizes, "n_clusters": counts}
    return pd.DataFrame(columns | words | {"label": named(clusters.names, codes)})[list(COLUMNS)], leaves


def _centroids_and_groups(study: Study, judged: Judged) -> tuple[Array, Array]:
    """Return each cluster's centroid on the main axes, and the group that it is a piece of."""
    comparison, clusters, count = judged.comparison, judged.clusters, judged.clusters.n_clusters
    members, groups = Partition.of_codes(comparison.codes.astype(np.int32), count), comparison.main_groups
    places, points = comparison.structure.points(members.order if members.n_members else np.arange(1))
    sums = one_hot(comparison.codes[places], count).T @ np.column_stack([points, np.ones(len(points))])
    centroids, unseen = sums[:, :-1] / sums[:, -1:].clip(1), np.flatnonzero(sums[:, -1] == 0)
    if len(unseen) and study.space.in_memory and not study.dataset.streamed:
        # A cluster that the sample missed is placed at the sampled row that is nearest to one of its own.
        index = NeighborIndex(study.space, judged.examined.rows[places])
        centroids[unseen] = points[
            index.query_rows(clusters.order[clusters.starts[unseen]], 1, exact=False).rows[:, 0]
        ]
    is_piece = (comparison.together > SAME_GROUP) & (groups >= 0)
    return centroids, np.where(is_piece, groups, groups.max() + 1 + np.arange(count))
