"""How later rows differ from those that a model was made from."""
