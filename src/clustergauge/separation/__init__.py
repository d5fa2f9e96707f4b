"""Tests of density, and the statuses and the verdict that follow. ``docs/verdict.md`` gives the method."""
