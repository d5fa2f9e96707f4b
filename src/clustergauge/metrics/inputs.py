"""The checks that stand between a public function and a score."""

from typing import Any

from .._base.errors import Undefined
from .._base.types import Metric, Noise
from ..data import mistakes
from ..data.arrays import is_dask
from ..data.labels import Labels, Partition, check_length, encode
from ..data.sources import Source
from ..geometry.space import Space


def space_for_scores(X: Any, metric: Metric = "euclidean", options: dict[str, Any] | None = None) -> Space:
    # scikit-learn passes this one on to its chunker; our blocks size themselves.
    space = Space.of(X, metric, options={k: v for k, v in (options or {}).items() if k != "working_memory"})
    check_scorable(space)
    return space


def check_scorable(space: Space) -> None:
    if space.matrix is not None:
        mistakes.check_full_distances(space.matrix)


def labels_for(source: Source, labels: Any, what: str = "labels", *, allow_missing: bool = False) -> Labels:
    if is_dask(labels) and source.is_distributed:
        from ..data.dask_source import encode_on_workers

        encoded = encode_on_workers(labels, what)
    else:
        encoded = encode(labels, what, allow_missing=allow_missing)
    check_length(what, len(encoded.codes), source.shape[0])
    return encoded


def prepare(
    X: Any, labels: Any, noise: Noise, metric: Metric = "euclidean", options: dict[str, Any] | None = None
) -> tuple[Space, Partition]:
    space = space_for_scores(X, metric, options)
    return space, labels_for(space.source, labels).partition(noise)


def require_two_clusters(partition: Partition) -> None:
    count = partition.n_clusters
    if count < 2:
        aside = " once noise is left out" if partition.n_left_out else ""
        raise Undefined(
            f"This score compares clusters, so it needs at least 2, but the labels name {count}{aside}."
        )


def require_comparable(partition: Partition) -> None:
    """The classic scores also need a cluster with something inside to measure."""
    require_two_clusters(partition)
    if partition.n_clusters == partition.n_members:
        raise Undefined(
            f"Each of the {partition.n_members} rows has a label of its own, so no cluster has a spread to "
            "measure. Were row ids passed as labels?"
        )
