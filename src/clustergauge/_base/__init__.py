"""Errors, notes, words, type aliases and atomic writes: what every layer shares."""
