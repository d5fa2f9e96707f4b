"""Keeping a clustering: what is saved of it, its file, and what becomes of later rows."""
