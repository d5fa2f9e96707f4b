"""How well, and how fast, search() and compare() judge whole sets with up to hundreds of classes.

    make bench RUN="broad.py CACHE FOLDER [choice] [times] [union] [recall] [large]"

``real_sets.py`` gives the folder's layout. Its ``pools/NAME.npz`` hold peers' labelings of each set. Run
``fit_hierarchy.py CACHE FOLDER ...`` first: each set is then judged with coefficients that were fitted
without its family. Quality is the adjusted Rand index, with each noise row alone.
"""

import multiprocessing
import pickle
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from broad_tasks import MANY, family_of, n_classes, union_of
from real import umap_hdbscan
from real_sets import run_parts, sets_in
from scipy.stats import spearmanr
from timing import THREADS, hardware, memory_field

import clustergauge as cg
from clustergauge.geometry.space import Space
from clustergauge.hierarchy import coefficients
from clustergauge.hierarchy.agreement import match
from clustergauge.neighbors.index import LISTED, NeighborIndex
from clustergauge.neighbors.searches.cells import CellSearch

CORPORA = (
    "clinc_150 banking_77 stackoverflow sql_advising tweets spider mtop_intent dstc11_insurance reuters_31"
)
TIMED_FROM = 2000  # rows
LARGE, GROUPS, WIDTH = (100_000, 1_000_000), 1000, 384


def timed(function, *arguments, **options):
    start = time.perf_counter()
    return function(*arguments, **options), time.perf_counter() - start


def judged(task, pool):
    ranking = cg.search(task.X, scores=[], stability=False, **task.space)
    pool = {name: labels for name, labels in pool.items() if labels.max() > 0}
    order = cg.compare(task.X, pool, scores=[], **task.space).table["name"]
    qualities = {name: match(task.y, pool[name]) for name in order}
    return {
        "many": n_classes(task) >= MANY,
        "search": match(task.y, ranking.best.labels),
        "compare": qualities[order[0]],
        "rank correlation": spearmanr(list(qualities.values()), -np.arange(len(order))).statistic,
        **{name: qualities.get(name, 0.0) for name in ("evoc", "umap_hdbscan")},
        **{name: quality for name, quality in qualities.items() if name.startswith("leiden")},
    }


def choice(tables, folder):
    rows = {}
    for task in sets_in(folder):
        coefficients.FITTED = tables[family_of(task)]
        rows[task.name] = judged(task, dict(np.load(Path(folder) / "pools" / f"{task.name}.npz")))
    table = pd.DataFrame.from_dict(rows, orient="index")
    print(table.loc[:, ~table.columns.str.startswith("leiden")].round(2).to_string())
    print(table.fillna({name: 0 for name in table if "leiden" in name}).groupby("many").mean().T.round(3))


def times(tables, folder):
    sets = sorted(
        (task for task in sets_in(folder) if len(task.y) > TIMED_FROM), key=lambda task: len(task.y)
    )
    for task in (sets[0], sets[-1]):  # This compiles both sides, and UMAP has other code for many rows.
        cg.search(task.X[:5000], **task.space), umap_hdbscan(task._replace(X=task.X[:5000]))
    for task in sets:
        ours, theirs = timed(cg.search, task.X, n_jobs=THREADS, **task.space)[1], timed(umap_hdbscan, task)[1]
        print(f"{task.name:28} {ours:5.1f} s, or {ours / theirs:.2f} of UMAP and HDBSCAN's time (target 1)")


def corpora_in(folder):
    sets = {task.name: task for task in sets_in(folder)}
    return union_of([sets[name] for name in CORPORA.split()])


def union(tables, folder):
    """The corpora are of every fold, so each fold's coefficients are tried."""
    from evoc import EVoC

    task, rows = corpora_in(folder), []
    cg.search(task.X[:30_000], **task.space), EVoC().fit_predict(task.X[:30_000])
    for coefficients.FITTED in dict.fromkeys(tables.values()):
        ranking, ours = timed(cg.search, task.X, n_jobs=THREADS, **task.space)
        labels, theirs = timed(EVoC().fit_predict, task.X)
        rows.append((match(task.y, ranking.best.labels), match(task.y, labels), ours, theirs, ours / theirs))
    table = pd.DataFrame(rows, columns=["search", "EVoC", "search s", "EVoC s", "ratio (target 3)"])
    print(f"{len(task.y):,} rows in {len(set(task.y))} classes\n{table.round(2).to_string()}")


def recall(tables, folder):
    """The approximate search is forced on each set that is large enough to have many cells."""
    for task in (*(each for each in sets_in(folder) if len(each.y) >= 4000), corpora_in(folder)):
        space = Space.of(task.X, **task.space)
        search, exact = (
            CellSearch(space, np.arange(space.n_rows)),
            NeighborIndex(space).self_query(LISTED, exact=True),
        )
        found = np.mean(search.self_query(LISTED).rdists[:, 1:] <= exact.rdists[:, -1:] * (1 + 1e-5))
        print(f"{task.name:24} recall {found:.3f} (target 0.95), and {search.recall:.3f} on the trial rows")


def _generated_search(n_rows):
    rng = np.random.default_rng(0)
    shares, centres = rng.lognormal(0, 1, GROUPS), 0.6 * rng.standard_normal((GROUPS, WIDTH), np.float32)
    y, X = rng.choice(GROUPS, n_rows, p=shares / shares.sum()), np.empty((n_rows, WIDTH), np.float32)
    for part, labels in zip(np.array_split(X, 100), np.array_split(y, 100), strict=True):
        part[:] = centres[labels] + rng.standard_normal(part.shape, np.float32)
    ranking, took = timed(cg.search, X, n_jobs=THREADS)
    return match(y, ranking.best.labels), took, memory_field("VmHWM") / 1e6, (3 * X.nbytes + 5e8) / 1e6


def large(tables, folder):
    """Each size runs in a fresh process. Ten times the rows should take at most fifteen times as long."""
    for n_rows in LARGE:
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            quality, took, peak, limit = pool.apply(_generated_search, (n_rows,))
        print(f"{n_rows:,} rows: {quality:.3f} in {took:.0f} s and {peak:,.0f} MB (target {limit:,.0f})")


def main(cache, folder, *names):
    tables = pickle.loads((Path(cache) / "families.pickle").read_bytes())
    print(hardware())
    run_parts(
        {
            each.__name__: lambda each=each: each(tables, folder)
            for each in (choice, times, union, recall, large)
        },
        names,
    )


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) > 2 else sys.exit(__doc__)
