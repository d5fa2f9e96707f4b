"""What to change for finer clusters, coarser ones or less noise, in the terms of the method that was used."""

import re
from typing import NamedTuple


class Advice(NamedTuple):
    finer: str = "more clusters"
    coarser: str = "fewer clusters"
    less_noise: str = "a setting that leaves fewer rows out"


def _by(parameter: str, up: str = "larger", down: str = "smaller") -> Advice:
    return Advice(f"a {up} {parameter}", f"a {down} {parameter}")


_DENSE_ENOUGH = "a smaller min_samples or min_cluster_size"
# The first pattern that matches the clusterer's call, or the name of the labels, gives the advice.
_ADVICE = {
    r"distance_threshold": _by("distance_threshold", "smaller", "larger"),
    r"hdbscan|optics": _by("min_cluster_size", "smaller", "larger")._replace(less_noise=_DENSE_ENOUGH),
    r"dbscan": _by("eps", "smaller", "larger")._replace(less_noise="a larger eps or a smaller min_samples"),
    r"latentclasses|leidenconsensus": _by("min_clusters")._replace(coarser="a smaller max_clusters"),
    r"leiden|louvain|snn_res|seurat": _by("resolution", "higher", "lower"),
    r"mixture|gmm": _by("n_components"),
    r"mean_?shift": _by("bandwidth", "smaller", "larger"),
    r"affinitypropagation": _by("preference", "higher", "lower"),
    r"k.?means|agglomerative|spectralclustering|birch|n_clusters": _by("n_clusters"),
}


def advice_for(method: str) -> Advice:
    return next((advice for pattern, advice in _ADVICE.items() if re.search(pattern, method, re.I)), Advice())
