"""Tables with categories and missing values: the choice of ``search``, its verdicts, and its speed.

    make bench RUN="mixed.py FOLDER [choice] [drawn] [verdicts] [counts] [speed]"

The folder's ``index.json`` lists sets. One of the kind ``mixed`` has a CSV ``file`` with a ``truth`` column.
"""

import json
import time
from pathlib import Path

import numpy as np
import pandas as pd
from mixed_tables import WITH, WITHOUT, observed, tables
from real_sets import folder_and_parts, run_parts, sets_in
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score, silhouette_score
from timing import THREADS, Race, best_time, hardware, peak_beyond_input, seconds

import clustergauge as cg
from clustergauge.hierarchy.agreement import match

PEER_COUNTS, PEER_ROWS = range(2, 11), 1500
DRAWS, NULL_DRAWS = 8, 20
SEED = 1  # the rules were developed on the tables of seed 0


def real_tables(folder):
    for entry in json.loads((Path(folder) / "index.json").read_text()):
        if entry["kind"] == "mixed":
            table = pd.read_csv(Path(folder) / entry["file"])
            yield entry["name"], table.drop(columns="truth"), pd.factorize(table["truth"])[0]


def drawn_tables(folder):
    """Parts of each real table, and the narrow numeric sets with some columns cut into levels."""
    rng = np.random.default_rng(0)
    for _, table, y in real_tables(folder):
        for _ in range(max(y.max() // 3, 1)):
            kept = np.isin(y, rng.permutation(y.max() + 1)[: rng.integers(y.max() // 3 + 2, y.max() + 2)])
            yield "parts of real tables", table.loc[kept, rng.random(table.shape[1]) < 0.8], y[kept]
    for task in (each for each in sets_in(folder) if each.X.shape[1] <= 70):
        rows = rng.permutation(len(task.y))[:700]
        X = task.X[rows][:, task.X[rows].std(axis=0) > 0][:, :20].astype(float)
        for numbers in (0, 0.5):
            yield f"{numbers:.0%} numbers", pd.DataFrame(observed(rng, X, numbers)), task.y[rows]


def drawn(folder):
    found = [
        (kind, match(y, np.asarray(cg.search(table, metric="gower", scores=[], stability=False).best.labels)))
        for kind, table, y in drawn_tables(folder)
    ]
    print(pd.DataFrame(found, columns=["tables", "search"]).groupby("tables")["search"].agg(["mean", "size"]))


def split(table):
    """The numbers, and the other columns as codes with NaN for a gap."""
    numbers = table.select_dtypes("number").astype(float)
    others = table.drop(columns=numbers.columns)
    codes = pd.DataFrame({name: pd.factorize(column)[0] for name, column in others.items()}, table.index)
    return numbers, codes.mask(codes < 0)


def one_hot_kmeans(table):
    numbers, codes = split(table)
    flags = [pd.get_dummies(column) for _, column in codes.items()]
    X = pd.concat([((numbers - numbers.mean()) / numbers.std()).fillna(0), *flags], axis=1).to_numpy(float)
    fits = (KMeans(count, n_init=10, random_state=0).fit_predict(X) for count in PEER_COUNTS)
    return max(fits, key=lambda labels: silhouette_score(X, labels))


def gower_matrix(table):
    """The package takes no missing values, so they get the median or the commonest value."""
    import gower

    numbers, codes = split(table)
    filled = pd.concat(
        [numbers.fillna(numbers.median()), codes.apply(lambda x: x.fillna(x.mode()[0]))], axis=1
    )
    return gower.gower_matrix(filled.to_numpy(float), cat_features=filled.columns.isin(codes.columns))


def gower_kmedoids(table):
    import kmedoids

    distances = gower_matrix(table)
    fits = (kmedoids.fasterpam(distances, count, random_state=0).labels for count in PEER_COUNTS)
    return max(fits, key=lambda labels: silhouette_score(distances, labels, metric="precomputed"))


def stepmix(table):
    """With the count of the best integrated completed likelihood."""
    from stepmix import StepMix
    from stepmix.utils import get_mixed_descriptor

    numbers, codes = split(table)
    both = pd.concat([(numbers - numbers.mean()) / numbers.std(), codes], axis=1)
    kinds = {"continuous_nan": list(numbers), "categorical_nan": list(codes)}
    X, parts = get_mixed_descriptor(both, **{kind: names for kind, names in kinds.items() if names})
    fits = (
        StepMix(count, measurement=parts, n_init=3, random_state=0, progress_bar=0).fit(X)
        for count in PEER_COUNTS
    )
    return min(fits, key=lambda model: model.bic(X) + 2 * model.entropy(X)).predict(X)


def ours(table):
    return cg.search(table, metric="gower", stability=False).best.labels


def choice(folder):
    generated = ((name, table[:PEER_ROWS], y[:PEER_ROWS]) for name, table, y in tables(WITH, DRAWS, SEED))
    for source in real_tables(folder), generated:
        rows = []
        for name, table, y in source:
            rows.append({"set": name.partition("/")[0]})
            for method in ours, stepmix, one_hot_kmeans, gower_kmedoids:
                start = time.perf_counter()
                rows[-1][method.__name__] = match(y, np.asarray(method(table), int))
                rows[-1][f"{method.__name__} s"] = time.perf_counter() - start
        found = pd.DataFrame(rows).groupby("set", sort=False).mean()
        print(
            pd.concat([found, found.mean().to_frame("mean").T]).round(2).to_string(), end="\n\n", flush=True
        )


def verdicts():
    """``evaluate`` gets the true classes, or else the labels that ``search`` chose."""
    rows = []
    for name, table, y in (*tables(WITHOUT, NULL_DRAWS, SEED), *tables(WITH, DRAWS, SEED)):
        ranking = cg.search(table, metric="gower", stability=False, scores=[])
        result = cg.evaluate(table, ranking.best.labels if y is None else y, metric="gower", scores=[])
        rows.append(
            {
                "classes": y is not None,
                "family": name.partition("/")[0],
                "tables": 1,
                "search: not none": ranking.verdict != "none",
                "evaluate: not none": result.verdict != "none",
                "evaluate: clear": result.verdict == "clear",
                "clusters": result.n_clusters,
                "sound": result.status_counts["sound"],
            }
        )
    found = pd.DataFrame(rows).groupby(["classes", "family"], sort=False).sum()
    print(found.to_string(), found.groupby("classes").sum().to_string(), sep="\n\n", flush=True)


def counts():
    """Whether the number of segments of a table without classes follows ``max_clusters``."""
    found = [
        [
            cg.search(table, metric="gower", max_clusters=most, stability=False, scores=[]).best.n_clusters
            for most in (8, 12, None)
        ]
        for _, table, _ in tables(WITHOUT, 3, SEED)
    ]
    same = sum(len(set(each)) == 1 for each in found)
    chosen = pd.Series([each[-1] for each in found]).value_counts().sort_index().to_dict()
    print(f"The same count under max_clusters of 8, 12 and none: {same} of {len(found)}. Counts: {chosen}")


def wide_table(missing):
    """20,000 rows of ten numbers and ten categories, in eight clusters."""
    rng = np.random.default_rng(0)
    labels = rng.integers(8, size=20_000)
    hidden = rng.normal(size=(8, 20))[labels] + rng.normal(size=(len(labels), 20))
    table = pd.DataFrame(hidden, columns=[f"answer_{chr(97 + at)}" for at in range(20)])
    for name in table.columns[10:]:
        table[name] = np.array(list("vwxyz"))[np.searchsorted([-1.2, -0.4, 0.4, 1.2], table[name])]
    return table.mask(rng.random(table.shape) < missing), labels


def silhouette_race(missing=0.0):
    table, labels = wide_table(missing)
    return Race(
        lambda: cg.metrics.silhouette_score(table, labels, metric="gower", n_jobs=THREADS),
        lambda: silhouette_score(gower_matrix(table), labels, metric="precomputed"),
        0,
    )


def silhouette_race_with_missing():
    return silhouette_race(0.05)


def speed():
    print(hardware())
    for build in silhouette_race, silhouette_race_with_missing:
        race = build()
        (value, own), (theirs, peer) = best_time(race.ours), best_time(race.peer, least=1)
        memory = (peak_beyond_input(build) or 0) / 1e6
        print(
            f"{build.__name__}: {seconds(own)} and {memory:.0f} MB; the peer {seconds(peer)}, "
            f"{peer / own:.0f}× as long. Values {value:.7f} and {theirs:.7f}.",
            flush=True,
        )
    cg.search(cg.datasets.make_customers(5000, rng=0)[0], metric="gower")
    table, kinds = cg.datasets.make_customers(100_000, rng=0)
    start = time.perf_counter()
    best = cg.search(table, metric="gower", log=["spend", "days_since_order"], n_jobs=THREADS).best
    print(
        f"search of 100,000 customers: {seconds(time.perf_counter() - start)}, {best.n_clusters} clusters, "
        f"ARI {adjusted_rand_score(kinds, best.labels):.2f}"
    )


if __name__ == "__main__":
    folder, names = folder_and_parts(__doc__)
    parts = {"choice": lambda: choice(folder), "drawn": lambda: drawn(folder)}
    run_parts(parts | {"verdicts": verdicts, "counts": counts, "speed": speed}, names)
