"""Clustering algorithms, our own and scikit-learn's, behind one interface."""
