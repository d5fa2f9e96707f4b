"""How well planted faults are found in real data: trust.py FOLDER [rows] [clusters] [masses] [maps] [large].

``real_sets.py`` gives the folder's layout. Each set is used as it is, with its classes made unequal, and
blurred by noise. Figures are means over the sets. "large" needs Linux.
"""

import multiprocessing
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from real import embeddings, rows_of
from real_sets import folder_and_parts, run_parts, sets_in, unequal
from timing import THREADS, hardware, memory_field

import clustergauge as cg

SEEDS, WRONG = 4, 0.1
SMALLEST_DAMAGED, JUNK_SHARE, FEWEST_JUNK = 30, 0.04, 20
BLUR, BLUR_WHEN_WIDE, WIDE = 0.5, 1.6, 300  # in standard deviations; noise in many columns mostly cancels
LARGE = 100_000, 384, 100


def forms_of(task):
    rng = np.random.default_rng(1)
    X, y = unequal(rng, task.X, task.y)
    spread = task.X.std(axis=0) if task.space["scale"] == "standard" else np.sqrt(task.X.var(axis=0).mean())
    noise = (BLUR_WHEN_WIDE if task.X.shape[1] >= WIDE else BLUR) * spread * rng.normal(size=task.X.shape)
    yield "as it is", task
    yield "unequal", task._replace(X=X, y=np.unique(y, return_inverse=True)[1])
    yield "blurred", task._replace(X=task.X + noise)


def judged(task, labelings, scores=()):
    """In one comparison, so that the labelings share their neighbours."""
    ranking = cg.compare(task.X, labelings, scores=list(scores), n_jobs=THREADS, **task.space)
    return {result.name: result for result in (ranking.best, *ranking.alternatives)}


def by_cleanlab(X, labels, model):
    """As its manual has it: probabilities from five folds, and the default filter."""
    from cleanlab.filter import find_label_issues
    from sklearn.model_selection import cross_val_predict

    chances = cross_val_predict(model, X, labels, cv=5, method="predict_proba")
    return find_label_issues(labels, chances, n_jobs=1), chances.argmax(axis=1)


def misfiled_rows(task):
    from sklearn.linear_model import LogisticRegression
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    y, count, X = task.y, task.y.max() + 1, rows_of(task)
    rngs = map(np.random.default_rng, range(SEEDS))
    wrong = (
        np.where(rng.random(len(y)) < WRONG, (y + rng.integers(1, count, len(y))) % count, y) for rng in rngs
    )
    labelings = {str(seed): labels for seed, labels in enumerate(wrong)}
    linear = LogisticRegression(max_iter=300)
    peers = {
        "cleanlab, 15 neighbours": KNeighborsClassifier(15),
        "cleanlab, logistic": linear if task.kind == "text" else make_pipeline(StandardScaler(), linear),
    }
    for name, result in judged(task, labelings, ["silhouette"]).items():
        points, planted = result.points, labelings[name] != y
        found = {
            "ours": (points["misfiled"].to_numpy(), points["suggested_cluster"].fillna(-1).to_numpy()),
            "silhouette below 0": (points["silhouette"].to_numpy() < 0, points["nearest_cluster"].to_numpy()),
            **{peer: by_cleanlab(X, labelings[name], model) for peer, model in peers.items()},
        }
        for method, (flagged, suggested) in found.items():
            caught = flagged & planted
            yield {
                "of": method,
                "precision": caught.sum() / max(flagged.sum(), 1),
                "recall": caught.sum() / planted.sum(),
                "right suggestion": np.sum((suggested == y)[caught]) / max(caught.sum(), 1),
            }


def damaged_clusters(task):
    """Classes are halved, merged, cut, and clusters made of rows from everywhere or of three classes."""
    from sklearn.cluster import KMeans

    y, large = task.y, np.flatnonzero(np.bincount(task.y) >= SMALLEST_DAMAGED)
    twin, junk = y.max() + 1, y.max() + 2
    labelings, wanted = {"true": y}, []
    for seed in range(SEEDS if len(large) >= 4 else 0):
        rng = np.random.default_rng(seed)
        halved, kept, merged = chosen = rng.choice(large, 3, replace=False)
        labels, cut, mixed = np.where(y == merged, kept, y), y.copy(), y.copy()
        labels[(y == halved) & (rng.random(len(y)) < 0.5)] = twin
        labels[rng.choice(len(y), max(FEWEST_JUNK, int(JUNK_SHARE * len(y))), replace=False)] = junk
        cut[y == halved] = np.where(
            KMeans(2, random_state=0).fit_predict(rows_of(task)[y == halved]), twin, halved
        )
        for each in chosen:
            mixed[rng.choice(np.flatnonzero(y == each), SMALLEST_DAMAGED // 3, replace=False)] = junk
        labelings |= {f"damaged {seed}": labels, f"cut {seed}": cut, f"mixed {seed}": mixed}
        wanted += [
            ("halved at random", f"damaged {seed}", twin, "merge", halved),
            ("two merged", f"damaged {seed}", kept, "split", None),
            ("from everywhere", f"damaged {seed}", junk, "scattered", None),
            ("cut by k-means", f"cut {seed}", twin, "merge", halved),
            ("from three classes", f"mixed {seed}", junk, "scattered", None),
        ]
    tables = {name: result.clusters.set_index("label") for name, result in judged(task, labelings).items()}
    for fault, name, label, status, partner in wanted:
        row = tables[name].loc[label]
        found = row["status"] == status and (partner is None or row["merge_with"] == partner)
        yield {"of": fault, "found": float(found)}
    for status in ("sound", "merge", "split", "scattered", "unsure"):
        yield {"of": f"true class is {status}", "found": np.mean(tables["true"]["status"] == status)}


def report(sets, trials):
    rows = [
        {"form": form, "set": task.name, **row}
        for each in sets
        for form, task in forms_of(each)
        for row in trials(task)
    ]
    by_set = pd.DataFrame(rows).groupby(["of", "form", "set"], sort=False).mean(numeric_only=True)
    print(by_set.groupby(["of", "form"], sort=False).mean().round(3).to_string(), "\n", flush=True)


def masses():
    """Data with no groups: whole, it must not be split, and no slice of it is sound."""
    from sklearn.cluster import KMeans

    rng, whole, slices = np.random.default_rng(0), [], []
    draws = (rng.standard_normal, rng.random, rng.standard_exponential, lambda shape: rng.poisson(2, shape))
    for shape in ((n_rows, width) for n_rows in (300, 2000) for width in (1, 2, 3, 5, 10, 30, 200)):
        for X in (
            draw(shape) * stretch for draw in draws for stretch in (1, np.arange(1, shape[1] + 1) ** -0.7)
        ):
            ranking = cg.compare(X, {k: KMeans(k) for k in (1, 2, 4, 12)}, scores=[], n_jobs=THREADS)
            for result in (ranking.best, *ranking.alternatives):
                (slices if result.n_clusters > 1 else whole).extend(result.clusters["status"])
    for name, statuses in (("whole masses", whole), ("k-means slices", slices)):
        print(f"{len(statuses)} {name}:", pd.Series(statuses).value_counts(normalize=True).round(3).to_dict())


def maps(sets):
    """The share of a row's ten nearest on the map that are of its class."""
    from sklearn.decomposition import PCA
    from sklearn.manifold import TSNE
    from sklearn.neighbors import NearestNeighbors

    rows = []
    for task in sets:
        drawn = cg.evaluate(task.X, task.y, scores=[], **task.space)._picture.map
        X, y = rows_of(task)[drawn.rows], task.y[drawn.rows]
        ways = {
            "ours": lambda _, drawn=drawn: drawn.points,
            "t-SNE": TSNE(random_state=0).fit_transform,
            "PCA": PCA(2).fit_transform,
        }
        for name, draw in ways.items():
            start, points = time.perf_counter(), draw(X)
            seconds, nearest = (
                time.perf_counter() - start,
                NearestNeighbors(n_neighbors=10).fit(points).kneighbors()[1],
            )
            rows.append({"map": name, "own class": np.mean(y[nearest] == y[:, None]), "seconds": seconds})
    print(pd.DataFrame(rows).groupby("map").mean().round(3).to_string(), "\n")


def _save_large(folder):
    task, rng = embeddings(*LARGE), np.random.default_rng(0)
    words = rng.zipf(1.3, (len(task.y), 40)) % 30_000
    texts = (
        " ".join(f"w{word}" for word in row) + f" topic{topic}"
        for row, topic in zip(words, task.y, strict=True)
    )
    np.savez(folder / "large.npz", X=task.X, y=task.y)
    (folder / "texts.txt").write_text("\n".join(texts))


def _evaluate_large(folder, metric):
    stored, texts = np.load(folder / "large.npz"), (folder / "texts.txt").read_text().splitlines()
    X, start = stored["X"], time.perf_counter()
    result = cg.evaluate(X, stored["y"], metric=metric, describe=texts, n_jobs=THREADS)
    result.to_html(folder / "report.html")
    named = np.mean(
        [words[:1] == [f"topic{label}"] for label, words in result.clusters[["label", "keywords"]].to_numpy()]
    )
    print(
        f"{metric}: {time.perf_counter() - start:.1f} s, peak {memory_field('VmHWM') / 1e6:.0f} MB for an "
        f"input of {X.nbytes / 1e6:.0f} MB, page {(folder / 'report.html').stat().st_size / 1e6:.2f} MB, "
        f"{named:.0%} named by their word, {result.status_counts}",
        flush=True,
    )


def large():
    """Each in a fresh process, whose peak holds Python, the libraries and the input."""
    print(hardware())
    with tempfile.TemporaryDirectory() as name:
        _save_large(Path(name))
        for metric in ("cosine", "euclidean"):
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                pool.apply(_evaluate_large, (Path(name), metric))


def main():
    folder, names = folder_and_parts(__doc__)
    sets = list(sets_in(folder))
    parts = {
        "rows": lambda: report(sets, misfiled_rows),
        "clusters": lambda: report(sets, damaged_clusters),
        "masses": masses,
        "maps": lambda: maps(sets),
        "large": large,
    }
    run_parts(parts, names)


if __name__ == "__main__":
    main()
