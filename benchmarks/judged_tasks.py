"""Good, poor and damaged labelings of many sets, to which the statuses, verdict and quality are fitted.

The real sets and their folds are those of ``broad_tasks.py``. The generated ones add shapes, coded tables
and data with no groups. A set with no groups has the classes ``None``.
"""

import itertools
import zlib
from pathlib import Path

import generated
import mixed_tables
import numpy as np
from broad_tasks import FOLDS, n_classes, tasks_in
from real_sets import Task
from sklearn.cluster import HDBSCAN, KMeans

from clustergauge.cluster.leiden import leiden
from clustergauge.geometry.axes import GROUP_AXES, axes_of

PLAIN, GOWER = {"metric": "euclidean", "scale": "none"}, {"metric": "gower", "scale": "none"}
DRAWS = "few_classes", "half_the_classes", "unequal", "with_strays", "small_classes"
REAL = "whole", "drawn"  # the kinds of task that come from real sets
MOST_ROWS = 20_000
RESOLUTIONS = 0.25, 1, 4
NARROW = 5  # HDBSCAN is quick in up to this many columns.


def _generator(name):
    return np.random.default_rng(zlib.crc32(name.encode()))


def one_gaussian_like(task):
    """Rows with the mean and covariance of a set's, and no groups."""
    X = task.X[:6000]
    mass = _generator(task.name).multivariate_normal(X.mean(axis=0), np.cov(X.T), len(X), method="eigh")
    return Task(
        f"{task.name}/gaussian", "no groups, like a real set", mass.astype(np.float32), None, task.space
    )


def real_tasks(folders):
    for fold, task in tasks_in(folders):
        draw = task.name.partition("/")[2]
        if task.kind == "generated":
            yield from [(fold, task._replace(kind="generated blobs"))] * (int(draw) % 2)
        elif not draw:
            yield fold, task._replace(kind="whole")
            yield fold, one_gaussian_like(task)
        elif draw in DRAWS and len(task.y) <= 5000 and zlib.crc32(task.name.encode()) % 3:
            yield fold, task._replace(kind="drawn")


def generated_tasks(seed=1):
    """The seed is not that of ``verdicts.py``, which therefore measures other sets."""
    shapes = (each[:3] for each in generated.with_groups(seed))
    sliced = ((name, X) for name, X, _ in generated.sliced_masses(seed))
    families = {
        "shapes": shapes,
        "coded groups": generated.coded_groups(seed),
        "small groups": (each for each in generated.many_groups(seed) if len(each[1]) <= MOST_ROWS),
        "no groups": ((*each, None) for each in itertools.chain(generated.with_one_group(seed), sliced)),
        "no groups, coded": ((*each, None) for each in generated.coded_one_group(seed)),
        "mixed": mixed_tables.tables(mixed_tables.WITH, 8, seed),
        "no groups, mixed": mixed_tables.tables(mixed_tables.WITHOUT, 8, seed),
    }
    for kind, sets in families.items():
        for at, (name, X, y) in enumerate(sets):
            yield at % FOLDS, Task(f"{kind}/{at} {name}", kind, X, y, GOWER if "mixed" in kind else PLAIN)


def judged_tasks(folders):
    """Yield each task with its fold's number, and any labelings that a folder keeps as pools/NAME.npz."""
    for fold, task in itertools.chain(real_tasks(folders), generated_tasks()):
        paths = (Path(folder) / "pools" / f"{task.name.removesuffix('_again')}.npz" for folder in folders)
        pools = (dict(np.load(path)) for path in paths if task.kind == "whole" and path.exists())
        yield fold, task, next((pool for pool in pools if {*map(len, pool.values())} == {len(task.X)}), {})


def planted(y, rng):
    """The classes with one halved at random, two merged, and a cluster of rows from everywhere."""
    halved, kept, merged = rng.choice(np.flatnonzero(np.bincount(y[y >= 0]) >= 30), 3, replace=False)
    labels = np.where(y == merged, kept, y)
    labels[(y == halved) & (rng.random(len(y)) < 0.5)] = y.max() + 1
    labels[rng.choice(len(y), max(20, len(y) // 25), replace=False)] = y.max() + 2
    return labels


def labelings_of(task, space):
    """Return a task's labelings by name. ``space`` holds its rows."""
    rng, y, n_rows = _generator(task.name), task.y, space.n_rows
    points = axes_of(space, GROUP_AXES).points.astype(np.float32)
    count = int(rng.integers(3, 13)) if y is None else n_classes(task)
    counts = {"few": max(count // 2, 2), "true_k": count, "many": 2 * count}
    if y is None:
        counts["many"] = n_rows // rng.choice([3, 20, 60]) + 2
    found = {
        f"kmeans_{name}": KMeans(min(k, n_rows // 2, 500), n_init=1, max_iter=30, random_state=0).fit_predict(
            points
        )
        for name, k in counts.items()
    }
    found |= {f"leiden_{each}": leiden(space.coordinates(), each, 15, False, 1) for each in RESOLUTIONS}
    if points.shape[1] <= NARROW:
        smallest = min(int(rng.choice([5, 15, 40])), n_rows // 4)
        found["hdbscan"] = HDBSCAN(smallest, copy=True).fit_predict(points)
    if y is not None:
        base = found["kmeans_true_k"]
        found["damaged"] = np.where(rng.random(n_rows) < rng.uniform(0.1, 0.7), rng.permutation(base), base)
        found |= {"shuffled": rng.permutation(base), "classes": y}
        if np.sum(np.bincount(y[y >= 0]) >= 30) >= 4:
            found["planted"] = planted(y, rng)
    return found
