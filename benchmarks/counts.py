"""How well each index and each rule chooses the number of clusters, and how fast they are beside R.

    python benchmarks/counts.py FOLDER [rules] [wide_range] [speed] [indices] [gap]

FOLDER has the layout that ``real_sets.py`` gives. ``indices`` and ``gap`` need ``Rscript`` on the path, with
the packages clusterCrit and cluster.
"""

import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import sklearn.metrics
from real_sets import folder_and_parts, run_parts, sets_in
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris, load_wine
from timing import THREADS, Race, best_time, hardware, peak_beyond_input, seconds
from workloads import blobs, lanes

import clustergauge as cg
from clustergauge import metrics

COUNTS = range(2, 31)
WIDE_RANGE = np.unique(np.geomspace(2, 300, 36).round().astype(int))
MOST_ROWS, ROWS_A_CLUSTER = 6000, 5
IN_CLUSTERCRIT = {
    "inertia": "Trace_W",
    "ball_hall": "Ball_Hall",
    "c_index": "C_index",
    "gamma": "Gamma",
    "mcclain_rao": "McClain_Rao",
    "pbm": "PBM",
    "point_biserial": "Point_Biserial",
    "ratkowsky_lance": "Ratkowsky_Lance",
    "ray_turi": "Ray_Turi",
    "wemmert_gancarski": "Wemmert_Gancarski",
}
OTHERWISE_DEFINED = ("gamma", "point_biserial")  # clusterCrit's values are not those of the papers.


def rules(folder, counts):
    """Print the mean adjusted Rand index of k-means at each rule's count. No count, or 1, scores 0."""
    reached, too_few = {}, {}
    for task in sets_in(folder):
        rows = np.sort(np.random.default_rng(0).permutation(len(task.X))[:MOST_ROWS])
        tried = [count for count in counts if count * ROWS_A_CLUSTER <= len(rows)]
        ranking = cg.choose_k(task.X[rows], tried, truth=task.y[rows], scores="all", **task.space)
        curves = ranking.by_k.set_index("n_clusters")
        agreement = curves["adjusted_rand"]
        votes = ranking.votes | {
            "inertia": curves["inertia"].idxmin(),
            "ball_hall": curves["ball_hall"].idxmin(),
            "best count": agreement.idxmax(),
        }
        reached[task.name] = {rule: agreement.get(count or 1, 0.0) for rule, count in votes.items()}
        too_few[task.name] = {rule: (count or 1) / votes["best count"] for rule, count in votes.items()}
        print(f"{task.name}: ours {votes['rating']}, best {votes['best count']}", flush=True)
    reached, ratios = pd.DataFrame(reached), pd.DataFrame(too_few)
    table = {
        "mean ARI": reached.mean(axis=1),
        "within 0.05 of the best": (reached >= reached.loc["best count"] - 0.05).sum(axis=1),
        "median count over the best": ratios.median(axis=1),
    }
    print(f"{reached.shape[1]} sets")
    print(pd.DataFrame(table).sort_values("mean ARI", ascending=False).round(3).to_string())


def speed():
    X, _ = blobs(20_000, 16, 10)

    def loop():
        fits = (KMeans(count, random_state=0).fit_predict(X) for count in COUNTS)
        return COUNTS[int(np.argmax([sklearn.metrics.silhouette_score(X, labels) for labels in fits]))]

    ranking, ours = best_time(lambda: cg.choose_k(X, COUNTS, n_jobs=THREADS))
    count, theirs = best_time(loop)
    print(f"choose_k: {seconds(ours)}, and the loop {seconds(theirs)}: {theirs / ours:.1f}× (target 3×)")
    print(f"The loop chooses {count}, and we give {ranking.votes}")


def in_r(code, X, labels=()):
    """Return the numbers that R prints, given the matrix X and the vector of labels y."""
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(Path(folder) / "X", X)
        np.savetxt(Path(folder) / "y", labels)
        start = 'options(digits=17); X <- as.matrix(read.table("X")); y <- as.integer(scan("y", quiet=TRUE))'
        command = ["Rscript", "-e", f"{start}; {code}"]
        return np.array(
            subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout.split(), float
        )


def large_c_index():
    X, labels = blobs(100_000, 16, 10)
    return Race(lambda: metrics.c_index_score(X, labels, n_jobs=THREADS), None, X.nbytes)


def indices():
    X, labels = blobs(10_000, 16, 10)
    X += np.random.default_rng(0).normal(0, 5, X.shape)  # The clusters overlap, so no index is at its bound.
    for name, theirs in IN_CLUSTERCRIT.items():
        value, ours = best_time(partial(getattr(metrics, f"{name}_score"), X, labels, n_jobs=THREADS))
        timed = f'system.time(v <<- clusterCrit::intCriteria(X, y, "{theirs}"))[3]'
        time, expected = in_r(f"cat(min({timed}, {timed}), v[[1]])", X, labels + 1)
        differs = (
            "another definition" if name in OTHERWISE_DEFINED else f"off by {abs(value / expected - 1):.0e}"
        )
        met = "met" if time / ours >= 20 or ours < 0.005 else "MISSED"
        print(f"{name}: {seconds(ours)}, clusterCrit {seconds(time)}: {time / ours:,.0f}×, {met}; {differs}")
    peak, time = peak_beyond_input(large_c_index), best_time(large_c_index().ours, least=1)[1]
    print(f"The C-index of 100,000 × 16: {seconds(time)} and {peak / 1e6:.0f} MB (target 500 MB)")


def gap():
    sets = {
        "iris": load_iris().data,
        "wine": load_wine().data,
        "lanes": lanes(900)[0],
        "blobs": blobs(600, 16, 5)[0],
        "uniform": np.random.default_rng(0).random((400, 2)),
    }
    call = "cluster::clusGap(X, kmeans, 10, B=100, d.power=2, nstart=50, iter.max=100, verbose=FALSE)$Tab"
    for name, X in sets.items():
        found = in_r(
            f'set.seed(1); g <- {call}; cat(cluster::maxSE(g[,3], g[,4], "Tibs2001SEmax"), g[,3:4])', X
        )
        ranking, (gaps, errors) = cg.choose_k(X, range(1, 11)), found[1:].reshape(2, -1)
        print(
            f"{name}: at most {np.abs((ranking.by_k['gap'] - gaps) / errors).max():.2f} standard errors "
            f"from R; we choose {ranking.votes['gap']} and R {found[0]:.0f}"
        )


if __name__ == "__main__":
    folder, names = folder_and_parts(__doc__)
    print(hardware())
    parts = {"rules": partial(rules, folder, COUNTS), "wide_range": partial(rules, folder, WIDE_RANGE)}
    run_parts(parts | {"speed": speed, "indices": indices, "gap": gap}, names)
