"""Counts, ratings and categories made continuous, so that their values are not mistaken for clusters."""
