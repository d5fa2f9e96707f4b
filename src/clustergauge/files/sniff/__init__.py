"""The guessing about grids of text: where the table is, and what its cells mean."""
