"""Fit the hierarchy's coefficients: fit_hierarchy.py CACHE FOLDER [FOLDER ...].

It prints the table for ``hierarchy/coefficients.py``, fitted to all the tasks of ``broad_tasks.py``. For
each fold it also fits a table to the other folds, scores the fold's tasks with that, and saves it in the
folder CACHE for ``broad.py``. CACHE keeps each task's levels too, so empty it when those or their figures
change.
"""

import pickle
import sys
import warnings
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from broad_tasks import FOLDS, MANY, group_of, n_classes, tasks_in
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.linear_model import LogisticRegression

from clustergauge.geometry.space import Space
from clustergauge.hierarchy.agreement import match
from clustergauge.hierarchy.building import levels_in, reach_of
from clustergauge.hierarchy.coefficients import Coefficients, OfCluster, OfLevel, OfRow
from clustergauge.hierarchy.majority import MAJORITY, cuts_of, level_weights, row_figures, without_strays
from clustergauge.neighbors.graph import rank_graph

WHOLE_WEIGHT, MANY_WEIGHT = (
    3,
    1.5,
)  # Drawn tasks outnumber whole sets, and tasks of few classes those of many.
LEVEL_TEMPERATURE, CLUSTER_TEMPERATURE = (
    0.04,
    0.05,
)  # A choice that is worse by this much has 1 / e of the weight.
ROWS_FOR_CLUSTERS, ROWS_FOR_NOISE = 40, 400  # from each task
PENALTY = 1e-4
SURE_NOISE = 0.6  # A row is noise if it is this likely to lower the adjusted Rand index.


class Prepared(NamedTuple):
    group: str
    fold: int
    weight: float
    y: np.ndarray  # Each stray has a class of its own.
    levels: list
    matches: np.ndarray  # each level's adjusted Rand index
    graph: object
    reach: np.ndarray


def prepared(cache, fold, task):
    path = cache / f"{zlib.crc32(task.name.encode()):08x}.pickle"
    if not path.exists():
        space, y = Space.of(task.X, **task.space), task.y.astype(int)
        y[y < 0] = y.max() + 1 + np.arange(np.sum(y < 0))
        levels = levels_in(space, 0)
        matches = np.array([match(y, level.codes) for level in levels])
        path.write_bytes(pickle.dumps((y, levels, matches, rank_graph(space), reach_of(space))))
    weight = WHOLE_WEIGHT ** ("/" not in task.name) * MANY_WEIGHT ** (n_classes(task) >= MANY)
    return Prepared(group_of(task), fold, weight, *pickle.loads(path.read_bytes()))


def fit_choices(choices):
    """Return the coefficients of a softmax. Each choice is figures, offsets, wanted shares and a weight."""
    width = max(len(each[1]) for each in choices)

    def stacked(at, fill):
        pads = (((0, width - len(each[at])), (0, 0))[: each[at].ndim] for each in choices)
        return np.array(
            [np.pad(each[at], pad, constant_values=fill) for each, pad in zip(choices, pads, strict=True)]
        )

    figures, offsets, wanted = stacked(0, 0), stacked(1, -1e3), stacked(2, 0)
    weights = np.array([each[3] for each in choices])[:, None] / sum(each[3] for each in choices)

    def loss(values):
        logs = log_softmax(figures @ values + offsets, axis=1)
        slopes = np.tensordot(weights * (np.exp(logs) - wanted), figures)
        return -(weights * wanted * logs).sum() + PENALTY * values @ values, slopes + 2 * PENALTY * values

    return minimize(loss, np.zeros(figures.shape[2]), jac=True, method="L-BFGS-B").x


def level_choice(task):
    figures = np.array([level.figures for level in task.levels])
    return figures, np.zeros(len(figures)), softmax(task.matches / LEVEL_TEMPERATURE), task.weight


def cluster_choices(task, fitted, rng):
    """For some rows: which of its clusters adds most to the adjusted Rand index, to first order."""
    sizes = np.bincount(task.y)[task.y] - 1.0
    offsets, price = np.log(level_weights(task.levels, fitted) + 1e-300), max(task.matches.max(), 0.2) / 2
    for row in rng.choice(len(sizes), ROWS_FOR_CLUSTERS, p=sizes**0.5 / (sizes**0.5).sum()):
        with_row = np.array([level.codes == level.codes[row] for level in task.levels])
        right, claimed = with_row[:, task.y == task.y[row]].sum(axis=1) - 1, with_row.sum(axis=1) - 1
        figures = np.array([level.cluster_figures[level.codes[row]] for level in task.levels])
        yield (
            figures,
            offsets,
            softmax((right - price * claimed) / sizes[row] / CLUSTER_TEMPERATURE),
            task.weight,
        )


def noise_examples(task, fitted, rng):
    """For some rows: their figures, and whether calling each noise would raise the adjusted Rand index."""
    [codes] = cuts_of(task.levels, fitted, task.graph, [MAJORITY])
    sizes = np.bincount(codes + 1)[codes + 1] * (codes >= 0)
    rows = rng.choice(len(codes), ROWS_FOR_NOISE, p=sizes / sizes.sum())
    right = ((codes == codes[rows, None]) & (task.y == task.y[rows, None])).sum(axis=1) - 1
    is_harmful = right < match(task.y, codes) / 2 * (sizes[rows] - 1)
    return row_figures(codes, task.graph, task.reach)[rows], is_harmful


def fit(tasks):
    rng = np.random.default_rng(0)
    fitted = Coefficients(OfLevel(*rounded(fit_choices(list(map(level_choice, tasks))))), None, None)
    choices = [each for task in tasks for each in cluster_choices(task, fitted, rng)]
    fitted = fitted._replace(cluster=OfCluster(*rounded(fit_choices(choices))))
    examples = (noise_examples(task, fitted, rng) for task in tasks)
    values = (
        LogisticRegression(fit_intercept=False)
        .fit(*map(np.concatenate, zip(*examples, strict=True)))
        .coef_[0]
    )
    values[0] -= np.log(SURE_NOISE / (1 - SURE_NOISE))
    return fitted._replace(row=OfRow(*rounded(values)))


def rounded(values):
    return np.round(values, 2).tolist()


def scores(task, fitted):
    [codes] = cuts_of(task.levels, fitted, task.graph, [MAJORITY])
    labels = without_strays(codes, row_figures(codes, task.graph, task.reach), fitted)
    return {
        "tasks": task.group,
        "heaviest level": task.matches[level_weights(task.levels, fitted).argmax()],
        "majority cut": match(task.y, codes),
        "without strays": match(task.y, labels),
        "noise": np.mean(labels < 0),
        "best level": task.matches.max(),
    }


def main(cache, *folders):
    warnings.simplefilter("ignore")
    (cache := Path(cache)).mkdir(parents=True, exist_ok=True)
    tasks = [prepared(cache, fold, task) for fold, task in tasks_in(folders)]
    tables = [fit([task for task in tasks if task.fold != fold]) for fold in range(FOLDS)]
    (cache / "folds.pickle").write_bytes(pickle.dumps(tables))
    table = pd.DataFrame([scores(task, tables[task.fold]) for task in tasks]).groupby("tasks")
    print("The mean adjusted Rand index, on families that the fit did not see:")
    print(table.mean().round(3).assign(count=table.size()).to_string())
    print("FITTED = Coefficients(", *(f"    {part}," for part in fit(tasks)), ")", sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) > 2 else sys.exit(__doc__)
