"""Propose candidates, fit and rate them, and recommend one."""
