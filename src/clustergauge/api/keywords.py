"""The keywords of the public calls, for editors and type checkers. ``judge/options.py`` has the defaults."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypedDict

from .._base.types import ColumnKey, ColumnKeys, Estimator, Matrix, Metric, Noise, Scale, Vector
from ..sampling import Seed


class Keywords(TypedDict, total=False):
    truth: Vector | ColumnKey | None
    metric: Metric
    scale: Scale
    noise: Noise
    noise_label: object
    scores: Iterable[str] | None
    rng: Seed
    n_jobs: int | None
    columns: ColumnKeys | None
    ignore: ColumnKeys | None
    lat: ColumnKey | None
    lon: ColumnKey | None
    exact: bool
    stability: bool
    describe: object
    batch: Vector | ColumnKey | None
    map: Vector | None
    use_rep: str | None
    column_weights: Mapping[Any, float] | Vector | None
    log: ColumnKeys | None
    sample_weight: Vector | ColumnKey | None
    neighbors: Matrix | str | None
    names: Mapping[Any, str] | Vector | None


class EvaluateKeywords(Keywords, total=False):
    previous: object


class HintedKeywords(EvaluateKeywords, total=False):
    hints: Mapping[Any, Any] | Vector | ColumnKey | None


class SearchKeywords(HintedKeywords, total=False):
    methods: Sequence[str] | None
    min_clusters: int
    max_clusters: int | None
    min_eps: float | str | None
    max_eps: float | str | None
    min_coverage: float
    min_cluster_size: int
    estimator: Estimator | None
    grid: Mapping[str, Iterable[Any]] | Sequence[Mapping[str, Iterable[Any]]] | None
