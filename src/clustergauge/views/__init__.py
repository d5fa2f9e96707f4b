"""Drawing of finished results. Nothing here computes a score."""
