"""How often search() picks the right clustering: selection.py FOLDER, or selection.py --generated SEED.

FOLDER is a copy of github.com/gagolews/clustering-data-v1, or of any part of it in its own layout.
Quality is the adjusted Rand index against the nearest reference labeling, with reference noise left
out and predicted noise as singletons, on at most 2,000 rows of each set.
"""

import argparse
import warnings
from pathlib import Path
from unittest import mock

import generated
import numpy as np
import pandas as pd
from sklearn.cluster import HDBSCAN
from sklearn.metrics import adjusted_rand_score

import clustergauge as cg
from clustergauge.api import questions
from clustergauge.metrics.registry import INTERNAL, SCORES, by_default

MOST_ROWS = 2000


def public_sets(folder):
    for path in sorted(Path(folder).rglob("*.data.gz")):
        name, X = path.name.removesuffix(".data.gz"), np.loadtxt(path, ndmin=2)
        rows = np.sort(np.random.default_rng(0).permutation(len(X))[:MOST_ROWS])
        references = [
            np.loadtxt(file, dtype=int)[rows] - 1 for file in sorted(path.parent.glob(f"{name}.labels*.gz"))
        ]
        yield f"{path.parent.name}/{name}", X[rows], references


def quality(references, labels):
    alone = np.where(labels < 0, labels.max() + 1 + np.arange(len(labels)), labels)
    return max(adjusted_rand_score(truth[truth >= 0], alone[truth >= 0]) for truth in references)


def search_with_trials(X, **options):
    """A ranking does not keep every candidate's labels, so catch them on the way."""
    with mock.patch.object(questions, "recommend", wraps=questions.recommend) as recommend:
        return cg.search(X, **options), recommend.call_args.args[0].trials


def picks(X, references, scale):
    ranking, trials = search_with_trials(X, scale=scale, scores=by_default(INTERNAL), stability=False)
    qualities = {trial: quality(references, trial.codes) for trial in trials.ranked}

    def best_by(name, among):
        sign = 1 if SCORES[name].direction == "higher" else -1
        scored = [trial for trial in among if trial.scores[name].value is not None]
        return qualities[max(scored, key=lambda trial: sign * trial.scores[name].value)]

    k_means = [
        trial.same_as or trial
        for trial in trials.all
        if trial.candidate.method == "kmeans" and not trial.reason
    ]
    rows = X if scale == "none" else (X - X.mean(axis=0)) / np.where(X.std(axis=0) > 0, X.std(axis=0), 1)
    return {
        "search": quality(references, ranking.best.labels),
        "default HDBSCAN": quality(references, HDBSCAN(copy=True).fit_predict(rows)),
        "k-means by silhouette": best_by("silhouette", k_means),
        **{
            f"our candidates by {SCORES[name].title}": best_by(name, trials.ranked)
            for name in by_default(INTERNAL)
        },
        "the best of our candidates": max(qualities.values()),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("folder", nargs="?")
    source.add_argument("--generated", type=int, metavar="SEED")
    arguments = parser.parse_args()
    if arguments.folder:
        sets, scales = list(public_sets(arguments.folder)), ("none", "standard")
    else:
        sets, scales = (
            [(name, X, [truth]) for name, X, truth, _ in generated.with_groups(arguments.generated)],
            ("none",),
        )
    if not sets:
        parser.error(f"{arguments.folder} holds no NAME.data.gz files.")
    warnings.simplefilter("ignore", UserWarning)
    found = {scale: [] for scale in scales}
    for name, X, references in sets:
        for scale in scales:
            found[scale].append(picks(X, references, scale))
        print(f"{name:44}", *(f"{found[scale][-1]['search']:.2f}" for scale in scales), flush=True)
    print(f"\nMean adjusted Rand index over {len(sets)} sets")
    print(
        pd.DataFrame({f"scale={scale}": pd.DataFrame(rows).mean() for scale, rows in found.items()}).round(3)
    )


if __name__ == "__main__":
    main()
