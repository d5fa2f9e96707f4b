"""One table gives the same result from every container and format, short or long."""

import json
import re

import holders
import naive
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from dask import array as da
from samples import every_score, model_of
from scipy import sparse

import clustergauge as cg
from clustergauge import metrics
from clustergauge.data.containers import sources
from clustergauge.files.formats import delimited, parquet

SCORES = ["silhouette", "calinski_harabasz", "davies_bouldin"]
ASKED = "--scores", ",".join(SCORES), f"--missing={holders.MARK}", "--json"
pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::FutureWarning")


class Truth:
    def __init__(self, seed):
        self.table, self.values, self.labels = holders.generate(seed)
        self.kept = ~np.isnan(self.values).any(axis=1) & (self.labels >= 0)
        rows, labels = self.values[self.kept], self.labels[self.kept]
        self.sizes = np.bincount(labels).tolist()
        self.scores = {
            "silhouette": naive.silhouettes(naive.distances(rows), labels).mean(),
            "calinski_harabasz": naive.calinski_harabasz(rows, labels),
            "davies_bouldin": naive.davies_bouldin(rows, labels, 1),
        }

    def check(self, result):
        assert every_score(result) == pytest.approx(self.scores, rel=1e-9)
        assert [cluster["size"] for cluster in result["clusters"]] == self.sizes

    def check_table(self, result):
        assert sorted(result["space"]["columns"]) == sorted(holders.MEASURED)
        assert [int(cluster["label"]) - 2**60 for cluster in result["clusters"]] == [0, 1, 2]
        self.check(result)


@pytest.fixture(scope="module")
def truth():
    return Truth(seed=0)


@pytest.fixture
def score(run):
    def score(*arguments):
        status, printed, errors = run("score", *arguments, *ASKED)
        assert status == 0, errors
        return json.loads(printed)

    return score


@pytest.fixture(params=["short", "long"])
def either_length(request, monkeypatch):
    """Lower the sizes above which a file is read in several blocks or parts."""
    if request.param == "long":
        monkeypatch.setattr(delimited, "HEAD_BYTES", 64)
        monkeypatch.setattr(sources, "MEMORY_ROWS", 50)
        monkeypatch.setattr(parquet, "PART_ROWS", 25)


@pytest.mark.parametrize("name", holders.TABLES)
def test_tables(name, truth):
    truth.check_table(cg.evaluate(holders.TABLES[name](truth.table), "segment", scores=SCORES).to_dict())


@pytest.mark.parametrize("name", holders.MATRICES)
def test_matrices_with_missing_values(name, truth):
    labels = np.ma.masked_less(truth.labels, 0)
    truth.check(cg.evaluate(holders.MATRICES[name](truth.values), labels, scores=SCORES).to_dict())


@pytest.mark.parametrize("name", holders.MATRICES)
def test_a_missing_value_is_never_measured_by_what_cannot_skip_it(name, truth):
    for call in (metrics.davies_bouldin_score, metrics.silhouette_score, cg.DBSCAN().fit, cg.Leiden().fit):
        with pytest.raises(ValueError, match="NaN"):
            call(holders.MATRICES[name](truth.values), truth.labels)


@pytest.mark.parametrize("name", holders.MATRICES | holders.FULL_MATRICES)
def test_full_matrices(name, truth):
    rows = (holders.MATRICES | holders.FULL_MATRICES)[name](truth.values[truth.kept])
    labels = truth.labels[truth.kept]
    truth.check(cg.evaluate(rows, labels, scores=SCORES).to_dict())
    found = {name: getattr(metrics, f"{name}_score")(rows, labels) for name in SCORES}
    assert found == pytest.approx(truth.scores, rel=1e-9)


def test_one_assignment_from_every_container(truth):
    model = model_of(truth.table[::2], "segment")
    expected = model.assign(truth.table).confidence
    is_whole = ~np.isnan(expected)
    assert np.array_equal(is_whole, ~np.isnan(truth.values).any(axis=1))
    for name, holder in holders.TABLES.items():
        np.testing.assert_array_equal(model.assign(holder(truth.table)).confidence, expected, name)
    for name, holder in (holders.MATRICES | holders.FULL_MATRICES).items():
        if " column of " not in name:  # Such a container is one column with another name.
            found = model.assign(holder(truth.values[is_whole])).confidence
            np.testing.assert_array_equal(found, expected[is_whole], name)


LABELS = {
    "list": lambda labels: labels.to_numpy(object, na_value=None).tolist(),
    "pandas": lambda labels: labels,
    "pandas categories": lambda labels: labels.astype("category"),
    "pandas on Arrow": lambda labels: labels.astype("uint64[pyarrow]"),
    "pandas table": lambda labels: labels.to_frame(),
    "Polars": pl.from_pandas,
    "Polars table": lambda labels: pl.from_pandas(labels.to_frame()),
    "Arrow": pa.array,
    "Arrow dictionary": lambda labels: pa.array(labels).dictionary_encode(),
    "Arrow table": lambda labels: pa.table({"segment": labels}),
    "xarray": lambda labels: xr.DataArray(labels.to_numpy(object, na_value=None)),
    "masked": lambda labels: np.ma.array(labels.to_numpy(np.int64, na_value=0), mask=labels.isna()),
    "Dask of masked chunks": lambda labels: da.from_array(LABELS["masked"](labels), 40, asarray=False),
}


@pytest.mark.parametrize("name", LABELS)
def test_long_labels_with_a_missing_value(name, truth):
    labels = LABELS[name](truth.table["segment"])
    truth.check_table(cg.evaluate(truth.table.drop(columns="segment"), labels, scores=SCORES).to_dict())
    on_dask = cg.evaluate(holders.MATRICES["Dask of masked chunks"](truth.values), labels, scores=SCORES)
    truth.check(on_dask.to_dict())
    assert np.array_equal(pd.notna(on_dask.labels), truth.kept)
    with pytest.raises(cg.InputError, match=f"no usable label at row {truth.labels.argmin()}"):
        metrics.adjusted_rand_score(labels, truth.labels)


@pytest.mark.parametrize("name", holders.TEXT_FILES | holders.PARQUET_FILES)
def test_files_that_are_read_in_blocks_when_long(name, truth, score, either_length, tmp_path):
    holders.FILES[name](truth.table, tmp_path / name)
    truth.check_table(score(name, "--labels", "segment"))


@pytest.mark.parametrize("name", holders.OTHER_FILES)
def test_other_files(name, truth, score, tmp_path):
    holders.FILES[name](truth.table, tmp_path / name)
    truth.check_table(score(name, "--labels", "segment"))


@pytest.mark.parametrize("name", ["a.npy", "a.npz", "sparse.npz"])
def test_files_of_arrays(name, truth, score, either_length):
    rows = np.nan_to_num(truth.values, nan=holders.MARK)
    np.save("a.npy", rows)
    np.savez("a.npz", X=rows)
    sparse.save_npz("sparse.npz", sparse.csc_array(rows))
    np.save("labels.npy", np.where(truth.labels < 0, holders.MARK, truth.labels))
    truth.check(score(name, "--labels", "labels.npy"))


@pytest.mark.parametrize("name", ["a.csv", "records.json", "pandas.parquet", "partitions"])
def test_labels_in_a_file_of_their_own(name, truth, score, either_length, tmp_path):
    truth.table.drop(columns="segment").to_parquet("rows.parquet")
    shuffled = truth.table.sample(frac=1, random_state=0)
    holders.FILES[name](shuffled, tmp_path / name)
    truth.check_table(score("rows.parquet", "--labels", f"{name}:segment", "--key", "user_id"))


@pytest.mark.parametrize("out", ["out.csv", "out.parquet"])
@pytest.mark.parametrize("name", ["a.csv", "records.json", "polars.parquet", "partitions"])
def test_what_out_wrote(name, out, truth, score, tmp_path):
    holders.FILES[name](truth.table, tmp_path / name)
    notes = {
        note["code"]: note["message"]
        for note in score(name, "--labels", "segment", "--out", out)["decisions"]
    }
    untyped = re.findall(r"'(\w+)'", notes.get("column_types", ""))
    assert not untyped or out == "out.csv"
    truth.check_table(score(out, "--labels", "cluster", "--ignore", ",".join(["segment", *untyped])))
    assert len(pd.read_csv(out) if out.endswith("csv") else pd.read_parquet(out)) == holders.ROWS
