"""Reading the user's scikit-learn models: their steps, their metric, and whether they know these rows."""
