"""Noise under another name, and one name spelt in two ways."""

import json

import numpy as np
import pandas as pd
import pytest
from samples import blobs, every_score, notes_of

import clustergauge as cg
from clustergauge import metrics

X, LABELS = blobs(90, 2, 3, noise=0.1)
SCORES = ["silhouette", "disco"]
pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::FutureWarning")


def spelt(*names):
    """The last name is the noise's."""
    return np.array(names)[LABELS]


def judged(labels, **options):
    return cg.evaluate(X, labels, scores=SCORES, **options)


@pytest.fixture(scope="module")
def expected():
    return pytest.approx(every_score(judged(LABELS)))


@pytest.mark.parametrize(
    "labels",
    [
        spelt(0, 1, 2, -2),
        spelt(0.0, 1, 2, -3),
        spelt(0, 1, 2, 999),
        LABELS.astype(np.uint8),
        *(spelt("a", "b", "c", word) for word in ("noise", "Outliers", "unassigned", "nan", "-1_the_of")),
    ],
    ids=lambda labels: str(labels[LABELS.argmin()]),
)
def test_noise_by_another_name_is_pointed_out_and_can_be_named(labels, expected):
    mark = labels[LABELS.argmin()].item()
    with pytest.warns(UserWarning, match="only -1 is noise.*noise_label="):
        assert judged(labels).n_clusters == 4
    assert judged(labels, noise_label=-1).n_clusters == 4
    named = judged(labels, noise_label=mark)
    assert (every_score(named), named.n_noise) == (expected, (LABELS < 0).sum())
    with pytest.warns(UserWarning, match="relabel those rows as -1"):
        metrics.disco_score(X, labels)


@pytest.mark.parametrize("mark", ["-1", "-1.0", "−1"])
def test_minus_one_is_noise_however_it_is_spelt(mark, expected):
    assert every_score(judged(spelt("0.0", "1.0", "2.0", mark))) == expected


def test_several_marks_join_minus_one(expected):
    labels = np.where(LABELS < 0, -1 - np.arange(90) % 3, LABELS)
    assert every_score(judged(labels, noise_label=[-2, -3])) == expected


def test_r_marks_noise_with_zero(run, expected):
    pd.DataFrame(
        {"x": X[:, 0], "y": X[:, 1], "fine": LABELS + 1, "coarse": np.minimum(LABELS, 1) + 1}
    ).to_csv("r.csv", index=False)
    options = "--ignore", "coarse", "--noise-label", 0, "--scores", ",".join(SCORES), "--json"
    assert every_score(json.loads(run("score", "r.csv", "--labels", "fine", *options)[1])) == expected
    with pytest.warns(UserWarning, match="0 was taken as noise in labels 'r' and labels 'python'"):
        cg.compare(X, {"r": LABELS + 1, "python": LABELS}, noise_label=0, scores=SCORES)


def test_a_models_first_cluster_is_not_taken_for_noise():
    result = judged(cg.DBSCAN(2), truth=LABELS + 1, noise_label=0)
    assert np.array_equal(result.labels, cg.DBSCAN(2).fit_predict(X))
    assert "'0' in truth" in notes_of(result)["noise_label"]


def test_a_mark_that_no_row_has_is_reported():
    assert "changed nothing" in notes_of(judged(LABELS, noise_label="nois"))["noise_label"]


@pytest.mark.parametrize("other", ["Billing", "billing.", "ｂｉｌｌｉｎｇ", "billing ", "bill\u200bing"])
def test_labels_that_differ_only_in_spelling_are_pointed_out(other):
    labels = spelt("billing", other, "login", "-1")
    with pytest.warns(UserWarning, match="differ only in"):
        assert judged(labels).n_clusters == 3
    with pytest.warns(UserWarning, match="differ only in"):
        metrics.adjusted_rand_score(labels, LABELS)


def test_labels_too_long_for_their_floats_are_pointed_out():
    with pytest.warns(UserWarning, match="may have merged"):
        judged(np.abs(LABELS) * 1024.0 + 2**60)


@pytest.mark.parametrize("missing", [np.nan, None])
def test_a_missing_value_among_numpys_newer_strings(missing):
    labels = np.array(
        [("a", "b", "c", missing)[label] for label in LABELS], np.dtypes.StringDType(na_object=missing)
    )
    assert judged(labels).n_skipped == (LABELS < 0).sum()
