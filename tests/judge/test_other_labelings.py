"""Another labeling's ids describe a cluster as a category, and real counts keep their means."""

import numpy as np
import pandas as pd
import pytest
from samples import blobs
from sklearn.cluster import KMeans

import clustergauge as cg

X, LABELS = blobs(900, 20, 4, spread=1.0)


def described(column):
    result = cg.evaluate(X, LABELS, describe=pd.DataFrame({"v2": column}), scores=[])
    averaged = {each["column"] for traits in result.clusters["traits"] for each in traits}
    averaged |= {name for markers in result.clusters["markers"] for name in markers}
    return result, "v2" in averaged


@pytest.mark.parametrize("count", [2, 4, 12])
@pytest.mark.parametrize("first", [-1, 0, 1])
def test_ids_are_not_averaged(count, first):
    ids = KMeans(count, n_init=1, random_state=0).fit_predict(X) + float(first)
    ids[::50] = np.nan
    result, is_averaged = described(ids)
    assert not is_averaged and "other_labelings" in [each.code for each in result.decisions]
    values = [each["value"] for values in result.clusters["common_values"] for each in values]
    assert values and all(float(value) in ids for value in values)


@pytest.mark.parametrize("kind", ["visits", "stars", "flag"])
def test_counts_ratings_and_flags_keep_their_means(kind, rng):
    column = {
        "visits": rng.poisson(1 + 3 * LABELS),
        "stars": np.clip(np.round(1 + LABELS + rng.normal(0, 0.4, 900)), 1, 5),
        "flag": rng.random(900) < 0.1 + 0.8 * (LABELS == 0),
    }[kind].astype(int)
    result, is_averaged = described(column)
    assert is_averaged and "other_labelings" not in [each.code for each in result.decisions]


@pytest.mark.parametrize(
    ("labels", "other", "is_measured"),
    [
        ("km3", "km8", False),
        ("segment_new", "segment_old", False),
        ("V9", "V8", True),
        ("km3", "stars", True),
    ],
)
def test_a_labeling_beside_the_given_one_is_not_measured(labels, other, is_measured):
    table = pd.DataFrame(X[:, :2], columns=["age", "spend"]).assign(
        **{labels: LABELS, other: np.arange(900) % 8}
    )
    assert (other in cg.evaluate(table, labels, scores=[]).space["columns"]) == is_measured
