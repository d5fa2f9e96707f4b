"""What refine gains on real sets, and how long it takes beside search: mending.py FOLDER.

FOLDER has the layout that ``real_sets.py`` gives, and a file pools/NAME.npz of labelings for each set. Those
include ``kmeans_few`` and ``kmeans_many``, from k-means with half and with twice the true count.
"""

import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from real_sets import sets_in

import clustergauge as cg
from clustergauge.hierarchy.agreement import match


def timed(call, *given, **options):
    start = time.perf_counter()
    return call(*given, **options), time.perf_counter() - start


def line_of(task, pool):
    y, line, seconds = task.y.astype(int), {}, []
    best = max(pool.values(), key=lambda labels: match(y, labels))
    for name, labels in {"half": pool["kmeans_few"], "twice": pool["kmeans_many"], "best": best}.items():
        better, took = timed(cg.refine, task.X, labels, **task.space)
        line |= {f"{name}, before": match(y, labels), f"{name}, after": match(y, better.labels)}
        seconds.append(took)
    ranking, took = timed(cg.search, task.X, **task.space)
    found = {"search": match(y, ranking.best.labels), "its quality": ranking.quality.value}
    found["in its interval"] = ranking.quality.interval[0] <= found["search"] <= ranking.quality.interval[1]
    return line | found | {"verdict": ranking.verdict, "slowest refine / search": max(seconds) / took}


def main(folder):
    warnings.simplefilter("ignore")
    tasks = {
        task.name: (task, dict(np.load(Path(folder, "pools", f"{task.name}.npz"))))
        for task in sets_in(folder)
    }
    line_of(*min(tasks.values(), key=lambda each: len(each[0].y)))  # This loads the kernels.
    table = pd.DataFrame.from_dict({name: line_of(*each) for name, each in tasks.items()}, orient="index")
    print(table.round(2).to_string(), table.mean(numeric_only=True).round(3).to_string(), sep="\n\n")
    print("\nThe adjusted Rand index of search's result, by its verdict:")
    print(table.groupby("verdict")["search"].describe().round(2).to_string())


if __name__ == "__main__":
    main(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)
