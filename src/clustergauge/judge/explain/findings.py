"""Short sentences about what could mislead, each with the next thing to try. Their codes are stable."""

from collections.abc import Iterator

import numpy as np

from ..._base.notes import Note
from ..._base.words import list_names, percent
from ...data.column_kinds import name_words
from ...metrics.score import Score
from ..scoring import Scoring
from ..study import Study

_CHECKED_ROWS = 20_000
_MANY_COLUMNS = 32


def about_labels(scoring: Scoring, scores: dict[str, Score]) -> Iterator[Note]:
    clusters, n_rows = scoring.clusters, scoring.space.n_rows
    noise = clusters.n_left_out / n_rows
    if noise >= 0.25:
        effect = ", and scores that leave it out flatter the rest" if clusters.n_clusters > 1 else ""
        message = (
            f"{percent(noise)} of the rows are noise{effect}. Try a larger eps or a smaller min_samples."
        )
        yield Note("much_noise", message)
    if clusters.n_clusters and (largest := clusters.sizes.max() / n_rows) >= 0.9:
        name = clusters.names[clusters.sizes.argmax()]
        effect = ", so high scores may only reflect a few outliers" if clusters.n_clusters > 1 else ""
        message = (
            f"Cluster {name} holds {percent(largest)} of the rows{effect}. Try a smaller eps, or more "
            "clusters."
        )
        yield Note("dominant_cluster", message)
    if scoring.widths is not None:
        values = scoring.widths.silhouettes()
        if (misplaced := float(np.sum(values < 0) / max(np.sum(~np.isnan(values)), 1))) >= 0.1:
            yield Note(
                "rows_nearer_another",
                f"{percent(misplaced)} of the scored rows are nearer, on average, to another cluster "
                "than to their "
                "own. Unless the clusters are long or curved, look at those rows (silhouette below 0).",
            )
    yield from _disagreement(scoring, scores)


def _disagreement(scoring: Scoring, scores: dict[str, Score]) -> Iterator[Note]:
    silhouette = scores["silhouette"].value if "silhouette" in scores else None
    if silhouette is None or "disco" not in scoring.by_cluster:
        return
    density = float(np.average(scoring.by_cluster["disco"], weights=scoring.clusters.sizes))
    dbcv = scores["dbcv"].value if "dbcv" in scores else None
    if silhouette - density > 0.2 and (density < silhouette / 3 or (dbcv is not None and dbcv < 0)):
        if scoring.space.n_columns > _MANY_COLUMNS:
            why = (
                f"density says little in {scoring.space.n_columns:,} columns. Go by the silhouette and "
                "the verdict"
            )
        else:
            why = (
                "the clusters are compact but touch, or cut through dense regions. Check the plot and "
                "the verdict"
            )
        yield Note(
            "scores_disagree", f"The silhouette likes this clustering more than the density scores do: {why}."
        )
    elif density - silhouette > 0.2:
        yield Note(
            "scores_disagree",
            "The density scores like this clustering more than the silhouette does: the clusters are "
            "apart but "
            "not round, which centroid scores punish. Go by DISCO and DBCV.",
        )


def about_data(study: Study) -> list[Note]:
    return study.space.keep("data findings", lambda: list(_about_data(study)))


def _about_data(study: Study) -> Iterator[Note]:
    dataset, space = study.dataset, study.sample(_CHECKED_ROWS).space
    if space.matrix is not None or space.is_sparse:
        return
    raw = np.ascontiguousarray(space.data, np.float64) + 0.0  # the sum turns -0.0 into 0.0
    repeats = 1 - len(np.unique(raw.view(f"V{raw.itemsize * raw.shape[1]}"))) / len(raw)
    if repeats >= 0.1:
        bound = "At least " if space.n_rows < study.space.n_rows else ""
        yield Note(
            "duplicate_rows",
            f"{bound}{percent(repeats)} of the rows repeat another row, which inflates density and "
            "every score. "
            "Drop the copies unless they are real observations.",
        )
    if space.metric == "haversine":
        return
    words = {word for name in dataset.columns or () for word in name_words(name)}
    if words & {"lat", "latitude"} and words & {"lon", "lng", "long", "longitude"}:
        message = "Latitude and longitude are being treated as flat numbers. For distances on the Earth"
        yield Note("flat_coordinates", f"{message}, name them with lat= and lon= (--lat, --lon).")

    rows = space.distance.embed.scaled(raw)
    rows = rows - rows.mean(axis=0)
    rows /= max(float(np.abs(rows).max()), 1e-300)
    variances = (rows**2).mean(axis=0)
    share = float(variances.max() / max(variances.sum(), 1e-300))
    if (
        len(variances) > 1
        and share >= (0.95 if len(variances) == 2 else 0.8)
        and space.metric != "mahalanobis"
    ):
        remedy = (
            "Try scale='standard' (--scale standard)" if space.scale == "none" else "Check it for outliers"
        )
        name = dataset.column_name(int(variances.argmax()))
        message = (
            f"{name!r} makes {percent(share)} of the squared distance, so the other columns barely count."
        )
        yield Note("dominant_column", f"{message} {remedy}.")
    skew = ((rows / np.sqrt(np.where(variances > 0, variances, 1.0))) ** 3).mean(axis=0)
    skewed = np.flatnonzero((skew > 2) & (raw.min(axis=0) > 0)).tolist()
    if skewed and len(skew) <= _MANY_COLUMNS:
        yield Note(
            "skewed_columns",
            f"A few very large values stretch {list_names(dataset.column_name(j) for j in skewed)}, "
            "which can "
            "pass for clusters and hide real ones. Try their logarithms.",
        )
