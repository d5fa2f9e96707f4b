"""Check that a change of structure changes no result: same_results.py FILE.

The first run records the results of many varied calls in FILE, and later runs compare with it, bit for
bit. Only public names are used, so PYTHONPATH can point at any release. Record and compare on one machine.
"""

import argparse
import difflib
import hashlib
import json
import os
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import cluster
from sklearn.datasets import load_digits, load_iris, make_blobs, make_moons
from sklearn.mixture import GaussianMixture

import clustergauge as cg

RNG = np.random.default_rng(0)
LANES, LANE = cg.datasets.make_lanes(1500, rng=0)
X, Y = make_blobs(400, 5, centers=4, cluster_std=1.5, random_state=0)
WIDE, TOPIC = make_blobs(1300, 100, centers=6, cluster_std=7, random_state=1)
LONG, GROUP = make_blobs(14_000, 3, centers=4, cluster_std=0.7, random_state=2)
MOONS, SIDE = make_moons(500, noise=0.06, random_state=0)
FLAT, DISTANCES, NOISY = RNG.random((500, 2)), cdist(X, X), np.where(np.arange(400) % 9, Y, -1)
PLACES = pd.DataFrame(LANES[:600] / [1, 3] + [40, 178], columns=["lat", "lon"])
TABLE = pd.DataFrame(X * [1, 1, 100, 1, 1], columns=list("abcde")).assign(
    id=np.arange(400),
    kind=np.array(["tern", "auk", "gull", "skua"])[Y],
    name=[f"bird {row}" for row in range(400)],
    b=lambda table: table["b"].mask(table["id"] % 97 == 3),
)


def evaluations():
    run, kmeans = partial(partial, cg.evaluate), cluster.KMeans(4, n_init=2)
    yield run(LANES, cg.DBSCAN(0.3, min_samples=90), scale="standard", truth=LANE, stability=True)
    yield from (run(X, NOISY, noise=noise, truth=Y) for noise in ("exclude", "cluster", "singletons"))
    for metric in [
        "manhattan",
        "cosine",
        "correlation",
        "chebyshev",
        "sqeuclidean",
        "mahalanobis",
        "canberra",
    ]:
        yield run(X, kmeans, metric=metric)
    yield run(X[:90], Y[:90], metric=lambda a, b: np.abs(a - b).sum())
    yield run(DISTANCES, cluster.HDBSCAN(metric="precomputed", copy=True))
    yield run(sparse.csr_array(X), cg.DBSCAN(0.03, metric="cosine"))
    yield run(X, cluster.AgglomerativeClustering(4, metric="manhattan", linkage="average"), stability=True)
    yield run(X, GaussianMixture(4), scale="robust", columns=[0, 1, 3], rng=5)
    yield run(TABLE, "kind")
    yield run(TABLE, kmeans, truth="kind", scale="standard", ignore="e", scores=["dunn", "rand"])
    yield run(PLACES, cg.DBSCAN("90km", min_samples=12), lat="lat", lon="lon")
    yield run(PLACES, LANE[:600])
    yield run(WIDE.astype(np.float32), TOPIC)
    yield run(MOONS, SIDE)
    yield run(FLAT, kmeans, stability=True)
    yield run(np.exp(X / 2), Y // 2)
    yield run(np.tile(X[:, :1], (2, 1)), np.tile(Y - 1, 2))
    yield run(X, np.zeros(400))
    yield run(*cg.datasets.make_lanes(300_000, rng=1), scores=["silhouette", "davies_bouldin"])
    yield run(da.from_array(LONG, chunks=(4000, 3)), da.from_array(GROUP, chunks=5000))


def comparisons():
    run = partial(partial, cg.compare)
    yield run(LANES, {"lost": np.where(LANE == 2, -1, LANE), "true": LANE, "one": LANE * 0}, scale="standard")
    mixed = {"k": cluster.KMeans(4), "d": cg.DBSCAN(3), "broken": cluster.KMeans(999), "given": Y}
    yield run(X, mixed, stability=True, truth=Y)
    yield run(TABLE, {"kind": "kind", "holed": np.r_[np.nan, Y[1:] // 2]}, scale="standard")
    yield run(LONG, {"a": GROUP, "b": GROUP // 2, "c": 3 - GROUP}, scores=["silhouette"])


def searches():
    run = partial(partial, cg.search)
    yield run(LANES, scale="standard", truth=LANE)
    yield from (run(rows, stability=False) for rows in (MOONS, FLAT, load_iris().data, np.ones((50, 2))))
    yield run(load_digits().data[:600], max_clusters=14, stability=False)
    yield run(TABLE, scale="standard", min_clusters=3, max_clusters=9, min_coverage=0.8, min_cluster_size=9)
    yield run(PLACES, lat="lat", lon="lon", max_clusters=6, min_eps="20km", max_eps="300km")
    yield run(DISTANCES, metric="precomputed")
    yield run(sparse.csr_matrix(X), metric="cosine", max_clusters=6)
    yield run(X, estimator=cluster.Birch(), grid={"n_clusters": [2, 4, 5], "threshold": [0.5, -1]})
    yield run(LONG, estimator=cg.DBSCAN(), grid={"eps": [0.4, 0.8], "min_samples": [30]}, scores=[])
    for method in ("dbscan", "kmeans", "gmm", "ward"):
        yield run(LONG, methods=method, max_clusters=6, scores=["silhouette"], stability=method != "ward")


def scores():
    for name in ("silhouette", "calinski_harabasz", "davies_bouldin", "dunn", "disco", "dbcv"):
        yield partial(getattr(cg.metrics, f"{name}_score"), WIDE, TOPIC)
        yield partial(cg.metrics.cluster_scorer(name), cg.DBSCAN(3), X)
    yield partial(cg.metrics.silhouette_score, X, Y, metric="seuclidean", sample_size=99, random_state=0)
    yield partial(cg.metrics.adjusted_mutual_info_score, Y, NOISY)
    yield partial(cg.DBSCAN(90).fit_predict, WIDE)


def commands():
    TABLE.to_csv("table.csv", index=False, sep=";", decimal=",")
    np.savez("rows.npz", X=X, a=Y, b=NOISY)
    for words in (
        "dbscan table.csv --eps 0.8 --truth kind --out out.csv --seed 3",
        "score table.csv --labels kind --scale robust --columns a,c --noise cluster --out out.csv --json",
        "compare rows.npz --labels a --labels b --scores disco --jobs 1 --out out.csv",
        "search rows.npz --methods ward,kmeans --max-clusters 7 --no-stability --out out.csv",
    ):
        yield partial(command, words)


def command(words):
    done = subprocess.run([sys.executable, "-m", "clustergauge", *words.split()], capture_output=True)
    return [done.returncode, *done.stdout.decode().splitlines(), digest(Path("out.csv").read_bytes())]


def digest(content):
    return hashlib.sha256(content).hexdigest()


def columns_of(table):
    return [f"{name} {cells.dtype} {digest(repr(cells.to_dict()).encode())}" for name, cells in table.items()]


def everything_in(result, report=True):
    if not isinstance(result, cg.Evaluation | cg.Ranking):
        return result.tolist() if isinstance(result, np.ndarray) else result
    found = {"json": result.to_dict(), "text": repr(result).splitlines(), "command": result.command}
    if report:
        result.to_html("report.html")
        lines = Path("report.html").read_text("utf-8").splitlines()
        found["report"] = [digest(line.encode()) if "base64" in line else line for line in lines]
    if isinstance(result, cg.Ranking):
        results = [everything_in(each, report=False) for each in (result.best, *result.alternatives)]
        return found | {"table": columns_of(result.table), "results": results}
    labels = digest(repr(np.asarray(result.labels).tolist()).encode())
    return found | {"labels": labels, "tables": columns_of(result.points) + columns_of(result.clusters)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=lambda name: Path(name).absolute())
    file, found = parser.parse_args().file, {}
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for group in (evaluations, comparisons, searches, scores, commands):
            for place, call in enumerate(group()):
                found[f"{group.__name__} {place}"] = json.dumps(everything_in(call()), indent=0).splitlines()
        os.chdir(file.parent)
    if not file.exists():
        file.write_text(json.dumps(found))
        print(f"Recorded {len(found)} calls of {cg.__file__}")
        return False
    recorded = json.loads(file.read_text())
    changed = [name for name in recorded if found.get(name) != recorded[name]]
    for name in changed:
        print(*list(difflib.unified_diff(recorded[name], found.get(name, []), name, n=1))[:30], sep="\n")
    print(f"{len(recorded) - len(changed)} of {len(recorded)} calls give the same bits")
    return bool(changed)


if __name__ == "__main__":
    sys.exit(main())
