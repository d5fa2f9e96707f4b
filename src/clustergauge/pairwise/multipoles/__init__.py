"""Sums of a function of distance over a cluster's narrow rows, without visiting every pair."""
