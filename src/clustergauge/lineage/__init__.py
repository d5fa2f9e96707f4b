"""Which earlier cluster each later one continues, and the ids that follow from that."""
