"""Labelled real data in a folder, and further tasks that are drawn from it.

The folder's ``index.json`` lists sets, each with a ``name``, a ``kind``, a ``metric``, a ``scale`` and a
``file``: an .npz of rows ``X`` and classes ``y``.
"""

import argparse
import json
import warnings
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np

MOST_DRAWN = 1500  # rows of a drawn task
FEWEST_IN_CLASS = 8
RAREST_SHARE = 0.08  # of its rows that the most thinned class keeps
STRAY_SHARE = 0.15


class Task(NamedTuple):
    name: str
    kind: str
    X: np.ndarray
    y: np.ndarray  # -1 for a row that belongs nowhere
    space: dict


def sets_in(folder):
    for entry in json.loads((Path(folder) / "index.json").read_text()):
        if entry["file"].endswith(".npz"):
            stored = np.load(Path(folder) / entry["file"])
            space = {"metric": entry["metric"], "scale": entry["scale"]}
            yield Task(entry["name"], entry["kind"], stored["X"].astype(np.float32), stored["y"], space)


def _some_classes(rng, X, y, fewest, most):
    classes = np.flatnonzero(np.bincount(y) >= FEWEST_IN_CLASS)
    kept = np.isin(y, rng.permutation(classes)[: rng.integers(fewest, max(fewest, most) + 1)])
    return X[kept], y[kept]


def few_classes(rng, X, y):
    return _some_classes(rng, X, y, 2, min(4, y.max()))


def half_the_classes(rng, X, y):
    return _some_classes(rng, X, y, max(3, (y.max() + 1) // 2), 2 * (y.max() + 1) // 3)


def unequal(rng, X, y):
    shares = rng.permutation(np.geomspace(RAREST_SHARE, 1, y.max() + 1))
    kept = rng.random(len(y)) < np.maximum(shares, FEWEST_IN_CLASS / np.maximum(np.bincount(y), 1))[y]
    return X[kept], y[kept]


def with_strays(rng, X, y):
    """A stray takes each of its values from another row, so it is like no class."""
    donors = rng.integers(len(X), size=(int(STRAY_SHARE * len(X)), X.shape[1]))
    return np.vstack([X, np.take_along_axis(X, donors, axis=0)]), np.r_[y, np.full(len(donors), -1)]


def drawn_from(task, seed=0):
    for draw in (few_classes, half_the_classes, unequal, with_strays):
        name = f"{task.name}/{draw.__name__}"
        rng = np.random.default_rng([seed, zlib.crc32(name.encode())])
        X, y = draw(rng, task.X, task.y)
        rows = np.sort(rng.permutation(len(X))[:MOST_DRAWN])
        yield task._replace(name=name, X=X[rows], y=y[rows])


def folder_and_parts(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder")
    parser.add_argument("parts", nargs="*")
    arguments = parser.parse_args()
    return arguments.folder, arguments.parts


def run_parts(parts, names):
    """All of them, unless some are named."""
    if unknown := set(names) - set(parts):
        raise SystemExit(f"No part is called {min(unknown)}. Choose among {', '.join(parts)}.")
    warnings.simplefilter("ignore")
    for name in names or parts:
        parts[name]()
