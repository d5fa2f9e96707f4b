"""How often the verdict is wrong: verdicts.py [SEED] [--quick].

Data with one group should get "none", both from search() and for k-means' labels. Data with evident
groups should not, both from search() and for its true labels, nor be told to merge them. Halves that each
hold many groups should not be "clear". A sparse matrix or a matrix of distances
should get the verdict of its table.

--quick leaves the searches out, and asks only whether the data shows the valley that search() needs.
"""

import sys
from collections import Counter

import generated
import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits, load_iris

import clustergauge as cg
from clustergauge.geometry.space import Space
from clustergauge.judge.study import MULTIMODALITY_ROWS
from clustergauge.separation.multimodality import multimodality_of

MOST_ROWS_IN_A_MATRIX = 1000
LARGE_ROWS, LARGE_WIDTHS, LARGE_SLICES = 30_000, (6, 20, 200), 100


def evaluated(X, labels, **options):
    return cg.evaluate(X, labels, scores=[], **options).verdict


def searched(X, labels):
    return cg.search(X, scores=[], stability=False).verdict


def surveyed(X, labels):
    count = min(len(X), MULTIMODALITY_ROWS)
    sample = Space.of(X).subset(np.sort(np.random.default_rng(0).choice(len(X), count, replace=False)))
    return "valley" if multimodality_of(sample, 0, len(X)).strength >= 1 else "none"


def advised(X, labels):
    result = cg.evaluate(X, labels, scores=[])
    merges = result.verdict != "none" and any(note.code == "no_gap" for note in result.findings)
    return "merge" if merges else result.verdict


def held(X, labels):
    table = evaluated(X, labels)
    others = evaluated(sparse.csr_array(X), labels), evaluated(cdist(X, X), labels, metric="precomputed")
    return (
        "same" if others == (table, table) else f"{table}, but sparse {others[0]} and distances {others[1]}"
    )


def tally(title, sets, ways, is_wrong):
    """Each set is a name, rows, and labels or a clusterer."""
    verdicts = {way.__name__: Counter() for way in ways}
    for name, X, labels in sets:
        for way in ways:
            verdict = way(X, labels)
            verdicts[way.__name__][verdict] += 1
            if is_wrong(verdict):
                print(f"  {way.__name__}: {verdict!r} of {name}", flush=True)
    for way, counts in verdicts.items():
        wrong = sum(count for verdict, count in counts.items() if is_wrong(verdict))
        print(
            f"{title}, {way}: {wrong} of {counts.total()} wrong ({wrong / counts.total():.1%}); "
            f"{dict(counts)}",
            flush=True,
        )


def cut(sets):
    """With the labels that k-means gives for 2 to 5 clusters, or for the count that the set names."""
    for place, (name, X, *count) in enumerate(sets):
        yield name, X, KMeans(count[0] if count else 2 + place % 4, random_state=0).fit_predict(X)


def tallies(seed, search):
    """The arguments of each ``tally``."""
    evident = [(name, X, truth) for name, X, truth, is_evident in generated.with_groups(seed) if is_evident]
    evident += [("iris", *load_iris(return_X_y=True)), ("digits", *load_digits(return_X_y=True))]
    both, is_alarm, is_miss = (search, evaluated), "none".__ne__, "none".__eq__
    yield "One group", cut(generated.with_one_group(seed)), both, is_alarm
    large = generated.with_one_group(seed, [LARGE_ROWS], LARGE_WIDTHS)
    yield "One large group", cut((name, X, LARGE_SLICES) for name, X in large), both, is_alarm
    yield "Evident groups", evident, both, is_miss
    yield "One group, coded", cut(generated.coded_one_group(seed)), both, is_alarm
    yield "Groups, coded", generated.coded_groups(seed), both, is_miss
    yield "Many small groups", generated.many_groups(seed), [advised], ("none", "merge").__contains__
    yield "Many slices", cut(generated.sliced_masses(seed)), [evaluated], is_alarm
    yield "Halves of many groups", generated.halves(seed), [evaluated], "clear".__eq__
    tables = (*cut(generated.coded_one_group(seed)), *generated.coded_groups(seed), *evident)
    small = [each for each in tables if len(each[1]) <= MOST_ROWS_IN_A_MATRIX]
    yield "Other holders", small, [held], "same".__ne__


def main(arguments):
    seed = next((int(argument) for argument in arguments if argument.isdigit()), 0)
    for each in tallies(seed, surveyed if "--quick" in arguments else searched):
        tally(*each)


if __name__ == "__main__":
    main(sys.argv[1:])
