"""The groupings that the data itself shows, from coarse to fine, against which a labeling is rated."""
