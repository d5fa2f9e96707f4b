"""What is given for each row but never measured: texts, features, weights and groups."""
