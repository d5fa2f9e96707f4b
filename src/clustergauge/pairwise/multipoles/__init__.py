"""Sums of a function of distance over a cluster's rows, in up to three columns, without visiting every pair."""
