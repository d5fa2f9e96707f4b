"""Show any ``Page`` in a terminal, a notebook or a report. Nothing here knows a kind of result."""
