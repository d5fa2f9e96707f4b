"""Which number of clusters: our own choice beside the classic rules."""
