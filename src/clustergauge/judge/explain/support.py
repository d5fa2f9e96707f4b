"""Find the statements about a cluster that rest on too few distinct rows to be shared."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._base.types import Array
from ...data.labels.codes import Partition
from ...duplicates.copies import copies_of
from ..study import Study
from .identities import FEWEST_SHARING, identities
from .markers import Moments
from .named_columns import named_columns

Claim = str | tuple[str, str]  # the name of a column or a marker, or a column with one of its values
BATCH, CENTRE = ("", "main_batch"), ("", "centre")  # the claims that those two columns of a cluster make


@dataclass(frozen=True)
class Support:
    """Which statements about one cluster have enough distinct rows to appear in a report without rows."""

    is_shared: bool  # whether the cluster itself has enough distinct rows
    rare: frozenset[Claim] = frozenset()  # the claims that too few of its rows support

    def hides(self, claim: Claim) -> bool:
        return not self.is_shared or claim in self.rare


def are_shared(study: Study, clusters: Partition) -> Array:
    """Return whether each cluster, and then the noise, has enough distinct rows to describe in a report."""
    sample, count = study.sample(), clusters.n_clusters + 1
    if len(sample.rows) == study.space.n_rows or study.dataset.streamed:
        codes, own = clusters.codes_at(sample.rows), identities(study)
    elif (copies := copies_of(study.space)).are_repeats:
        codes, own = np.asarray(clusters.codes), copies.sets
    else:
        return np.append(clusters.sizes, clusters.n_left_out) >= FEWEST_SHARING
    pairs = np.unique(own.astype(np.int64) * count + codes % count)
    return np.bincount(pairs % count, minlength=count) >= FEWEST_SHARING


def rare_values(study: Study, rows: Array, record: dict[str, Any]) -> Iterator[Claim]:
    """Yield the claims about columns and the batch that too few of a cluster's distinct ``rows`` support."""
    stated = {(each["column"], each["value"]) for each in record["common_values"]}
    for source in (each for each in named_columns(study) if each.column.kind != "number" or each.has_missing):
        name, known = source.column.name, source.values[rows][~np.isnan(source.values[rows])]
        if 0 < len(known) < FEWEST_SHARING:
            yield name
            yield from [CENTRE] * source.is_measured
        elif source.column.kind != "number" and len(known):
            codes, counts = np.unique(known.astype(np.intp), return_counts=True)
            yield from [CENTRE] * bool(source.is_measured and counts.max() < FEWEST_SHARING)
            yield from stated & {
                (name, str(source.column.levels[at])) for at in codes[counts < FEWEST_SHARING]
            }
    if (batch := study.dataset.metadata.batch) is not None:
        codes = batch.codes_at(study.sample().rows[rows])
        yield from [BATCH] * bool(np.bincount(codes + 1)[1:].max(initial=0) < FEWEST_SHARING)


def rare_features(
    moments: Moments, places: dict[str, int], group: int, record: dict[str, Any]
) -> Iterator[str]:
    """Yield the markers and traits that too few rows support. ``moments`` must count distinct rows."""
    if group < moments.n_known:
        traits = [each["column"] for each in record["traits"]]
        for names, counts in ((record["markers"], moments.having), (traits, moments.counts)):
            known = (name for name in names if name in places)
            yield from (name for name in known if counts[group, places[name]] < FEWEST_SHARING)
