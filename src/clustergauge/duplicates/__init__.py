"""Rows that repeat others, and the distinct rows that stand for them."""
