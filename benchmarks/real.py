"""How well search() and compare() choose on real data: real.py FOLDER [choice] [drawn] [cost] [large].

``real_sets.py`` gives the folder's layout. Quality is the adjusted Rand index against the classes, with
strays left out and each predicted noise row alone. "cost" and "large" run each call in a fresh process, and
need Linux.
"""

import multiprocessing
import time
import warnings

import numpy as np
import pandas as pd
from real_sets import Task, drawn_from, folder_and_parts, run_parts, sets_in
from timing import THREADS, hardware, memory_field

NEIGHBOURS, UMAP_AXES, SMALLEST_CLUSTER = 15, 5, 10  # as BERTopic sets UMAP and HDBSCAN
RESOLUTIONS, COUNTS = (0.1, 0.25, 0.5, 1, 2, 4), (2, 3, 4, 6, 8, 12, 16, 24, 32)
LARGE = ((25_000, 384, 40), (100_000, 384, 40))  # rows, columns and topics


def rows_of(task):
    X = task.X
    if task.space["scale"] == "standard":
        X = (X - X.mean(axis=0)) / np.where(X.std(axis=0) > 0, X.std(axis=0), 1)
    return X / np.linalg.norm(X, axis=1, keepdims=True) if task.space["metric"] == "cosine" else X


def ours(task):
    import clustergauge as cg

    return cg.search(task.X, n_jobs=THREADS, **task.space)


def umap_hdbscan(task):
    from sklearn.cluster import HDBSCAN
    from umap import UMAP

    reduced = UMAP(NEIGHBOURS, UMAP_AXES, min_dist=0, random_state=0).fit_transform(rows_of(task))
    return HDBSCAN(SMALLEST_CLUSTER, copy=True).fit_predict(reduced)


def leidens(task):
    """As Scanpy runs it: UMAP's graph of 15 neighbours, and leidenalg."""
    import igraph
    import leidenalg
    from umap.umap_ import fuzzy_simplicial_set

    graph = fuzzy_simplicial_set(rows_of(task), NEIGHBOURS, np.random.RandomState(0), "euclidean")[0].tocoo()
    upper = graph.row < graph.col
    network = igraph.Graph(len(task.X), np.column_stack([graph.row, graph.col])[upper].tolist())
    kind, weights = leidenalg.RBConfigurationVertexPartition, graph.data[upper].tolist()
    return {
        f"Leiden at {resolution}": np.array(
            leidenalg.find_partition(
                network, kind, weights=weights, resolution_parameter=resolution, seed=0
            ).membership
        )
        for resolution in RESOLUTIONS
    }


def quality(task, labels):
    from sklearn.metrics import adjusted_rand_score

    alone = np.where(labels < 0, labels.max() + 1 + np.arange(len(labels)), labels)
    return adjusted_rand_score(task.y[task.y >= 0], alone[task.y >= 0])


def choices(task):
    """Compare chooses among the peers' labelings, none of which is ours."""
    from scipy.stats import spearmanr
    from sklearn.cluster import AgglomerativeClustering, KMeans
    from sklearn.metrics import silhouette_score

    import clustergauge as cg

    X, count, found = rows_of(task), len(set(task.y) - {-1}), ours(task)
    k_means = [KMeans(k, random_state=0).fit_predict(X) for k in COUNTS if k < len(X)]
    pool = leidens(task) | {
        "UMAP, HDBSCAN": umap_hdbscan(task),
        "k-means by silhouette": max(k_means, key=lambda labels: silhouette_score(X, labels)),
        "k-means, told k": KMeans(count, n_init=3, random_state=0).fit_predict(X),
        "Ward, told k": AgglomerativeClustering(count).fit_predict(X),
    }
    order = cg.compare(task.X, pool, scores=[], **task.space).table["name"]
    qualities = {name: quality(task, pool[name]) for name in order}
    levels = [quality(task, result.labels) for result in (found.best, *found.alternatives[:2])]
    shown = ("Leiden at 1", "Leiden at 0.5", "UMAP, HDBSCAN", "k-means by silhouette", "k-means, told k")
    return {
        "search": levels[0],
        "best of three": max(levels),
        **{name: qualities[name] for name in shown},
        "compare": qualities[order[0]],
        "best of pool": max(qualities.values()),
        "rank correlation": spearmanr(list(qualities.values()), -np.arange(len(order))).statistic,
    }


def report(tasks, kind_of):
    rows = {}
    for task in tasks:
        rows[task.name] = {"kind": kind_of(task), **choices(task)}
        print(f"{task.name:40} {rows[task.name]['search']:.2f}", flush=True)
    table = pd.DataFrame(list(rows.values()))
    means = table.groupby("kind").mean().T.assign(all=table.mean(numeric_only=True))
    print(f"\nMeans over {len(table)} tasks\n{means.round(3).to_string()}\n")


def _measured(function, task):
    warnings.simplefilter("ignore")
    start = time.perf_counter()
    found = function(task)
    took, labels = time.perf_counter() - start, found.best.labels if function is ours else found
    return took, memory_field("VmHWM") / 1e6, quality(task, labels)


def fresh(function, task):
    """Seconds with imports, the process's peak in MB, and the quality."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(_measured, (function, task))


def costs(tasks, functions, repeats):
    names = [f"{function.__name__} {what}" for function in functions for what in ("s", "MB", "ARI")]
    print(f"{hardware()}\n{'':24}", *(f"{name:>17}" for name in names))
    for task in tasks:
        runs = [[fresh(function, task) for function in functions] for _ in range(repeats)]
        print(f"{task.name:24}", *(f"{cell:17.2f}" for cell in np.min(runs, axis=0).ravel()), flush=True)


def embeddings(n_rows, n_columns, n_topics):
    """Topics of unequal size and of varying strength, in noise."""
    rng = np.random.default_rng(0)
    y = rng.choice(n_topics, n_rows, p=rng.dirichlet(np.full(n_topics, 4)))
    X = rng.standard_normal((n_topics, n_columns), np.float32)[y]
    X *= rng.uniform(0.3, 0.8, (n_rows, 1)).astype(np.float32)
    X += rng.standard_normal(X.shape, np.float32)
    return Task(f"{n_rows:,} × {n_columns}", "generated", X, y, {"metric": "cosine", "scale": "none"})


def main():
    folder, names = folder_and_parts(__doc__)
    sets = list(sets_in(folder))
    parts = {
        "choice": lambda: report(sets, lambda task: task.kind),
        "drawn": lambda: report(
            (task for each in sets for task in drawn_from(each)), lambda task: task.name.partition("/")[2]
        ),
        # The better of two runs, so that neither side is timed while it fills a cache.
        "cost": lambda: costs(sets, (ours, umap_hdbscan), repeats=2),
        "large": lambda: costs((embeddings(*shape) for shape in LARGE), (ours,), repeats=1),
    }
    run_parts(parts, names)


if __name__ == "__main__":
    main()
