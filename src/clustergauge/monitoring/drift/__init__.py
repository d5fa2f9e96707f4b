"""Tests of how later rows differ from the original rows that a model was made from."""
