"""Reading the user's files and writing labels back."""
