"""From data and labels to a result."""
