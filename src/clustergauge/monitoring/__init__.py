"""Saving a clustering, labelling later rows with it, and measuring how they have drifted."""
