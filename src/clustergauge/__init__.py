"""Is this clustering any good? Exact, fast and honest scores without true labels."""

from typing import TYPE_CHECKING

from ._base.lazy import lazy_names

if TYPE_CHECKING:
    from . import datasets, metrics
    from .cluster.estimator import DBSCAN
    from .judge.choose.comparison import compare
    from .judge.choose.searching import search
    from .judge.evaluation import evaluate
    from .judge.results import Evaluation, Ranking
    from .metrics.score import Score

__version__ = "0.1.0"
__all__ = ["DBSCAN", "Evaluation", "Ranking", "Score", "compare", "datasets", "evaluate", "metrics", "search"]

__getattr__, __dir__ = lazy_names(
    __name__,
    {
        ".datasets": "datasets",
        ".metrics": "metrics",
        ".cluster.estimator": "DBSCAN",
        ".judge.choose.comparison": "compare",
        ".judge.evaluation": "evaluate",
        ".judge.results": "Evaluation Ranking",
        ".judge.choose.searching": "search",
        ".metrics.score": "Score",
    },
)
