"""Each row's mean distance to its own cluster and to the nearest other, by several exact methods."""
