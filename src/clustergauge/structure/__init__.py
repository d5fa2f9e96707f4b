"""What groups the data itself shows, whatever any labeling says. ``docs/verdict.md`` gives the method."""
