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
from broad_tasks import FOLDS, MANY, family_of, folds_in, group_of, n_classes, tasks_in
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.linear_model import LogisticRegression

from clustergauge.compute import blocks
from clustergauge.geometry.space import Space
from clustergauge.hierarchy.agreement import match
from clustergauge.hierarchy.building import levels_in, reach_of
from clustergauge.hierarchy.coefficients import Coefficients, OfLevel, OfRow
from clustergauge.hierarchy.majority import MAJORITY, cuts_of, level_weights, row_figures, without_strays
from clustergauge.neighbors.graph import rank_graph

# Drawn tasks outnumber whole sets, and tasks of few classes outnumber those of many.
WHOLE_WEIGHT, MANY_WEIGHT = 3, 1.5
TEMPERATURE = 0.04  # A level that is worse by this much should have 1 / e of the weight.
SIZE_POWERS = (-0.3, -0.6, -0.9)
ROWS_FOR_NOISE = 400  # from each task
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


def fit_levels(tasks):
    """Fit a softmax over each task's levels, toward one over their true adjusted Rand indices."""
    figures = [np.array([level.figures for level in task.levels]) for task in tasks]
    wanted = [softmax(task.matches / TEMPERATURE) for task in tasks]
    weights = np.array([task.weight for task in tasks]) / sum(task.weight for task in tasks)

    def loss(values):
        logs = [log_softmax(each @ values) for each in figures]
        entropies = [-shares @ each for shares, each in zip(wanted, logs, strict=True)]
        slopes = [
            (np.exp(each) - shares) @ rows for each, shares, rows in zip(logs, wanted, figures, strict=True)
        ]
        return weights @ entropies + PENALTY * values @ values, weights @ slopes + 2 * PENALTY * values

    return OfLevel(*rounded(minimize(loss, np.zeros(len(OfLevel._fields)), jac=True, method="L-BFGS-B").x))


def fit_size_power(tasks, fitted):
    """Return the power whose majority cuts are best. The cut seldom decides among few groups."""
    tasks = [task for task in tasks if task.group != "drawn, few classes"]

    def merit(power):
        cuts = (
            cuts_of(task.levels, fitted._replace(log_size=power), task.graph, [MAJORITY])[0] for task in tasks
        )
        matches = [match(task.y, codes) for task, codes in zip(tasks, cuts, strict=True)]
        return np.average(matches, weights=[task.weight for task in tasks])

    return SIZE_POWERS[np.argmax(list(blocks.run(merit, SIZE_POWERS)))]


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
    fitted = Coefficients(fit_levels(tasks), None, None)
    fitted = fitted._replace(log_size=fit_size_power(tasks, fitted))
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
    by_family = {
        family_of(task): tables[fold] for fold, sets in enumerate(folds_in(folders)) for task in sets
    }
    (cache / "families.pickle").write_bytes(pickle.dumps(by_family))
    table = pd.DataFrame([scores(task, tables[task.fold]) for task in tasks]).groupby("tasks")
    print("The mean adjusted Rand index, on families that the fit did not see:")
    print(table.mean().round(3).assign(count=table.size()).to_string())
    print(
        "FITTED = Coefficients(",
        *(f"    {name}={part}," for name, part in fit(tasks)._asdict().items()),
        ")",
        sep="\n",
    )


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) > 2 else sys.exit(__doc__)
