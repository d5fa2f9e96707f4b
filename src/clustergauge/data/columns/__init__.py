"""Deciding which columns of a table are measured, and how."""
