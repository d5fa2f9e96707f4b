"""Sentences about results, made from the codes and figures in their records."""
