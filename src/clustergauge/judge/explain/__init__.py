"""What each cluster and each row is."""
