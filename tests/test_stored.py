"""What earlier releases stored still loads and works. The files were written by them, and never change."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import clustergauge as cg
from clustergauge.data.fingerprints import fingerprints_of

DATA = Path(__file__).parent / "data"
ROWS = [[0.0, 0], [1, 0], [10, 0], [11, 0], [50, 0]]
MODELS = {1: ["scaled", "gower", "sparse"], 2: ["scaled", "gower", "sparse", "kmeans", "mixture"]}


def stored(name):
    return pickle.loads((DATA / f"{name}_v1.pickle").read_bytes())


def test_a_fitted_dbscan():
    model = stored("dbscan")
    assert type(model) is cg.DBSCAN and model.get_params()["metric"] == "manhattan"
    assert model.labels_.tolist() == [0, 0, 1, 1, -1]
    assert "own_labels" in [note.code for note in cg.evaluate(ROWS, model).decisions]
    assert model.fit_predict(ROWS[::-1]).tolist() == [-1, 0, 0, 1, 1]


def test_a_scorer():
    expected = (9.5 / 10.5 + 8.5 / 9.5) / 2
    assert stored("scorer")(stored("dbscan"), ROWS) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("version", "name"), [(version, name) for version, names in MODELS.items() for name in names]
)
def test_a_saved_model(version, name):
    expected = json.loads((DATA / f"assigned_v{version}.json").read_text("utf-8"))[name]
    found = cg.load(DATA / f"{name}_v{version}.cgm").assign(pd.DataFrame(expected["rows"]))
    assert found.labels.tolist() == expected["labels"]
    assert found.confidence.tolist() == pytest.approx(expected["confidence"], abs=1e-4)
    assert found.clusters["reference_share"].tolist() == pytest.approx(expected["reference_share"], abs=1e-4)


@pytest.mark.parametrize(
    ("version", "name"), [(version, name) for version, names in MODELS.items() for name in names]
)
def test_a_saved_model_serves_as_previous(version, name):
    model = cg.load(DATA / f"{name}_v{version}.cgm")
    saved = model._reference
    rows = pd.DataFrame(saved.rows.toarray() if name == "sparse" else saved.rows, columns=saved.columns.keys)
    for column in (each for each in saved.space.schema if each.kind != "number"):
        rows[column.name] = rows[column.name].map(dict(enumerate(column.levels)))
    renumbered = np.where(saved.codes == saved.n_clusters, -1, 100 - saved.codes)
    result = cg.evaluate(rows, renumbered, previous=model, scores=[], metric=model.space["metric"])
    assert set(result.lineage.table["relation"]) == {"same"}
    assert result.labels[renumbered >= 0].tolist() == saved.names[saved.codes[renumbered >= 0]].tolist()


@pytest.mark.parametrize("name", MODELS[2])
def test_rows_still_have_the_fingerprints_that_were_saved(name):
    reference = cg.load(DATA / f"{name}_v2.cgm")._reference
    found = fingerprints_of(reference.rows)
    assert set(found.tolist()) == set(reference.recognised.fingerprints.tolist())
