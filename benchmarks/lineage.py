"""How well clusters are followed from one month to the next, and how fast: lineage.py FOLDER [PART ...].

FOLDER has the layout that ``real_sets.py`` gives. The parts are relations, reruns and speed.
"""

import time
import zlib
from typing import NamedTuple

import numpy as np
import pandas as pd
from real_sets import folder_and_parts, run_parts, sets_in

import clustergauge as cg

FEWEST_CLASSES, FEWEST_ROWS, DRAWS = 6, 10, 3
REPLACED = 0.1


class Months(NamedTuple):
    """Two labelings of some of a set's rows. Their index is each row's position in the set."""

    before: pd.Series
    after: pd.Series
    expected: dict  # by ("before" or "after", label), the relation
    untouched: dict  # by later label, the id that it must keep


def months_of(task, is_fresh, draw):
    """Split one class, merge two, remove one and add one. Then shuffle the ids."""
    rng, y = np.random.default_rng([draw, zlib.crc32(task.name.encode())]), task.y.astype(int)
    lots = rng.random(len(y))
    is_before, is_after = (lots < 0.5, lots >= 0.5) if is_fresh else (lots >= REPLACED, lots < 1 - REPLACED)
    classes = np.flatnonzero(np.bincount(y[y >= 0]) >= FEWEST_ROWS)
    if len(classes) < FEWEST_CLASSES:
        return None
    split, kept, absorbed, removed, added = rng.permutation(classes)[:5]
    is_used, later, part = np.isin(y, classes) | (y < 0), np.where(y == absorbed, kept, y), y.max() + 1
    centred = task.X[y == split] - task.X[y == split].mean(axis=0)
    along = centred @ np.linalg.svd(centred[:2000], full_matrices=False)[2][0]
    later[np.flatnonzero(y == split)[np.argsort(along)[: int(0.4 * len(along))]]] = part
    shuffled = np.append(rng.permutation(part + 1), -1)
    before = pd.Series(y)[is_before & is_used & (y != added)]
    after = pd.Series(shuffled[later])[is_after & is_used & (y != removed)]
    changed = {
        split: "split",
        part: "split",
        kept: "merged",
        absorbed: "merged",
        removed: "gone",
        added: "new",
    }
    expected = {("before", each): changed.get(each, "same") for each in set(before) - {-1}}
    expected |= {
        ("after", shuffled[each]): changed.get(each, "same") for each in set(later[after.index]) - {-1}
    }
    untouched = {shuffled[each]: each for each in set(before) & set(y[after.index]) - {-1, *changed}}
    return Months(before, after, expected, untouched)


def checked(lineage, months):
    table = lineage.table
    found = {
        (side, label): kind
        for side in ("before", "after")
        for label, kind in table[[side, "relation"]].values
    }
    is_right = {key: found[key] == kind for key, kind in months.expected.items()}
    ids = dict(table[["after", "label"]].dropna().values)
    return {
        "right": np.mean(list(is_right.values())),
        "right, of the changed": np.mean(
            [is_right[key] for key, kind in months.expected.items() if kind != "same"]
        ),
        "untouched that keep their id": np.mean(
            [ids[label] == old for label, old in months.untouched.items()]
        ),
    }


def evaluated(task, labels):
    return cg.evaluate(task.X[labels.index], labels.to_numpy(), scores=[], **task.space)


def relations(folder):
    for is_fresh in (False, True):
        lines = {}
        for task in sets_in(folder):
            for draw in range(DRAWS):
                if months := months_of(task, is_fresh, draw):
                    sides = [evaluated(task, each) if is_fresh else each for each in months[:2]]
                    lines[task.name, draw] = checked(cg.match(*sides), months)
        table = pd.DataFrame.from_dict(lines, orient="index").groupby(level=0).mean()
        print("Fresh rows, through a model" if is_fresh else "A tenth of the rows replaced, by id")
        print(table.round(2).to_string(), table.mean().round(3).to_string(), sep="\n\n", end="\n\n")


def reruns(folder):
    """Search twice, with a tenth of the rows replaced, and count the shared rows that keep their id."""
    lines = {}
    for task in sets_in(folder):
        lots, options = np.random.default_rng(0).random(len(task.y)), {"stability": False, **task.space}
        first, second = lots >= REPLACED, lots < 1 - REPLACED
        before = cg.search(task.X[first], **options).best
        lines[task.name] = {
            name: np.mean(before.labels[second[first]] == after.best.labels[first[second]])
            for name, more in {"without previous": {}, "with previous": {"previous": before}}.items()
            for after in [cg.search(task.X[second], **options, **more)]
        }
    table = pd.DataFrame.from_dict(lines, orient="index")
    print(table.round(2).to_string(), table.mean().round(3).to_string(), sep="\n\n", end="\n\n")


def speed(n_rows=10**7, n_clusters=10**4):
    rng = np.random.default_rng(0)
    before, ids = rng.integers(n_clusters, size=n_rows), rng.permutation(n_rows)
    after = rng.permutation(n_clusters)[np.where(rng.random(n_rows) < 0.1, rng.permutation(before), before)]
    cg.match(before[:100_000], after[:100_000])  # This loads the kernels.
    by_id = pd.Series(before, ids), pd.Series(after, ids).sample(frac=1 - REPLACED, random_state=0)
    by_text = [each.set_axis("t" + each.index.astype(str)) for each in by_id]
    for name, sides in {"by position": (before, after), "by id": by_id, "by text id": by_text}.items():
        start = time.perf_counter()
        counts = (lineage := cg.match(*sides)).counts
        repr(lineage)
        seconds = time.perf_counter() - start
        print(f"{n_rows:,} rows {name}: {seconds:.1f} s; {counts['same']:,} same")


if __name__ == "__main__":
    folder, names = folder_and_parts(__doc__)
    run_parts(
        {"relations": lambda: relations(folder), "reruns": lambda: reruns(folder), "speed": speed}, names
    )
