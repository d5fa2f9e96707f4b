"""Many labelled tasks made from a few dozen sets, in folds that share no source of data.

Each folder has the layout that ``real_sets.py`` gives. Sets whose names begin with the same word, such as
``clinc_150`` and ``clinc_30``, are one *family*. A family lies in one fold, and so does every task that is
made from it, so a rule that is fitted to the other folds has seen nothing like it.
"""

import itertools
import zlib

import numpy as np
from real_sets import Task, few_classes, half_the_classes, sets_in, unequal, with_strays

FOLDS = 5
MANY = 30  # A set with this many classes, not counting those of one row, has many.
MOST_DRAWN = 8000  # rows of a drawn task
UNIONS, GENERATED = 6, 16  # in each fold


def family_of(task):
    return task.name.split("/")[0].split("_")[0]


def n_classes(task):
    return int((np.bincount(task.y[task.y >= 0]) > 1).sum())


def group_of(task):
    if task.kind == "generated" or task.name.endswith("/union"):
        return task.kind.replace("text", "unions")
    return (
        f"{'drawn' if '/' in task.name else 'whole'}, {'many' if n_classes(task) >= MANY else 'few'} classes"
    )


def a_third_of_the_rows(rng, X, y):
    kept = rng.random(len(y)) < max(1 / 3, 150 / len(y))
    return X[kept], y[kept]


def a_fifth_of_the_classes(rng, X, y):
    classes = rng.permutation(np.flatnonzero(np.bincount(y) > 1))
    kept = np.isin(y, classes[: max(4, len(classes) // 5)])
    return X[kept], y[kept]


def small_classes(rng, X, y):
    """Every class is cut down to between 5 and 25 rows."""
    order = rng.permutation(len(y))
    order = order[np.argsort(y[order], kind="stable")]
    places = np.arange(len(y)) - y[order].searchsorted(y[order])
    kept = np.sort(order[places < rng.integers(5, 26, y.max() + 1)[y[order]]])
    return X[kept], y[kept]


DRAWS = few_classes, a_fifth_of_the_classes, half_the_classes, unequal, with_strays, a_third_of_the_rows


def _generator(name):
    return np.random.default_rng(zlib.crc32(name.encode()))


def _drawn_from(task):
    for draw in (*DRAWS, *[small_classes] * (n_classes(task) >= 20)):
        rng = _generator(name := f"{task.name}/{draw.__name__}")
        X, y = draw(rng, task.X, task.y)
        rows = np.sort(rng.permutation(len(X))[:MOST_DRAWN])
        if len(rows) >= 60:
            yield task._replace(name=name, X=X[rows], y=y[rows])


def union_of(tasks, name="union"):
    """Corpora with one embedding as a single set, with their classes kept apart."""
    starts = np.cumsum([0, *(task.y.max() + 1 for task in tasks[:-1])])
    y = np.concatenate([task.y + start for task, start in zip(tasks, starts, strict=True)])
    order = np.random.default_rng(0).permutation(len(y))
    return Task(name, "text", np.vstack([task.X for task in tasks])[order], y[order], tasks[0].space)


def _unions_of(tasks):
    texts = [task for task in tasks if task.kind == "text"]
    choices = [
        chosen
        for count in (2, 3, 4)
        for chosen in itertools.combinations(texts, count)
        if len({family_of(task) for task in chosen}) == count
    ]
    for at in np.random.default_rng(0).permutation(len(choices))[:UNIONS]:
        yield union_of(choices[at], "+".join(task.name for task in choices[at]) + "/union")


def generated(name):
    """Gaussian groups of very different sizes, each with a few directions of its own or with all."""
    rng = _generator(name)
    count, width = round(np.exp(rng.uniform(np.log(3), np.log(300)))), rng.choice([8, 16, 48, 128])
    sizes = np.exp(rng.uniform(0, np.log(rng.choice([2, 30, 300])), count))
    sizes[0] = max(sizes[0], rng.choice([0, 0, 0.5, 2]) * sizes.sum())  # One group may dwarf the others.
    sizes = np.maximum(sizes / sizes.sum() * rng.uniform(max(600, 15 * count), MOST_DRAWN), 8).astype(int)
    # With this spread of the centres, the nearest other centre lies about ``gap`` deviations away.
    gap, own = rng.uniform(3, 9), min(width, rng.choice([3, 8, 128]))
    spread = gap / np.sqrt(2 * width) * count ** (1.5 / width) * max(1, (own / 16) ** 0.25)
    parts = [
        rng.normal(0, spread, width)
        + rng.normal(size=(size, own)) @ np.linalg.qr(rng.normal(size=(width, own)))[0].T
        + rng.normal(0, 0.2, (size, width))
        for size in sizes
    ]
    order = rng.permutation(sizes.sum())
    X, y = np.vstack(parts).astype(np.float32), np.repeat(np.arange(count), sizes)
    return Task(name, "generated", X[order], y[order], {"metric": "euclidean", "scale": "none"})


def folds_in(folders):
    """Return the whole sets of each fold. Families are dealt out in turn, those of text first."""
    sets = {}
    for task in itertools.chain.from_iterable(map(sets_in, folders)):
        sets[name] = task._replace(name=(name := task.name + "_again" * (task.name in sets)))
    ordered = sorted(sets.values(), key=lambda task: (task.kind != "text", -len(task.y), task.name))
    families = list(dict.fromkeys(map(family_of, ordered)))
    return [[task for task in ordered if families.index(family_of(task)) % FOLDS == f] for f in range(FOLDS)]


def tasks_in(folders):
    """Yield each task with its fold's number. The name of a whole set has no slash."""
    for fold, sets in enumerate(folds_in(folders)):
        made = (generated(f"generated_{fold}/{number}") for number in range(GENERATED))
        for task in itertools.chain(sets, *map(_drawn_from, sets), _unions_of(sets), made):
            yield fold, task
