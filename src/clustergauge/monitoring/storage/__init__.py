"""Writing and reading a saved model's file."""
