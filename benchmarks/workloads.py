"""Each benchmark row: its name, its peer, the ratio it should reach, and how to build it."""

import runpy
import tempfile
import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest import mock

import ceilings
import numpy as np
import pandas as pd
import sklearn.cluster
import sklearn.metrics
from real_sets import sets_in
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs
from sklearn.mixture import GaussianMixture
from timing import THREADS, Race

import clustergauge as cg
from clustergauge import metrics
from clustergauge.cluster.dbscan import TREE_COLUMNS


def blobs(n, d, k, dtype=np.float64):
    X, labels = make_blobs(n, d, centers=k, cluster_std=2, random_state=0)
    return X.astype(dtype, copy=False), labels


def lanes(n):
    X, truth = cg.datasets.make_lanes(n, rng=0)
    return (X - X.mean(axis=0)) / X.std(axis=0), truth


def score(name, n, d, k, *, shuffle=False, dtype=np.float64, alone=False, **options):
    X, labels = blobs(n, d, k, dtype)
    labels = np.random.default_rng(0).permutation(labels) if shuffle else labels
    return score_of(name, X, labels, alone, **options)


def score_of(name, X, labels, alone=False, **options):
    peer, by_pairs = getattr(sklearn.metrics, name), name == "silhouette_score" and not options
    limit = (
        partial(ceilings.of_silhouette, X, labels) if by_pairs and len(X) > 5000 and X.shape[1] > 3 else None
    )
    return Race(
        lambda: getattr(metrics, name)(X, labels, n_jobs=THREADS, **options),
        None if alone else lambda: peer(X, labels, **options),
        X.nbytes,
        tolerance=1e-9 if X.dtype == np.float64 else 1e-5,  # the peer computes float32 input in float32
        limit=limit,
        enough=limit and (lambda: 1.3 * limit()),
    )


def places(n):
    """Twenty regions of some hundred kilometres each, all over the globe, in radians."""
    centres, rng = np.random.default_rng(0).uniform([-1, -3], [1, 3], (20, 2)), np.random.default_rng(1)
    labels = rng.integers(20, size=n)
    return centres[labels] + rng.normal(0, 0.03, (n, 2)), labels


def beside_pairs(make, **options):
    """The peer is our own route without multipoles, and every row's value is compared."""
    X, labels = make()
    ours = partial(metrics.silhouette_samples, X, labels, n_jobs=THREADS, **options)

    def by_pairs():
        with mock.patch("clustergauge.pairwise.backends.work_of", return_value=None):
            return ours()

    return Race(ours, by_pairs, X.nbytes, lambda ours, peer: np.abs(ours - peer).max(), 1e-10)


def tenfold(n):
    """The peer is a tenth of the rows ten times, so a speed-up of 1 is linear growth."""
    (X, labels), few = lanes(n), lanes(n // 10)

    def tenths():
        for _ in range(10):
            metrics.silhouette_samples(*few, n_jobs=THREADS)

    def of_one_row(row):
        sums, sizes = np.bincount(labels + 1, cdist(X[[row]], X)[0]), np.bincount(labels + 1)
        own = labels[row] + 1
        a, b = sums[own] / (sizes[own] - 1), np.delete(sums / sizes, own).min()
        return (b - a) / max(a, b)

    def ours():
        return metrics.silhouette_samples(X, labels, n_jobs=THREADS)[:20].mean()

    return Race(ours, tenths, X.nbytes, tolerance=1e-10, exact=lambda: np.mean([*map(of_one_row, range(20))]))


def grown(folder, name, n=20_000):
    """A real set's rows, drawn again and again with a twentieth of each column's spread as noise."""
    task, rng = next(task for task in sets_in(folder) if task.name == name), np.random.default_rng(0)
    rows = rng.integers(len(task.X), size=n)
    X = task.X[rows] + 0.05 * task.X.std(axis=0) * rng.normal(size=(n, task.X.shape[1]))
    return replace(
        score_of("silhouette_score", X, task.y[rows]), enough=lambda: 1.3 * ceilings.half_a_product(X)
    )


def real_workloads(folder):
    for task in sets_in(folder):
        if task.kind in ("text", "image"):
            name = f"Silhouette, {task.name} grown to 20,000 × {task.X.shape[1]:,}"
            yield name, SKLEARN, 6, partial(grown, folder, task.name)


def label_score(name, n, k, *, alone=False):
    rng = np.random.default_rng(0)
    true = rng.integers(k, size=n)
    predicted = np.where(rng.random(n) < 0.5, true, rng.integers(k, size=n))
    peer = None if alone else lambda: getattr(sklearn.metrics, name)(true, predicted)
    return Race(lambda: getattr(metrics, name)(true, predicted), peer, 2 * true.nbytes)


def dbscan_beside_sklearn(make, eps, min_samples):
    X, _ = make()
    options = {"eps": eps, "min_samples": min_samples}
    threads = (
        THREADS if len(X) > 1000 else None
    )  # starting its threads would cost the peer more than the work
    return Race(
        lambda: cg.DBSCAN(**options, n_jobs=THREADS).fit_predict(X),
        lambda: sklearn.cluster.DBSCAN(**options, n_jobs=threads).fit_predict(X),
        X.nbytes,
        lambda ours, peer: np.mean(ours != peer),
        limit=partial(ceilings.half_a_product, X) if X.shape[1] > TREE_COLUMNS else None,
    )


def dbscan_beside_pypi(n, eps, min_samples):
    import dbscan

    X, _ = lanes(n)

    def difference(ours, peer):  # a border row may go to either cluster, so compare core rows and noise
        labels, core = peer
        same_cores = np.array_equal(np.flatnonzero(core), ours.core_sample_indices_)
        same_noise = np.array_equal(labels == -1, ours.labels_ == -1)
        return 1 - same_cores * same_noise * sklearn.metrics.adjusted_rand_score(
            labels[core], ours.labels_[core]
        )

    ours = partial(cg.DBSCAN(eps, min_samples=min_samples, n_jobs=THREADS).fit, X)
    return Race(ours, lambda: dbscan.DBSCAN(X, eps, min_samples), X.nbytes, difference)


def dbcv(n, *, alone=False):
    from hdbscan.validity import validity_index

    X, truth = lanes(n)

    def exact():  # the peer breaks ties in its own way, so the tests' plain n × n twin is the judge
        twin = runpy.run_path(Path(__file__).parents[1] / "tests" / "naive.py")["dbcv"]
        return twin(X, cdist(X, X), truth, ties="row-order")

    # The peer's definition: distances are not squared.
    ours = partial(metrics.dbcv_score, X, truth, squared=False, ties="row-order", n_jobs=THREADS)
    return Race(ours, None if alone else lambda: validity_index(X, truth), X.nbytes, exact=exact)


def dbcv_beside_disco(make):
    X, truth = make()
    ours = partial(metrics.dbcv_score, X, truth, n_jobs=THREADS)

    def disco():
        metrics.disco_score(X, truth, n_jobs=THREADS)

    def by_pairs():
        with (
            mock.patch("clustergauge.pairwise.inverse_powers._MOST_EXPANDED_POWER", 0),
            mock.patch("clustergauge.pairwise.boruvka.FEWEST_ROWS", np.inf),
        ):
            return ours()

    return Race(ours, disco, X.nbytes, tolerance=1e-10, exact=by_pairs)


def disco_with_tree(n):
    import quitefastmst

    from clustergauge.geometry.space import Space
    from clustergauge.neighbors.spanning_tree import dendrogram_of

    X, truth = lanes(n)

    def difference(_, peer):  # the peer gives no score, so compare the two trees' weights
        return abs(dendrogram_of(Space.of(X), 5).heights.sum() / peer[0].sum() - 1)

    ours = partial(metrics.disco_score, X, truth, n_jobs=THREADS)
    return Race(ours, lambda: quitefastmst.mst_euclid(X, 4), X.nbytes, difference)


def disco_again(n):
    from clustergauge.data.labels.codes import encode
    from clustergauge.geometry.space import Space
    from clustergauge.metrics.disco import disco

    X, truth = lanes(n)
    space = Space.of(X)

    def further():
        return disco(space, encode(truth).partition("exclude")).mean()

    return Race(further, lambda: metrics.disco_score(X, truth), X.nbytes)


def wide_disco():
    X, labels = blobs(20_000, 384, 20)
    narrow = X.astype(np.float32)
    ours, other, out = partial(metrics.disco_score, X, labels, n_jobs=THREADS), narrow.copy(), []

    def product():
        out[:] = [np.matmul(narrow, other.T, out=out[0] if out else None)]

    def exact():
        with mock.patch("clustergauge.geometry.distances.screening.COLUMNS", np.inf):
            return ours()

    return Race(ours, product, X.nbytes, exact=exact, limit=partial(ceilings.half_a_product, X))


def islands(n_clusters, size):
    labels = np.repeat(np.arange(n_clusters), size)
    centres = 100.0 * np.column_stack(np.divmod(labels, int(n_clusters**0.5) + 1))
    return centres + np.random.default_rng(0).normal(size=centres.shape), labels


def tiny_clusters():
    """The peer is a sixteenth of the work sixteen times, so a speed-up of 1 is linear growth."""
    (X, labels), few = islands(12_000, 3), islands(750, 3)

    def sixteenths():
        for _ in range(16):
            cg.evaluate(*few, n_jobs=THREADS)

    def ours():
        return cg.evaluate(X, labels, n_jobs=THREADS).scores["silhouette"].value

    return Race(ours, sixteenths, X.nbytes, exact=lambda: sklearn.metrics.silhouette_score(X, labels))


def dunn_of_equal_rows():
    rng, labels = np.random.default_rng(0), np.arange(80_000) % 2
    X = rng.integers(2, size=(80_000, 2)) + 10.0 * labels[:, None]
    distinct, dunn = X + rng.normal(scale=0.1, size=X.shape), partial(metrics.dunn_score, n_jobs=THREADS)

    def of_distinct():
        dunn(distinct, labels)

    # From (1, 1) to (10, 10), over a square's diagonal
    return Race(lambda: dunn(X, labels), of_distinct, X.nbytes, exact=lambda: 9.0)


def hashed():
    rng, labels = np.random.default_rng(0), np.arange(500) % 50
    words, values = 20 * labels[:, None] + rng.integers(20, size=(500, 10)), rng.random(5000) + 0.5

    def silhouette(width):
        X = sparse.csr_array((values, (np.arange(5000) // 10, words.ravel() * (width // 1000))), (500, width))
        return cg.evaluate(X, labels, n_jobs=THREADS).scores["silhouette"].value

    return Race(partial(silhouette, 2**20), partial(silhouette, 1000), values.nbytes)


def estimate(n, *, alone=False):
    import silhouette_scalable

    X, labels = blobs(n, 16, 10)
    return Race(
        lambda: metrics.silhouette_estimate(X, labels, tol=0.001, n_jobs=THREADS).value,
        None
        if alone
        else lambda: silhouette_scalable.compute_local(X, labels, threads=THREADS)["global_silhouette"],
        X.nbytes,
        tolerance=0.001,
        exact=lambda: metrics.silhouette_score(X, labels),
    )


def search_beside_a_loop(n):
    X, _ = lanes(n)
    names = cg.search(X).table["name"]
    kinds = vars(sklearn.cluster) | {"GaussianMixture": GaussianMixture, "Leiden": cg.Leiden}

    def loop():
        found = {}
        for name in names:  # a candidate's name is the call that makes it
            with warnings.catch_warnings(action="ignore"):
                labels = eval(name, kinds).fit_predict(X)
            if labels.max() > 0:
                found[name] = sklearn.metrics.silhouette_score(X[labels >= 0], labels[labels >= 0])
        return pd.Series(found)

    return Race(
        lambda: cg.search(X, n_jobs=THREADS).table.set_index("name")["silhouette"],
        loop,
        X.nbytes,
        lambda ours, peer: (ours[peer.index] - peer).abs().max(skipna=False),
    )


def read_csv():
    from clustergauge.files.read import read_table

    X, _ = blobs(1_000_000, 16, 10)
    folder = tempfile.TemporaryDirectory()
    pd.DataFrame(X).add_prefix("x").to_csv(Path(folder.name, "table.csv"), index=False)
    return Race(
        lambda: read_table(str(Path(folder.name, "table.csv"))).data,
        lambda: pd.read_csv(Path(folder.name, "table.csv")),
        X.nbytes,
        lambda ours, peer: np.abs(ours.to_numpy() - peer.to_numpy()).max(),
    )


SKLEARN, PAIRS, TENTHS = "scikit-learn", "ours by pairs", "a tenth, 10 times"
silhouette = partial(score, "silhouette_score")

# fmt: off
WORKLOADS = [
    ("Silhouette, 20,000 × 2, k=3", SKLEARN, 100, partial(silhouette, 20_000, 2, 3)),
    ("Silhouette, 20,000 × 2, k=10", SKLEARN, 100, partial(silhouette, 20_000, 2, 10)),
    ("Silhouette, 20,000 × 2, k=100", SKLEARN, 80, partial(silhouette, 20_000, 2, 100)),
    ("Exact silhouette, 1,000,000 lanes", PAIRS, 25, partial(beside_pairs, partial(lanes, 1_000_000))),
    ("Exact silhouette, 1,000,000 × 3, k=10", PAIRS, 5,
     partial(beside_pairs, partial(blobs, 1_000_000, 3, 10))),
    ("Exact silhouette, 1,000,000 places, k=20", PAIRS, None,
     partial(beside_pairs, partial(places, 1_000_000), metric="haversine")),
    ("Exact silhouette, growth to 1,000,000 lanes", TENTHS, 10 / 15, partial(tenfold, 1_000_000)),
    ("Exact silhouette, growth to 10,000,000 lanes", TENTHS, 10 / 15, partial(tenfold, 10_000_000)),
    ("Silhouette, 20,000 × 16, k=10", SKLEARN, 35, partial(silhouette, 20_000, 16, 10)),
    ("Silhouette, 20,000 × 128, k=10", SKLEARN, 12, partial(silhouette, 20_000, 128, 10)),
    ("Silhouette, 20,000 × 768, k=20", SKLEARN, 15, partial(silhouette, 20_000, 768, 20)),
    ("Silhouette, 20,000 × 16, shuffled labels", SKLEARN, 12,
     partial(silhouette, 20_000, 16, 10, shuffle=True)),
    ("Silhouette, 20,000 × 768, shuffled labels", SKLEARN, None,
     partial(silhouette, 20_000, 768, 20, shuffle=True)),
    ("Cosine silhouette, 20,000 × 384 float32, k=20", SKLEARN, 100,
     partial(silhouette, 20_000, 384, 20, dtype=np.float32, metric="cosine")),
    ("Cosine silhouette, 1,000,000 × 384 float32", None, None,
     partial(silhouette, 1_000_000, 384, 20, dtype=np.float32, metric="cosine", alone=True)),
    ("Manhattan silhouette, 20,000 × 16, k=10", SKLEARN, 20,
     partial(silhouette, 20_000, 16, 10, metric="manhattan")),
    ("Silhouette to ±0.001, 1,000,000 × 16, k=10", "silhouette-scalable", 5, partial(estimate, 1_000_000)),
    ("Silhouette to ±0.001, 10,000,000 × 16, k=10", None, None, partial(estimate, 10_000_000, alone=True)),
    ("Calinski-Harabasz, 1,000,000 × 16, k=50", SKLEARN, 15,
     partial(score, "calinski_harabasz_score", 1_000_000, 16, 50)),
    ("Davies-Bouldin, 1,000,000 × 16, k=50", SKLEARN, 12,
     partial(score, "davies_bouldin_score", 1_000_000, 16, 50)),
    ("Adjusted Rand, 10,000,000 rows, 100 labels", SKLEARN, 60,
     partial(label_score, "adjusted_rand_score", 10_000_000, 100)),
    ("Adjusted mutual information, 200,000 rows, 300 labels", SKLEARN, 200,
     partial(label_score, "adjusted_mutual_info_score", 200_000, 300)),
    ("Adjusted mutual information, 1,000,000 rows, 10,000 labels", None, None,
     partial(label_score, "adjusted_mutual_info_score", 1_000_000, 10_000, alone=True)),
    ("DBSCAN, 30,000 lanes, eps 0.35, min_samples 2,400", SKLEARN, 100,
     partial(dbscan_beside_sklearn, partial(lanes, 30_000), 0.35, 2_400)),
    ("DBSCAN, 300,000 lanes, eps 0.35, min_samples 24,000", "dbscan", 5,
     partial(dbscan_beside_pypi, 300_000, 0.35, 24_000)),
    ("DBSCAN, 1,000,000 lanes, eps 0.01, min_samples 20", "dbscan", 1 / 1.5,
     partial(dbscan_beside_pypi, 1_000_000, 0.01, 20)),
    ("DBSCAN, 20,000 × 64 blobs, eps 20, min_samples 10", SKLEARN, 1,
     partial(dbscan_beside_sklearn, partial(blobs, 20_000, 64, 10), 20, 10)),
    ("DBSCAN, 20,000 × 384 blobs, eps 53, min_samples 10", SKLEARN, 3,
     partial(dbscan_beside_sklearn, partial(blobs, 20_000, 384, 10), 53, 10)),
    ("DBCV, 10,000 lanes", "hdbscan", 40, partial(dbcv, 10_000)),
    ("DBCV, 100,000 lanes", None, None, partial(dbcv, 100_000, alone=True)),
    ("DBCV, 1,000,000 lanes", "our DISCO", 1 / 5, partial(dbcv_beside_disco, partial(lanes, 1_000_000))),
    ("DBCV, 1,000,000 × 3, k=3", "our DISCO", None,
     partial(dbcv_beside_disco, partial(blobs, 1_000_000, 3, 3))),
    ("DISCO, 1,000,000 lanes, tree included", "quitefastmst", 1 / 2, partial(disco_with_tree, 1_000_000)),
    ("DISCO, a further labeling", "our first call", 5, partial(disco_again, 1_000_000)),
    ("DISCO, 20,000 × 384", "one float32 product", 1 / 3, wide_disco),
    ("Dunn, 80,000 rows of which 8 differ", "the same with noise", 1 / 20, dunn_of_equal_rows),
    ("`evaluate`, 12,000 clusters of 3", "750 clusters, 16 times", 16 / 26, tiny_clusters),
    ("`evaluate`, 500 rows hashed into 2²⁰ columns", "into 1,000", None, hashed),
    ("Search, 7,283 lanes", "a scikit-learn loop", 5, partial(search_beside_a_loop, 7283)),
    ("Reading a 1,000,000 × 16 CSV", "pandas", 1 / 1.3, read_csv),
    ("Small: silhouette, 200 × 4", SKLEARN, 1, partial(silhouette, 200, 4, 3)),
    ("Small: Calinski-Harabasz, 200 × 4", SKLEARN, 1, partial(score, "calinski_harabasz_score", 200, 4, 3)),
    ("Small: Davies-Bouldin, 200 × 4", SKLEARN, 1, partial(score, "davies_bouldin_score", 200, 4, 3)),
    ("Small: DBSCAN, 200 lanes", SKLEARN, 1, partial(dbscan_beside_sklearn, partial(lanes, 200), 0.35, 16)),
]
# fmt: on
