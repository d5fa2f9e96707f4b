"""One module for each kind of result, which lays it out as a ``Page``, and the parts that they share."""
