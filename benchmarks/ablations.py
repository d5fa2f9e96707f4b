"""Switch off each test behind the verdict and the statuses in turn: ablations.py FOLDER [FOLDER ...].

A test that changes no column of the table adds nothing. The tasks are the small ones of ``judged_tasks.py``.
"""

import contextlib
import sys
import warnings
from math import inf
from unittest import mock

import numpy as np
import pandas as pd
from fit_judgement import BAD, FEWEST_ROWS, GOOD, against_classes, in_parallel, study_of
from judged_tasks import REAL, judged_tasks, labelings_of

from clustergauge.data.labels.codes import encode
from clustergauge.judge.judging import judged_of
from clustergauge.separation import tuned

MOST_ROWS = 2000
LABELINGS = "classes", "kmeans_few", "kmeans_true_k", "kmeans_many"
# Each entry gives constants values at which their test never acts.
OF_LABELINGS = {
    "nothing": {},
    "dips between groups": {"TOUCHING_DIP": inf},
    "persistence": {"PERSISTENT": 0},
    "deep dips": {"DEEP_DIP": 1e9},
    "the shape of a dip": {"DEEP_RATIO": inf},
    "two Gaussians": {"GAUSSIANS_APART": inf},
    "islands": {"ISLAND_ODDS": 1e300, "LONE_ISLAND_ODDS": inf},
    "cohesion": {"SOUND": tuned.SOUND._replace(cohesion=0)},
}
OF_VALLEYS = {
    "thin data": {"NEEDED_ON_LINE": 0},
    "lopsided valleys": {"FEW_SHARE": 1e-9},
    "far-off groups": {"FAR_OFF": inf},
    "the background": {"BACKGROUND": inf},
    "standardised columns": {"DOMINANT": inf},
    "copies as peaks": {"MANY_COPIES": inf},
    "latent classes": {"LEAST_GAIN": inf, "TWO_CLASS_DIP": inf},
}


def lines_of(job):
    task, lines = job[1], []
    labelings = labelings_of(task, (study := study_of(task)).space)
    for name, values in (OF_LABELINGS | OF_VALLEYS).items():
        # Whatever a changed constant could reach is computed again.
        stale = ("examined", "multimodality") if name in OF_VALLEYS else ("examined",)
        for key in [key for key in study.space._kept if isinstance(key, tuple) and key[0] in stale]:
            study.space.forget(key)
        with mock.patch.multiple(tuned, **values) if values else contextlib.nullcontext():
            lines += [
                line_of(task, study, labelings[each]) | {"off": name}
                for each in LABELINGS
                if each in labelings
            ]
    return [pd.DataFrame(lines)]


def line_of(task, study, labels):
    judged = judged_of(study, clusters := encode(labels).partition("exclude"))
    (ari, purity, part), is_none = against_classes(task, clusters), judged.judgement.verdict == "none"
    if task.y is None:
        return {"false alarms": not is_none}
    least = np.where(clusters.sizes >= FEWEST_ROWS, np.minimum(purity, part), np.nan)
    is_sound, kind = (
        np.array([each.status == "sound" for each in judged.diagnoses]),
        "real" if task.kind in REAL else "generated",
    )
    return {
        "misses": is_none if ari >= 0.35 else np.nan,
        f"good sound, {kind}": is_sound[least >= GOOD].mean(),
        f"bad sound, {kind}": is_sound[least < BAD].mean(),
    }


def main(*folders):
    warnings.simplefilter("ignore")
    [table] = in_parallel(lines_of, (each for each in judged_tasks(folders) if len(each[1].X) <= MOST_ROWS))
    table = table.set_index("off").astype(float).groupby("off", sort=False).mean()
    print(table[sorted(table)].round(3).to_string())


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) > 1 else sys.exit(__doc__)
