"""Which hinted rows disagree with a labeling, and which clusters the hints plainly name."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ..._base.types import Array
from ...data.labels.codes import Partition, named
from ...data.labels.titles import key_of, titles_by_label
from ...hierarchy.guiding import SPARSE, votes_of
from ..hinting import Hinting, hinting_of
from ..study import Study
from .examples import texts_of
from .trust import Trust

_PLAIN = 2 / 3  # A class names a cluster if it has this share of the cluster's hints.


class Hinted(NamedTuple):
    table: pd.DataFrame | None  # a result's ``hints``
    titles: dict[str, str]  # by ``key_of`` the label
    overruled: list[int]  # the codes of the clusters whose merge or split the hints speak against


def hinted_of(study: Study, clusters: Partition, trust: Trust) -> Hinted:
    """Set the study's hints, if it has any, against a labeling.

    A row agrees if its class has the most hints in its cluster, and its cluster the most of its class.
    """
    if (hinting := hinting_of(study)) is None:
        return Hinted(None, {}, [])
    hints = hinting.hints
    codes = clusters.codes_at(hints.rows)
    votes = votes_of(codes, hints.codes, clusters.n_clusters).tocoo()
    leads, is_home = _leads(votes.row, votes.data), _leads(votes.col, votes.data)
    cells = votes.row.astype(np.int64) * len(hints.names) + votes.col
    own = codes.astype(np.int64) * len(hints.names) + hints.codes
    problems = np.select(
        [codes < 0, ~np.isin(own, cells[leads]), ~np.isin(own, cells[is_home])],
        ["noise", "with another class", "apart from its class"],
        "",
    )
    columns = {"hint": hints.names[hints.codes], "cluster": named(clusters.names, codes)}
    columns |= {"agrees": problems == "", "problem": problems, "text": texts_of(study, hints.rows)}
    totals = np.bincount(votes.row, votes.data, clusters.n_clusters)
    is_covered = totals >= SPARSE * hinting.density * clusters.sizes
    # A lone hint may be wrong, so it names a cluster only if its class has no better home.
    is_plain = (
        (votes.data >= _PLAIN * totals[votes.row]) & is_covered[votes.row] & (is_home | (votes.data > 1))
    )
    classes = np.full(clusters.n_clusters, -1)
    classes[votes.row[is_plain]] = votes.col[is_plain]
    pairs = zip(
        clusters.names[classes >= 0].tolist(), hints.names[classes[classes >= 0]].tolist(), strict=True
    )
    titles = titles_by_label({key_of(label): key_of(name) for label, name in pairs})
    table = pd.DataFrame(columns, index=study.dataset.row_names(hints.rows))
    return Hinted(table, titles, _overruled(hinting, codes, classes, trust))


def _overruled(hinting: Hinting, codes: Array, classes: Array, trust: Trust) -> list[int]:
    """Return the clusters that the hints tell apart from their partners, or whose sides they join."""
    hints, found = hinting.hints, []
    for code, each in enumerate(trust.diagnoses):
        if classes[code] < 0:
            continue
        if each.status == "merge" and classes[each.partner] not in (-1, classes[code]):
            found.append(code)
        elif each.status == "split" and not hinting.study.dataset.streamed:
            sides = trust.parts[hints.rows[(codes == code) & (hints.codes == classes[code])]]
            found += [code] * (len(set(sides.tolist()) - {-1}) > 1)
    return found


def _leads(groups: Array, counts: Array) -> Array:
    """Return whether each count is larger than every other of its group."""
    most = np.zeros(groups.max(initial=0) + 1)
    np.maximum.at(most, groups, counts)
    is_most = counts == most[groups]
    return is_most & (np.bincount(groups, is_most)[groups] == 1)
