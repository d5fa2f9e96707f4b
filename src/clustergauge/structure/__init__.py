"""What groups the data itself shows, whatever any labeling says. ``docs/choosing.md`` gives the method."""
