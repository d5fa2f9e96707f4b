"""Inferring where the table lies in a grid of text cells, and what its cells mean."""
