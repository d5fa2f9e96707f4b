"""The hierarchy's majority cut. The hierarchy is built from Leiden, so the brief brings this clusterer."""

from ..method import Method

METHOD = Method("Leiden consensus", 70, "distances", lambda brief: filter(None, [brief.consensus]))
