"""Whether a fitted model's labels come from the parameters that it has now.

``set_params`` changes a model's parameters and leaves its old fit in place.
"""

from typing import Any

import numpy as np

from .._base.types import Array, Matrix
from ..sampling import evenly_spaced
from .model import final_step, seeded

_PROBES = 256  # rows of a DBSCAN whose neighbours are looked up


def has_another_count(model: Any) -> bool:
    """Whether it was asked for another number of clusters than it holds."""
    asked = getattr(model, "n_clusters", getattr(model, "n_components", None))
    centres = getattr(model, "cluster_centers_", getattr(model, "means_", None))
    found = getattr(model, "n_clusters_", None) if centres is None else len(centres)
    if found is None and hasattr(model, "affinity_matrix_"):
        found = len(np.unique(model.labels_))
    return isinstance(asked, int | np.integer) and found is not None and found != asked


def follow_from_parameters(estimator: Any, rows: Matrix, labels: Array) -> bool:
    """Fit a copy to the same rows and compare, for the models that give the same clusters every time."""
    model = final_step(estimator)
    is_known = type(model).__module__.startswith(("sklearn.", "clustergauge.", "hdbscan."))
    # k-means and mixtures depend on their random start. A copy of a spectral model does unless it is seeded.
    has_random_start = hasattr(model, "n_init") and (hasattr(model, "predict") or model.random_state is None)
    if not is_known or has_random_start:
        return True
    again = np.asarray(seeded(estimator, 0).fit_predict(rows.copy()))
    if _are_one_partition(labels, again):
        return True
    return model is estimator and hasattr(model, "core_sample_indices_") and _was_weighted(model, rows)


def _are_one_partition(one: Array, other: Array) -> bool:
    n_pairs = len(np.unique(np.column_stack([one, other]), axis=0))
    return n_pairs == len(np.unique(one)) == len(np.unique(other)) and np.array_equal(one < 0, other < 0)


def _was_weighted(model: Any, rows: Matrix) -> bool:
    """Whether sample weights, which a DBSCAN does not record, explain why its copy found other clusters.

    They do if its labels suit its present ``eps``, and no plain count of neighbours gives its core rows.
    """
    from sklearn.neighbors import NearestNeighbors

    settings = {name: getattr(model, name, None) for name in ("metric", "metric_params", "p")}
    index = NearestNeighbors(radius=model.eps, **settings | {"p": settings["p"] or 2}).fit(rows)
    labels, probes = model.labels_, evenly_spaced(rows.shape[0], _PROBES)
    is_core = np.isin(np.arange(len(labels)), model.core_sample_indices_)
    around = index.radius_neighbors(rows[probes], return_distance=False)
    for row, near in zip(probes, around, strict=True):
        reached = set(labels[near[is_core[near]]]) or {-1}
        if labels[row] not in reached or (is_core[row] and len(reached) > 1):
            return False
    counts = np.array(list(map(len, around)))
    return bool(counts[is_core[probes]].min(initial=len(labels)) <= counts[~is_core[probes]].max(initial=0))
