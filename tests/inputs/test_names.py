"""Rows and columns that have names are matched by them."""

import contextlib
from unittest import mock

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hard_use import (
    GROUPS,
    QUICK,
    N,
    codes,
    command,
    corner_table,
    corners,
    document,
    far_blobs,
    labelled_table,
    score,
    share_right,
)
from samples import model_of, notes_of
from sklearn.cluster import (
    KMeans,
)
from sklearn.metrics import silhouette_score

import clustergauge as cg
from clustergauge.data.columns import lookup

NAMED = corner_table().set_axis([f"row {row}" for row in range(N)])
ROWS, SHUFFLED = NAMED[["a", "b", "c"]], NAMED.sample(frac=1, random_state=0)


@pytest.mark.parametrize("holder", [pd.Series, pd.DataFrame, xr.DataArray])
@pytest.mark.parametrize("rows", [corner_table(), NAMED, NAMED.set_index(["a", NAMED.index], drop=False)])
def test_labels_whose_index_is_shuffled_are_aligned(rows, holder):
    if holder is xr.DataArray and rows.index.nlevels > 1:
        rows = rows.droplevel(0)
    result = cg.evaluate(rows[["a", "b", "c"]], holder(rows["label"].sample(frac=1, random_state=0)), **QUICK)
    assert share_right(result.labels) == 1 and "aligned_by_index" in notes_of(result)


def test_all_else_that_has_an_entry_for_each_row_is_aligned_too():
    def judged(sides):
        texts = "please help with my " + sides["label"].map(dict(enumerate(["refund", "password", "parcel"])))
        given = {"truth": sides["label"], "batch": sides["a"] > 3, "sample_weight": sides["b"].abs()}
        result = cg.evaluate(ROWS, GROUPS, describe={"text": texts}, map=sides[["a", "c"]], **given)
        groups = cg.evaluate_by(ROWS, KMeans(2), by=sides["label"], **QUICK)
        return result.to_dict() | {
            "decisions": groups.table.to_dict(),
            "map": result._picture.map.points.tolist(),
        }

    assert judged(SHUFFLED) == judged(NAMED)


def test_the_labels_of_a_whole_table_serve_a_part_of_it():
    assert (
        cg.evaluate(SHUFFLED[:90].drop(columns="label"), NAMED["label"], **QUICK).labels.tolist()
        == SHUFFLED["label"][:90].tolist()
    )


@pytest.mark.parametrize("rows", [ROWS, corner_table()[["a", "b", "c"]].set_axis(np.arange(N) * 2)])
def test_an_index_of_row_numbers_goes_by_position_against_other_names(rows):
    assert share_right(cg.evaluate(rows, pd.Series(GROUPS), **QUICK).labels) == 1
    assert share_right(cg.evaluate(corners(), pd.Series(GROUPS, SHUFFLED.index), **QUICK).labels) == 1


@pytest.mark.parametrize(
    ("rows", "index", "cause"),
    [
        (ROWS, [f"row {row + 1}" for row in range(N)], "no entry for the row 'row 0'"),
        (ROWS.set_axis(GROUPS), GROUPS[::-1], "names several rows"),
        (ROWS.set_axis(range(N)[::-1]), range(N), "only row numbers"),
    ],
)
def test_an_index_that_gives_no_safe_order_is_refused(rows, index, cause):
    with pytest.raises(cg.InputError, match=f"{cause}.*as a list or an array"):
        cg.evaluate(rows, pd.Series(GROUPS, index))


def test_the_metrics_go_by_position_as_scikit_learns_do():
    assert cg.metrics.silhouette_score(ROWS, SHUFFLED["label"]) == pytest.approx(
        silhouette_score(ROWS, SHUFFLED["label"])
    )


@pytest.mark.parametrize(
    "names", [[2021, 2022, 2023], ["1", "2", "3"], [0, 1, 2], ["2", "0", "1"], ["t", "T", "u"]]
)
def test_columns_are_found_whatever_their_spelling(names):
    model, later = model_of(ROWS.set_axis(names, axis=1), GROUPS), ROWS.set_axis(names, axis=1) + 0.1
    assert share_right(model.assign(later.iloc[:, ::-1]).labels) > 0.95
    assert share_right(model.assign(later.to_numpy()).labels) > 0.95
    with pytest.raises(cg.InputError, match=f"no column '{names[0]}'"):
        model.assign(later.set_axis([7, *names[1:]], axis=1))


def test_repeated_names_need_their_order(tmp_path):
    table = pd.DataFrame(corners(4), columns=["a", "b", "a", "c"])
    model = model_of(table, GROUPS)
    assert share_right(model.assign((table + 0.1).assign(extra=1.5)).labels) > 0.95
    with pytest.raises(cg.InputError, match="Several columns are named 'a'"):
        model.assign(table.iloc[:, ::-1])
    table.assign(label=GROUPS).to_csv(tmp_path / "first.csv", index=False)
    table.iloc[:, ::-1].to_csv(tmp_path / "later.csv", index=False)
    document(score(tmp_path, "first.csv", "--save", "model.cgm"))
    assert "Several columns are named 'a'" in command(tmp_path, "assign", "model.cgm", "later.csv").stderr


def test_a_models_names_show_that_a_row_of_numbers_is_the_header(tmp_path):
    table = ROWS.set_axis(["7157", "672", "1956"], axis=1)
    cg.evaluate(table, GROUPS, **QUICK).save(tmp_path / "model.cgm")
    (table.iloc[:, ::-1] + 0.1).to_csv(tmp_path / "later.csv", index=False)
    assert command(tmp_path, "assign", "model.cgm", "later.csv", "--out", "out.npy").returncode == 0
    assert share_right(np.load(tmp_path / "out.npy")) > 0.95


def test_the_wavelengths_of_an_xarray_are_names():
    spectra = xr.DataArray(corners(), {"nm": [450, 550, 650]}, ("row", "nm"))
    assert share_right(model_of(spectra, GROUPS).assign(spectra[:, ::-1] + 0.1).labels) > 0.95


def test_assign_aligns_texts_whose_index_is_in_another_order():
    table = labelled_table(300).set_axis([f"row{i}" for i in range(300)])
    model, later = model_of(table[["x", "y"]], table["lab"]), table[["x", "y"]].copy()
    later.iloc[:60] = 40 + np.random.default_rng(0).normal(size=(60, 2))
    texts = pd.Series(["brand new outage topic"] * 60 + ["please help me now"] * 240, later.index)
    assert "outage" in model.assign(later, describe=texts).new_groups["keywords"].iloc[0]
    result = model.assign(later, describe=texts.sample(frac=1, random_state=0))
    assert "outage" in result.new_groups["keywords"].iloc[0] and "aligned_by_index" in codes(result.decisions)


@pytest.mark.parametrize("prefix", ["EMB_", "embedding_"])
def test_matching_or_refusing_many_columns_respells_each_name_a_few_times(prefix, monkeypatch):
    """Names in another case, or other names, must not cost a comparison of every name with every other."""
    rows, labels = far_blobs(60, 600, 0)
    model, later = (
        model_of(pd.DataFrame(rows).add_prefix("emb_"), labels),
        pd.DataFrame(rows).add_prefix(prefix),
    )
    monkeypatch.setattr(lookup, "normalised_name", spy := mock.Mock(wraps=lookup.normalised_name))
    with contextlib.nullcontext() if prefix == "EMB_" else pytest.raises(cg.InputError, match="no column"):
        assert np.array_equal(model.assign(later).labels, labels)
    assert 600 <= spy.call_count <= 3 * 600
