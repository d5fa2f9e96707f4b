"""What the first release pickled still loads and works. The files were written by that release."""

import pickle
from pathlib import Path

import pytest

import clustergauge as cg

ROWS = [[0.0, 0], [1, 0], [10, 0], [11, 0], [50, 0]]


def stored(name):
    return pickle.loads((Path(__file__).parent / "data" / f"{name}_v1.pickle").read_bytes())


def test_a_fitted_dbscan():
    model = stored("dbscan")
    assert type(model) is cg.DBSCAN and model.get_params()["metric"] == "manhattan"
    assert model.labels_.tolist() == [0, 0, 1, 1, -1]
    assert "own_labels" in [note.code for note in cg.evaluate(ROWS, model).decisions]
    assert model.fit_predict(ROWS[::-1]).tolist() == [-1, 0, 0, 1, 1]


def test_a_scorer():
    expected = (9.5 / 10.5 + 8.5 / 9.5) / 2
    assert stored("scorer")(stored("dbscan"), ROWS) == pytest.approx(expected)
