"""scikit-learn's score of biclusters, so that a changed import finds it. There is nothing to improve."""

from sklearn.metrics import consensus_score

__all__ = ["consensus_score"]
