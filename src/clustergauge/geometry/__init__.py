"""Spaces, distances, centroids and main axes."""
