"""Saved models and groups: how well rows are assigned, how often drift is called, and how fast.

    make bench RUN="production.py FOLDER [accuracy] [drift] [generated] [speed] [frames]"

The folder is that of ``real_sets.py`` and ``mixed.py``. SEED=N in the environment draws other splits.
"""

import os
import tempfile
from functools import partial

import numpy as np
import pandas as pd
from mixed import real_tables
from real_sets import folder_and_parts, run_parts, sets_in
from sklearn import cluster, metrics
from sklearn.datasets import make_blobs
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits
from timing import THREADS, best_time, hardware, seconds

import clustergauge as cg
from clustergauge.geometry.space import Space

SEED = int(os.environ.get("SEED", "1"))  # the rules were developed on the splits of seed 0
SPLITS, SMALL_BATCH, LARGE_BATCH = 20, 200, 200_000
CLASSIC = ["silhouette", "calinski_harabasz", "davies_bouldin"]


def model_of(X, labels, **space):
    with tempfile.TemporaryDirectory() as folder:
        cg.evaluate(X, labels, scores=[], **space).save(f"{folder}/model.cgm")
        return cg.load(f"{folder}/model.cgm")


def labelled_sets(folder):
    yield from ((task.name, task.X, task.y, task.space) for task in sets_in(folder))
    yield from ((name, table, y, {"metric": "gower"}) for name, table, y in real_tables(folder))


def rows(X, which):
    return X.iloc[which] if isinstance(X, pd.DataFrame) else X[which]


def halves(n_rows, count=SPLITS):
    for split in range(count):
        order = np.random.default_rng([SEED, split]).permutation(n_rows)
        yield order[: n_rows // 2], order[n_rows // 2 :]


def by_neighbours(X, y, first, second, space):
    if space["metric"] == "gower":
        whole = Space.of(X, "gower")
        distances = whole.distance.rdists(whole.pack(np.arange(len(y))), whole.pack(first))
        return (
            KNeighborsClassifier(15, metric="precomputed")
            .fit(distances[first], y[first])
            .predict(distances[second])
        )
    X = StandardScaler().fit(X[first]).transform(X) if space["scale"] == "standard" else X
    return KNeighborsClassifier(15, metric=space["metric"]).fit(X[first], y[first]).predict(X[second])


def accuracy(folder):
    print(
        "| Set | Accuracy | 15 neighbours | Worst split's difference | Novel | Worst split's |\n"
        + "| --- " * 6
        + "|"
    )
    for name, X, y, space in labelled_sets(folder):
        found = []
        for first, second in halves(len(y), 5):
            labels = model_of(rows(X, first), y[first], **space).assign(rows(X, second)).labels
            labels = pd.Series(labels).fillna(-1).to_numpy(int)  # a row with no value counts as novel here
            peer, accepted = by_neighbours(X, y, first, second, space), labels >= 0
            found.append(
                [*(np.mean((each == y[second])[accepted]) for each in (labels, peer)), 1 - accepted.mean()]
            )
        ours, theirs, novel = np.array(found).T
        figures = f"{ours.mean():.3f} | {theirs.mean():.3f} | {(ours - theirs).min():+.3f}"
        print(f"| {name} | {figures} | {novel.mean():.1%} | {novel.max():.1%} |", flush=True)


def with_a_quarter_of_the_share(y, second, largest):
    own, others = second[y[second] == largest], second[y[second] != largest]
    share = len(own) / len(second) / 4
    return np.concatenate([own[: round(len(others) * share / (1 - share))], others])


def drift(folder):
    titles = [
        "Same, 200 rows",
        "Same, the whole half",
        "Largest class is new",
        "… as a new group",
        "Its share falls",
    ]
    print(f"| Set | {' | '.join(titles)} |\n" + "| --- " * 6 + "|")
    means = []
    for name, X, y, space in labelled_sets(folder):
        largest, found = np.bincount(y).argmax(), []
        for first, second in halves(len(y)):
            whole, others = model_of(rows(X, first), y[first], **space), first[y[first] != largest]
            same = [whole.assign(rows(X, part)).drifted for part in (second[:SMALL_BATCH], second)]
            new = model_of(rows(X, others), y[others], **space).assign(rows(X, second))
            fallen = whole.assign(rows(X, with_a_quarter_of_the_share(y, second, largest)))
            found.append([*same, new.drifted, len(new.new_groups) > 0, fallen.drifted])
        means.append(np.mean(found, axis=0))
        print(f"| {name} |", " | ".join(f"{share:.0%}" for share in means[-1]), "|", flush=True)
    print("| All |", " | ".join(f"{share:.1%}" for share in np.mean(means, axis=0)), "|")


def blobs(n_rows, seed, spread=1.0, width=16):
    return make_blobs(n_rows, width, centers=10, cluster_std=spread, random_state=seed)


def generated():
    kinds = {
        "Lanes with noise": (lambda n, seed: cg.datasets.make_lanes(n, seed), {"scale": "standard"}),
        "Ten blobs in 16 columns": (blobs, {}),
        "Ten that overlap, in 4": (partial(blobs, spread=3, width=4), {}),
        "Customers": (
            lambda n, seed: cg.datasets.make_customers(n, seed),
            {"metric": "gower", "log": "spend"},
        ),
    }
    print(
        f"| Rows | Saved from | Drifted at {SMALL_BATCH} | at {LARGE_BATCH:,} | Novel |\n"
        + "| --- " * 5
        + "|"
    )
    for name, (make, space) in kinds.items():
        for n_first, splits in ((500, SPLITS), (5000, SPLITS), (LARGE_BATCH, SPLITS // 4))[
            : 2 if "log" in space else 3
        ]:
            found = []
            for split in range(splits // 2 if "log" in space else splits):
                X, y = make(n_first + LARGE_BATCH, 1000 * SEED + split)
                model = model_of(X[:n_first], y[:n_first], **space)
                small, large = model.assign(X[-SMALL_BATCH:]), model.assign(X[n_first:])
                found.append([small.drifted, large.drifted, large.novel["share"]])
            small, large, novel = np.sum(found, axis=0)
            print(
                f"| {name} | {n_first:,} | {small:.0f} of {len(found)} | {large:.0f} of {len(found)} |",
                f"{novel / len(found):.1%} |",
                flush=True,
            )


def speed(folder):
    def pendigits(n_rows, seed):
        """Saved from real rows; the million are those of the other half, a little shaken."""
        task, rng = (
            next(task for task in sets_in(folder) if task.name == "pendigits"),
            np.random.default_rng(seed),
        )
        (first, second), *_ = halves(len(task.y), 1)
        later = rng.choice(second, n_rows - len(first))
        shaken = task.X[later] + rng.normal(size=(len(later), 16))
        return np.vstack([task.X[first], shaken]), task.y[np.r_[first, later]]

    print(hardware(), end="\n\n")
    print(
        "| 1,000,000 × 16 | Saved from | Ours | scikit-learn | Speed-up | Accuracy | Its |\n"
        + "| --- " * 7
        + "|"
    )
    for name, make, n_first in [
        ("Pendigits", pendigits, 1500),
        ("Ten blobs", blobs, 2000),
        ("Ten blobs", blobs, 20_000),
        ("Ten that overlap", partial(blobs, spread=6), 2000),
        ("Ten that overlap", partial(blobs, spread=6), 20_000),
    ]:
        X, y = make(n_first + 1_000_000, SEED)
        model, peer = (
            model_of(X[:n_first], y[:n_first]),
            KNeighborsClassifier(15).fit(X[:n_first], y[:n_first]),
        )
        with threadpool_limits(THREADS):
            found, ours = best_time(partial(model.assign, X[n_first:]))
            labels, theirs = best_time(partial(peer.predict, X[n_first:]), least=1)
        right = (
            f"{np.mean((each == y[n_first:])[found.labels >= 0]):.3f}" for each in (found.labels, labels)
        )
        ratio = f"{theirs / ours:.1f}×" + " **missed**" * (theirs / ours < 5)
        print(
            "|",
            " | ".join([name, f"{n_first:,}", seconds(ours), seconds(theirs), ratio, *right]),
            "|",
            flush=True,
        )


def frames(count=1000, size=2000, eps=0.35, min_samples=40):
    points = np.concatenate([cg.datasets.make_lanes(size, frame)[0] for frame in range(count)])
    table = pd.DataFrame(points, columns=["x", "y"]).assign(frame=np.arange(count).repeat(size))

    def loop():
        found = []
        for _, frame in table.groupby("frame"):
            X = StandardScaler().fit_transform(frame[["x", "y"]].to_numpy())
            labels = cluster.DBSCAN(eps, min_samples=min_samples).fit_predict(X)
            scores = (
                getattr(metrics, f"{name}_score")(X[labels >= 0], labels[labels >= 0]) for name in CLASSIC
            )
            found.append((labels, list(scores)))
        return np.concatenate([labels for labels, _ in found]), np.array([scores for _, scores in found])

    run = partial(
        cg.evaluate_by, table, cg.DBSCAN(eps, min_samples=min_samples), by="frame", scale="standard"
    )
    with threadpool_limits(THREADS):
        found, ours = best_time(partial(run, scores=CLASSIC))
        (labels, scores), theirs = best_time(loop, least=1)
        whole = best_time(run, least=1)[1]
    difference = np.abs(found.table[CLASSIC].to_numpy() / scores - 1).max()
    print(
        f"{hardware()}\n\n{count:,} frames of {size:,}: {seconds(ours)} "
        f"beside the loop's {seconds(theirs)}, {theirs / ours:.1f}×."
    )
    print(f"{np.count_nonzero(found.labels != labels)} labels differ, and scores by {difference:.0e}.")
    print(f"With every score and the verdicts: {seconds(whole)}.")


if __name__ == "__main__":
    folder, names = folder_and_parts(__doc__)
    with_folder = {part.__name__: partial(part, folder) for part in (accuracy, drift, speed)}
    run_parts(with_folder | {"generated": generated, "frames": frames}, names)
