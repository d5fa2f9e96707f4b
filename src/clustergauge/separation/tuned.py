"""Every tuned constant of the verdict and the statuses. ``docs/verdict.md`` says how they were set."""

from typing import Any, NamedTuple

# Valleys of density. A valley has strength 1 if both peaks hold 4 + 0.8 ln(rows) + 1.2 neighbours rows.
NEEDED, NEEDED_BY_LOG_ROWS, NEEDED_BY_NEIGHBOUR = 4, 0.8, 1.2
# No path leads around a chance gap in a line, so thin data needs up to 3 ln(rows / 20) more.
NEEDED_ON_LINE, ROWS_ON_LINE = 3, 20
THIN, THINNEST = 5, 50  # Between these ratios of length to width, a shape comes to break as easily as a line.
SURE = 1.2  # One mass never reached this strength, although a thin curve can reach 1.
SMALLEST_BRANCH = 7  # Fewer rows bunch up by chance.
FEWEST_PROBES = 5  # A peak's count is averaged over at least this many of its densest rows.
FEW_ROWS, FEW_SHARE = 30, 0.05  # Rows below both this count and this share may be a skewed column's tail.
FAR_OFF_ROWS, FAR_OFF = 12, 2.0  # This many rows behind a valley this strong are a group, and not outliers.
BACKGROUND = 5  # A row is background if its core distance is this many times the median on its peak.
DOMINANT = 3  # A column dominates the distance if its standard deviation is this many times the median one.
MANY_COPIES = 15  # Sets of copies can be peaks if the median set has this many rows.

# Latent classes in a table with categories. They must gain this much in (log-likelihood − entropy) for each
# row over one Gaussian, with at most this share of its entropy.
LEAST_GAIN, MOST_ENTROPY = 0.55, 0.4
TWO_CLASS_GAIN, TWO_CLASS_DIP = 0.2, 3.0  # Two classes need less gain if this deep a dip parts them.

# Groups with no valley between them are real if their mean dip has this many standard errors. In many
# dimensions a direction can be found along which slices dip too, so the groups must also persist this well.
TOUCHING_DIP, PERSISTENT = 2.0, 0.58
DEEP_DIP = 4.0  # One such dip is beyond doubt.
DEEP_RATIO = 0.3  # A curved band that is seen end-on also dips, but to more than this share of its density.
# Two Gaussians have this kurtosis and lie this many deviations apart. The halves of a band have 1.8 and 3.46.
PEAKED, GAUSSIANS_APART = 2.55, 3.5
ROWS_AN_AXIS = 6  # A dip among flat rows is sought on one principal axis for this many rows of a group.
# Small clusters are islands at these odds against chance: most of them together, or one alone.
ISLAND_ODDS, LONE_ISLAND_ODDS = 4, 1000

MOSTLY = 0.75  # This share of some rows counts as most of them.
REAL_PART = 0.1  # A smaller share of some rows counts as strays, and not as a part of them.
FEWEST_JUDGED = 10  # A cluster with fewer rows has too few neighbour links to test.
SCATTERED = 0.15  # Half of a loose class has more cohesion than this, and rows from everywhere have none.
SAME_GROUP = 0.4  # Two sets of rows belong in one cluster if they are together more often than this.
NESTED = (
    0.25  # Labels that ignore the data's groups nest in them less than this. Shuffled ones stay under 0.05.
)
CLEAR = 0.8  # The verdict is clear if sound clusters hold this share of the rows that belong to a group.


class OfCluster(NamedTuple):
    """The figures of a cluster, or their coefficients. It is sound if Σ coefficient × figure is above 0."""

    constant: Any
    overlap: Any  # its best Jaccard overlap with a group, averaged over the data's labelings
    cohesion: Any  # its cohesion in the neighbour graph, less that of the data's own groups


SOUND = OfCluster(constant=-3.27, overlap=5.7, cohesion=5.77)  # from ``benchmarks/fit_judgement.py``
