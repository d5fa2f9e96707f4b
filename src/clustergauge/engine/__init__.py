"""Validated inputs and fast primitives. Imports nothing from the layers above."""
