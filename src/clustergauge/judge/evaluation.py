"""Score and explain one clustering."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from .._base.types import Metric, Noise, Scale
from ..compute import blocks
from ..compute.seeds import Seed
from .assessment import assess
from .clusterers import is_clusterer, name_of
from .requests import call_of, entry_for, open_study, shown
from .results import Evaluation


def evaluate(
    X: Any,
    labels: Any,
    *,
    truth: Any = None,
    metric: Metric = "euclidean",
    scale: Scale = "none",
    noise: Noise = "exclude",
    scores: Sequence[str] | None = None,
    rng: Seed = 0,
    n_jobs: int | None = None,
    columns: Sequence[Any] | None = None,
    ignore: Sequence[Any] | None = None,
    lat: Any = None,
    lon: Any = None,
    exact: bool = False,
    stability: bool = False,
) -> Evaluation:
    """Say how good a clustering is, and what each of its clusters is.

    Parameters
    ----------
    X : array, sparse matrix, DataFrame or Dask array
        Of a DataFrame, the measurements are used, and rows that miss one are skipped.
    labels : vector, column name or scikit-learn clusterer
        -1 is noise, and a row with no label is skipped. A clusterer is copied and fitted in the
        chosen space.
    truth : vector or column name, optional
        True labels to score against.
    metric : str or callable
        Any distance that `metrics.silhouette_score` takes.
    scale : {"none", "standard", "robust"}
        Divide each centred column by nothing, its standard deviation, or its interquartile range.
    noise : {"exclude", "cluster", "singletons"}
        How the classic scores treat noise. DISCO and DBCV have their own rules for it.
    scores : list of str, optional
        Compute these, whatever they cost. By default, all that are affordable.
    rng : int or numpy.random.Generator
        The seed of every sample, and of a clusterer that has none.
    n_jobs : int, optional
        Threads to use; by default, every core. Results do not depend on it.
    columns, ignore : list, optional
        The columns to use, and to leave out: names for a DataFrame, numbers for an array.
    lat, lon : column, optional
        Use only these coordinates, in degrees, with great-circle distance.
    exact : bool
        Never estimate the silhouette, however long it takes.
    stability : bool
        Also recluster resamples to see which clusters survive. Needs a clusterer.

    Examples
    --------
    >>> import clustergauge as cg
    >>> X, truth = cg.datasets.make_lanes(7283, rng=0)
    >>> result = cg.evaluate(X, cg.DBSCAN(eps=0.35, min_samples=600), scale="standard")
    >>> result.n_clusters, result.verdict, round(result.scores["silhouette"].value, 2)
    (3, 'clear', 0.92)
    """
    options = dict(locals())
    if stability and not is_clusterer(labels):
        raise ValueError("Stability comes from clustering again, so it needs a clusterer in place of labels.")
    if is_clusterer(labels):
        name = name_of(labels)
    else:
        title = labels if isinstance(labels, str) else getattr(labels, "name", None)
        name = title if isinstance(title, str) and title and not hasattr(labels, "dask") else "labels"
    with blocks.threads(n_jobs):
        study, given = open_study(X, {name: labels}, options)
        entry = entry_for(study, name, labels, given)
        result = assess(
            study, name, entry.labels, entry.clusterer, entry.stability(study) if stability else None
        )
    return replace(result, command=call_of(evaluate, f"X, {shown(labels, 'labels')}", options))
