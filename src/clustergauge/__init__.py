"""Is this clustering any good? Exact, fast and honest scores without true labels."""

from typing import TYPE_CHECKING

import lazy_loader

if TYPE_CHECKING:
    from . import datasets as datasets, metrics as metrics
    from ._base.errors import InputError as InputError
    from .api.breakdown import Breakdown as Breakdown, evaluate_by as evaluate_by
    from .api.lineage import Lineage as Lineage, match as match
    from .api.model import Assignment as Assignment, Model as Model, load as load
    from .api.questions import (
        choose_k as choose_k,
        compare as compare,
        evaluate as evaluate,
        refine as refine,
        search as search,
    )
    from .api.results import Evaluation as Evaluation, Ranking as Ranking
    from .cluster.estimator import DBSCAN as DBSCAN
    from .cluster.leiden_estimator import Leiden as Leiden
    from .hierarchy.estimator import LeidenConsensus as LeidenConsensus
    from .metrics.score import Score as Score

__version__ = "0.1.0"

# A name loads its module on first use, so that importing the package is quick.
__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    ["datasets", "metrics"],
    {
        "_base.errors": ["InputError"],
        "api.breakdown": ["Breakdown", "evaluate_by"],
        "api.lineage": ["Lineage", "match"],
        "api.model": ["Assignment", "Model", "load"],
        "api.questions": ["choose_k", "compare", "evaluate", "refine", "search"],
        "api.results": ["Evaluation", "Ranking"],
        "cluster.estimator": ["DBSCAN"],
        "cluster.leiden_estimator": ["Leiden"],
        "hierarchy.estimator": ["LeidenConsensus"],
        "metrics.score": ["Score"],
    },
)
