"""Plots, each drawn on one axes. Matplotlib is imported only when something is drawn."""
