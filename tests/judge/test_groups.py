"""`evaluate_by` judges each group as if it were alone, and a group that fails does not stop the others."""

import datetime
import json
import sys
import types

import numpy as np
import pandas as pd
import pytest
from samples import blobs, every_score, mixed, notes_of
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import cluster, metrics
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import clustergauge as cg

CLASSIC = ["silhouette", "calinski_harabasz", "davies_bouldin"]
ONE = {"scores": ["silhouette"], "verdicts": False}
X, LABELS = blobs(240, 2, 3, spread=0.5, noise=0.05)
GROUPS = np.arange(240) % 4
TABLE = pd.DataFrame(X, columns=["x", "y"]).assign(day=pd.Timestamp("2026") + pd.to_timedelta(GROUPS, "D"))


def test_the_same_labels_and_scores_as_scikit_learns_loop(rng):
    frames = [cg.datasets.make_lanes(200 + frame, rng=frame)[0] * (1 + frame) for frame in range(24)]
    table = pd.concat(
        pd.DataFrame(rows, columns=["x", "y"]).assign(frame=at) for at, rows in enumerate(frames)
    )
    table = table.reset_index(drop=True).sample(frac=1, random_state=0)
    found, alone = (
        cg.evaluate_by(
            table, cg.DBSCAN(0.35, min_samples=8), "frame", scale="standard", scores=CLASSIC, n_jobs=jobs
        )
        for jobs in (2, 1)
    )
    assert found.table.equals(alone.table) and found.points.index.equals(table.index)
    for key, frame in table.groupby("frame"):
        rows = StandardScaler().fit_transform(frame[["x", "y"]])
        labels = cluster.DBSCAN(0.35, min_samples=8).fit_predict(rows)
        assert np.array_equal(found.labels[table["frame"] == key], labels)
        expected = [
            getattr(metrics, f"{name}_score")(rows[labels >= 0], labels[labels >= 0]) for name in CLASSIC
        ]
        assert found.table.loc[key, CLASSIC].tolist() == pytest.approx(expected, rel=1e-9)
    assert found.worst == found.table["silhouette"].nsmallest(6).index.tolist()
    assert found.summary.loc["davies_bouldin", ["median", "worst_group"]].tolist() == pytest.approx(
        [found.table["davies_bouldin"].median(), found.table["davies_bouldin"].idxmax()]
    )
    assert found.table["verdict"].isna().all() and "verdicts_left_out" in notes_of(found)
    assert found[5].verdict == "clear"


@pytest.mark.parametrize(
    ("data", "labels", "options"),
    [
        (X, LABELS, {"truth": LABELS[::-1], "sample_weight": 1 + np.arange(240) % 3}),
        (sparse.csr_array(X), LABELS, {"metric": "cosine"}),
        (cdist(X, X), LABELS, {"metric": "precomputed"}),
        (*mixed(240, missing=0.05), {"metric": "gower"}),
        (X, make_pipeline(StandardScaler(), cluster.KMeans(3, random_state=0)), {}),
    ],
)
def test_a_group_is_judged_as_if_it_were_alone(data, labels, options):
    found, own = cg.evaluate_by(data, labels, GROUPS, scores=["silhouette"], **options), GROUPS == 2
    part = data[own][:, own] if options.get("metric") == "precomputed" else data[own]
    options = {key: value[own] if isinstance(value, np.ndarray) else value for key, value in options.items()}
    expected = cg.evaluate(
        part, labels[own] if hasattr(labels, "shape") else labels, scores=["silhouette"], **options
    )
    scores = every_score(expected, ["silhouette"] + ["adjusted_rand"] * ("truth" in options))
    assert found.table.loc[2, list(scores)].to_dict() == scores == every_score(found[2], scores)
    assert found.table["verdict"][2] == expected.verdict and np.array_equal(
        found.labels[own], expected.labels
    )


class Fussy(cluster.KMeans):
    def fit_predict(self, X, y=None):
        if len(X) == 57:
            raise RuntimeError("no luck")
        return super().fit_predict(X)


def test_a_group_that_fails_gets_its_reason():
    table = TABLE[["x", "y"]].assign(
        site=np.repeat(["a", "b", "c", "d", "e", "f", None], [60, 57, 60, 2, 50, 8, 3])
    )
    table.loc[130, "x"], table.loc[table["site"] == "f", "y"] = np.inf, np.nan
    found = cg.evaluate_by(table, Fussy(3, random_state=0), "site", **ONE)
    reasons = found.table["reason"].dropna()
    assert list(reasons.index) == list("bcdf") and sorted(found.worst) == ["a", "e"]
    assert (
        "no luck" in reasons["b"]
        and "infinite in row 130" in reasons["c"]
        and "lacks a value" in reasons["f"]
    )
    assert np.array_equal(pd.notna(found.labels), table["site"].isin(["a", "e"]))
    assert "4 groups (b, c, d and f)" in notes_of(found, "findings")["groups_failed"]
    assert "3 rows" in notes_of(found)["rows_without_group"]
    with pytest.raises(cg.InputError, match=r"no result.*no luck"):
        found["b"]


def test_groups_that_ran_together_come_first_and_tiny_ones_say_why():
    groups = np.append(np.arange(238) % 7, [8, 8])
    found = cg.evaluate_by(X, np.where(groups == 5, 0, LABELS), groups, **ONE)
    assert found.worst[0] == 5 and 8 not in found.worst and "only 2 rows" in found.table["reason"][8]
    assert "1 group (5) does not" in notes_of(found, "findings")["unusual_count"]


def test_keys_that_look_alike_are_pointed_out():
    with pytest.warns(UserWarning, match="'North' and 'north'. Each counts as a group"):
        found = cg.evaluate_by(X, LABELS, np.array(["north", "North", "south", "east"])[GROUPS], **ONE)
    assert len(found) == 4 and "similar_labels" in notes_of(found, "findings")


def test_keys_of_every_kind():
    table = TABLE.assign(camera=np.where(np.arange(240) < 120, "front", "rear"))
    found = cg.evaluate_by(table, LABELS, ["day", "camera"], **ONE)
    as_vectors = cg.evaluate_by(X, LABELS, [table["day"], table["camera"]], **ONE)
    assert len(found) == 8 and found.table.equals(as_vectors.table)
    assert all(key in found for key in json.loads(json.dumps(found.to_dict()))["worst"])
    assert (datetime.date(2026, 1, 2), "rear") in found and "2026-01-02" not in found
    by_day = cg.evaluate_by(TABLE.set_index("day"), LABELS, "day", **ONE)
    assert by_day["2026-01-02"].n_rows == 60
    with pytest.raises(KeyError, match="The keys are 2026-01-01"):
        by_day["2026-02-02"]


@pytest.mark.parametrize(
    ("labels", "by", "message"),
    [
        (LABELS, "dya", "Did you mean 'day'"),
        (LABELS, GROUPS[:9], "by has 9 entries"),
        (LABELS, None, "use evaluate"),
        (LABELS, np.full(240, np.nan), "No row has a value"),
        ("day", cg.DBSCAN(), "comes before the groups"),
        (cg.DBSCAN, "day", r"as in DBSCAN\(\)"),
        (cluster.KMeans(99), "day", "No group could be judged"),
    ],
)
def test_mistakes(labels, by, message):
    with pytest.raises(cg.InputError, match=message):
        cg.evaluate_by(TABLE, labels, by, **ONE)


def test_a_library_that_another_thread_is_importing(monkeypatch):
    expected = cg.metrics.davies_bouldin_score(X, LABELS)
    for name in ("scipy.sparse", "dask.array", "anndata", "xarray"):
        monkeypatch.setitem(sys.modules, name, types.ModuleType(name))
    assert cg.metrics.davies_bouldin_score(X.tolist(), LABELS) == expected
