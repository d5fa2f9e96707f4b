"""What a few labelled rows add to search and refine: hints.py FOLDER [PART ...].

FOLDER has the layout that ``mending.py`` gives. The parts are random, asked and refine. Each figure is the
adjusted Rand index on the rows that have no hint.
"""

import zlib
from pathlib import Path

import numpy as np
import pandas as pd
from real_sets import folder_and_parts, run_parts, sets_in

import clustergauge as cg
from clustergauge.hierarchy.agreement import match

HINTED, ROUNDS = 100, 5
QUICK = {"scores": ["calinski_harabasz"], "stability": False}  # No choice depends on these.


def count_for(task):
    return min(HINTED, len(task.y) // 5)


def drawn(task, kind, draw=0):
    """Hints by row: right ones, some wrong, from half of the classes, few, or shuffled."""
    rng, y = np.random.default_rng([draw, zlib.crc32(task.name.encode())]), task.y.astype(int)
    classes, among = y.max() + 1, np.arange(len(y))
    if kind == "half the classes":
        among = np.flatnonzero(np.isin(y, rng.permutation(classes)[: max(2, classes // 2)]))
    rows = rng.permutation(among)[: min(20 if kind == "twenty" else count_for(task), len(among) // 2)]
    labels = rng.permutation(y[rows]) if kind == "shuffled" else y[rows]
    if kind == "a tenth wrong":
        wrong = len(rows) // 10
        labels[:wrong] = (labels[:wrong] + rng.integers(1, classes, wrong)) % classes
    return pd.Series(labels, rows)


def unhinted_score(task, labels, rows):
    return match(np.delete(task.y.astype(int), rows), np.delete(np.asarray(labels), rows))


def searched(task, hints):
    return cg.search(task.X, hints=hints if (hints >= 0).any() else None, **task.space, **QUICK)


def tabulate(folder, line_of):
    table = pd.DataFrame.from_dict({task.name: line_of(task) for task in sets_in(folder)}, orient="index")
    print(table.round(2).to_string(), table.mean().round(3).to_string(), sep="\n\n", end="\n\n", flush=True)


def at_random(task):
    line = {"none": match(task.y.astype(int), searched(task, pd.Series()).best.labels)}
    for kind in "right", "a tenth wrong", "half the classes", "twenty", "shuffled":
        hints = drawn(task, kind)
        line[kind] = unhinted_score(task, searched(task, hints).best.labels, hints.index)
    return line


def asked(task):
    """Half as many rows from rows_to_label as at random. Both are scored on the rows that neither has."""
    hints = pd.Series(dtype=int)
    for _ in range(ROUNDS):
        # A row that belongs nowhere stays unknown, so it may be offered again.
        rows = searched(task, hints).rows_to_label.index.difference(hints.index, sort=False)
        rows = rows[: count_for(task) // 2 // ROUNDS]
        hints = pd.concat([hints, pd.Series(task.y[rows].astype(int), rows)])
    chosen, lines = searched(task, hints).best.labels, []
    for draw in range(2):
        others = drawn(task, "right", draw)
        rows, labels = hints.index.union(others.index), searched(task, others).best.labels
        lines.append(
            {"50 asked": unhinted_score(task, chosen, rows), "100 random": unhinted_score(task, labels, rows)}
        )
    return pd.DataFrame(lines).mean()


def refined(folder, task):
    pool, hints = np.load(Path(folder, "pools", f"{task.name}.npz")), drawn(task, "right")
    starts = {"half": pool["kmeans_few"], "twice": pool["kmeans_many"], "truth": task.y.astype(int)}
    return {
        f"{name}, {how}": unhinted_score(
            task, cg.refine(task.X, labels, **more, **task.space, **QUICK).labels, hints.index
        )
        for name, labels in starts.items()
        for how, more in {"plain": {}, "hinted": {"hints": hints}}.items()
    }


if __name__ == "__main__":
    folder, names = folder_and_parts(__doc__)
    parts = {"random": at_random, "asked": asked, "refine": lambda task: refined(folder, task)}
    run_parts({name: lambda part=part: tabulate(folder, part) for name, part in parts.items()}, names)
