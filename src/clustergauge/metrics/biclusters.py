"""scikit-learn's score of biclusters, re-exported so that this package can replace its module."""

from sklearn.metrics import consensus_score

__all__ = ["consensus_score"]
