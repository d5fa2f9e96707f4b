"""Reductions over all pairs of rows. Callers get them from ``backends.reductions_of``."""
