"""How often the verdict is wrong: verdicts.py [SEED].

Data with one group should get "none", both from search() and for k-means' labels. Data with evident
groups should not, both from search() and for its true labels.
"""

import sys
from collections import Counter

import generated
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits, load_iris

import clustergauge as cg


def tally(title, sets, is_wrong):
    """Each set is a name, rows, and labels or a clusterer."""
    verdicts = {"search": Counter(), "evaluate": Counter()}
    for name, X, labels in sets:
        searched = cg.search(X, scores=[], stability=False).verdict
        for way, verdict in (("search", searched), ("evaluate", cg.evaluate(X, labels, scores=[]).verdict)):
            verdicts[way][verdict] += 1
            if is_wrong(verdict):
                print(f"  {way} says {verdict!r} of {name}", flush=True)
    for way, counts in verdicts.items():
        wrong = sum(count for verdict, count in counts.items() if is_wrong(verdict))
        print(
            f"{title}, {way}: {wrong} of {counts.total()} wrong ({wrong / counts.total():.1%}); "
            f"{dict(counts)}"
        )


def main(seed=0):
    single = ((name, X, KMeans(2 + i % 4)) for i, (name, X) in enumerate(generated.with_one_group(seed)))
    tally("One group", single, lambda verdict: verdict != "none")
    evident = [(name, X, truth) for name, X, truth, is_evident in generated.with_groups(seed) if is_evident]
    evident += [("iris", *load_iris(return_X_y=True)), ("digits", *load_digits(return_X_y=True))]
    tally("Evident groups", evident, lambda verdict: verdict == "none")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
