"""Which hinted rows disagree with a labeling, and which clusters the hints plainly name."""

import numpy as np
import pandas as pd

from ..._base.types import Array
from ...data.labels.codes import Partition, named
from ...data.labels.titles import key_of, titles_by_label
from ...hierarchy.guiding import SPARSE, votes_of
from ..hinting import Hinting
from .examples import names_of, texts_of

_PLAIN = 2 / 3  # A class names a cluster if it has this share of the cluster's hints.


def hint_table(hinting: Hinting, clusters: Partition) -> tuple[pd.DataFrame, dict[str, str]]:
    """Return a result's ``hints``, and the titles that they give, by ``key_of`` the label.

    A row agrees if its class has the most hints in its cluster, and its cluster the most of its class.
    """
    study, hints = hinting.study, hinting.hints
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
    pairs = zip(
        clusters.names[votes.row[is_plain]].tolist(), hints.names[votes.col[is_plain]].tolist(), strict=True
    )
    titles = titles_by_label({key_of(label): key_of(name) for label, name in pairs})
    return pd.DataFrame(columns, index=names_of(study, hints.rows)), titles


def _leads(groups: Array, counts: Array) -> Array:
    """Return whether each count is larger than every other of its group."""
    most = np.zeros(groups.max(initial=0) + 1)
    np.maximum.at(most, groups, counts)
    is_most = counts == most[groups]
    return is_most & (np.bincount(groups, is_most)[groups] == 1)
