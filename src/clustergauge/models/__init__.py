"""Read a user's scikit-learn model: its steps, its metric, and whether it was fitted to these rows."""
