"""The ways to find nearest rows. ``index.py`` chooses among them."""
