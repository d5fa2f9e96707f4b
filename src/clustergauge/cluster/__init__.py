"""Clustering algorithms, ours and borrowed, behind one interface."""
