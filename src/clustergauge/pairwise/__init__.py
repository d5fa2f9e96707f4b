"""Work over all pairs of rows, as a few reductions. ``backends.reductions_of`` is the way in."""
