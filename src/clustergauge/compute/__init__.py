"""Threads, blocks and compilation. Nothing here knows of clusters."""
