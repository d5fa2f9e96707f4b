"""A labeling set against the groups that the data shows, and all that follows from that."""
