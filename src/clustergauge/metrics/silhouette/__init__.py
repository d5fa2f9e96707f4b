"""The silhouette (Rousseeuw, 1987), exact by the cheapest method that the distance allows, or estimated.

a is a row's mean distance to the other members of its cluster, and b its least mean distance to
another cluster. Its silhouette is (b − a) / max(a, b), and 0 in a cluster of one.
"""
