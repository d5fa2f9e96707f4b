"""Describe each cluster and each row, and find what could mislead in a labeling."""
