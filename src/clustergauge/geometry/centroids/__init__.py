"""Clusters' means and sums of squares, and squared distances to the means."""
