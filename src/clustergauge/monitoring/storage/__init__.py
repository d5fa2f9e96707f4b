"""A saved model's file."""
