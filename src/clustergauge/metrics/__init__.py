"""Scores of a clustering, with the names and conventions of ``sklearn.metrics.cluster``."""

from typing import TYPE_CHECKING

import lazy_loader

from .registry import SCORES as _SCORES

if TYPE_CHECKING:  # for editors and type checkers, which cannot read the registry
    from .biclusters import consensus_score as consensus_score
    from .centroid import (
        calinski_harabasz_score as calinski_harabasz_score,
        davies_bouldin_score as davies_bouldin_score,
    )
    from .centroid_indices import (
        ball_hall_score as ball_hall_score,
        inertia_score as inertia_score,
        pbm_score as pbm_score,
        ratkowsky_lance_score as ratkowsky_lance_score,
        ray_turi_score as ray_turi_score,
        wemmert_gancarski_score as wemmert_gancarski_score,
    )
    from .contingency import contingency_matrix as contingency_matrix
    from .dbcv import dbcv_score as dbcv_score
    from .disco import disco_samples as disco_samples, disco_score as disco_score
    from .dunn import dunn_score as dunn_score
    from .graphs import conductance_score as conductance_score, modularity_score as modularity_score
    from .information import (
        adjusted_mutual_info_score as adjusted_mutual_info_score,
        completeness_score as completeness_score,
        entropy as entropy,
        expected_mutual_information as expected_mutual_information,
        homogeneity_completeness_v_measure as homogeneity_completeness_v_measure,
        homogeneity_score as homogeneity_score,
        mutual_info_score as mutual_info_score,
        normalized_mutual_info_score as normalized_mutual_info_score,
        v_measure_score as v_measure_score,
        variation_of_information as variation_of_information,
    )
    from .matching import matched_accuracy_score as matched_accuracy_score
    from .pair_indices import (
        c_index_score as c_index_score,
        gamma_score as gamma_score,
        mcclain_rao_score as mcclain_rao_score,
        point_biserial_score as point_biserial_score,
    )
    from .pairs import (
        adjusted_rand_score as adjusted_rand_score,
        fowlkes_mallows_score as fowlkes_mallows_score,
        pair_confusion_matrix as pair_confusion_matrix,
        rand_score as rand_score,
    )
    from .purity import bcubed_score as bcubed_score, purity_score as purity_score
    from .scorer import cluster_scorer as cluster_scorer
    from .silhouette.functions import (
        silhouette_estimate as silhouette_estimate,
        silhouette_samples as silhouette_samples,
        silhouette_score as silhouette_score,
    )

# These public names are listed by module. The registry supplies each score's own function.
_exports = {
    "biclusters": ["consensus_score"],
    "contingency": ["contingency_matrix"],
    "disco": ["disco_samples"],
    "information": ["entropy", "expected_mutual_information", "homogeneity_completeness_v_measure"],
    "pairs": ["pair_confusion_matrix"],
    "scorer": ["cluster_scorer"],
    "silhouette.functions": ["silhouette_estimate", "silhouette_samples"],
}
for _info in _SCORES.values():
    _exports.setdefault(_info.public.module, []).append(_info.public.name)

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, submod_attrs=_exports)
