"""The public calls, and their results, which join the computed records to the views that show them."""
