"""Scores of a clustering, with the names and conventions of ``sklearn.metrics.cluster``."""

from typing import TYPE_CHECKING

from .._base.lazy import lazy_names

if TYPE_CHECKING:
    from sklearn.metrics import consensus_score

    from .centroid import calinski_harabasz_score, davies_bouldin_score
    from .contingency import contingency_matrix
    from .dbcv import dbcv_score
    from .disco import disco_samples, disco_score
    from .dunn import dunn_score
    from .information import (
        adjusted_mutual_info_score,
        completeness_score,
        entropy,
        expected_mutual_information,
        homogeneity_completeness_v_measure,
        homogeneity_score,
        mutual_info_score,
        normalized_mutual_info_score,
        v_measure_score,
        variation_of_information,
    )
    from .matching import matched_accuracy_score
    from .pairs import adjusted_rand_score, fowlkes_mallows_score, pair_confusion_matrix, rand_score
    from .scorer import cluster_scorer
    from .silhouette.functions import silhouette_estimate, silhouette_samples, silhouette_score

__all__ = [
    "adjusted_mutual_info_score",
    "adjusted_rand_score",
    "calinski_harabasz_score",
    "cluster_scorer",
    "completeness_score",
    "consensus_score",
    "contingency_matrix",
    "davies_bouldin_score",
    "dbcv_score",
    "disco_samples",
    "disco_score",
    "dunn_score",
    "entropy",
    "expected_mutual_information",
    "fowlkes_mallows_score",
    "homogeneity_completeness_v_measure",
    "homogeneity_score",
    "matched_accuracy_score",
    "mutual_info_score",
    "normalized_mutual_info_score",
    "pair_confusion_matrix",
    "rand_score",
    "silhouette_estimate",
    "silhouette_samples",
    "silhouette_score",
    "v_measure_score",
    "variation_of_information",
]

__getattr__, __dir__ = lazy_names(
    __name__,
    {
        "sklearn.metrics": "consensus_score",  # it scores biclusters, so there is nothing to improve
        ".centroid": "calinski_harabasz_score davies_bouldin_score",
        ".contingency": "contingency_matrix",
        ".dbcv": "dbcv_score",
        ".disco": "disco_samples disco_score",
        ".dunn": "dunn_score",
        ".information": """adjusted_mutual_info_score completeness_score entropy expected_mutual_information
            homogeneity_completeness_v_measure homogeneity_score mutual_info_score
            normalized_mutual_info_score v_measure_score variation_of_information""",
        ".matching": "matched_accuracy_score",
        ".pairs": "adjusted_rand_score fowlkes_mallows_score pair_confusion_matrix rand_score",
        ".scorer": "cluster_scorer",
        ".silhouette.functions": "silhouette_estimate silhouette_samples silhouette_score",
    },
)
