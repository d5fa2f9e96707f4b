"""Searches among a space's rows: the k-d tree, neighbours and the spanning tree."""
