"""From data and candidates to a result: one clustering assessed, or one of several recommended."""
