import io
import pickle
import subprocess
import sys
import zipfile

import duckdb
import numpy as np
import polars as pl
import pytest
from scipy import sparse

from clustergauge import InputError
from clustergauge.files.formats import parquet
from clustergauge.files.read import ReadOptions, read_labels, read_table

X = np.arange(6.0).reshape(3, 2)


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_npy_is_mapped_without_pandas():
    np.save("x.npy", X[:, 0])
    data = read_table("x.npy").data
    assert isinstance(data, np.memmap) and not data.flags.writeable and data.shape == (3, 1)
    assert isinstance(read_labels("x.npy", read_table("x.npy")).values, np.memmap)
    code = (
        "import sys; from clustergauge.files.read import *; read_labels('x.npy', read_table('x.npy'))\n"
        "assert not {'pandas', 'duckdb'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_npz_and_sparse_and_structured():
    np.savez("x.npz", a=X, b=-X, labels=[0, 1, 1])
    with pytest.raises(InputError, match="--array"):
        read_table("x.npz")
    table = read_table("x.npz", ReadOptions(array="b"))
    np.testing.assert_array_equal(table.data, -X)
    assert list(read_labels("labels", table).values) == list(read_labels("x.npz", table).values) == [0, 1, 1]
    sparse.save_npz("s.npz", sparse.csr_array(X))
    np.testing.assert_array_equal(read_table("s.npz").data.toarray(), X)
    np.save("r.npy", np.array([(1.5, b"a")], dtype=[("x", ">f8"), ("t", "S1")]))
    assert read_table("r.npy").data.to_dict("index") == {1: {"x": 1.5, "t": "a"}}


def test_pickles_and_false_headers_are_refused(tmp_path):
    np.save("o.npy", np.array([{}]))
    with pytest.raises(InputError, match="pickled"):
        read_table("o.npy")
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (10**12,)})
    (tmp_path / "h.npy").write_bytes(header.getvalue())
    with zipfile.ZipFile("h.npz", "w") as archive:
        archive.write("h.npy")
    for name in ("h.npy", "h.npz"):
        with pytest.raises(InputError, match="cut short"):
            read_table(name)


@pytest.mark.parametrize("name", ['a"b', "file_row_number"])
def test_parquet_folder(tmp_path, monkeypatch, name):
    monkeypatch.setattr(parquet, "PART_ROWS", 4)
    (root := tmp_path / "k=it's [1]").mkdir()
    pl.DataFrame({name: range(10, 13), "t": "b"}).write_parquet(root / "2.parquet")
    pl.DataFrame({name: range(10), "t": "a"}).write_parquet(root / "1.parquet")
    folder = pickle.loads(pickle.dumps(parquet.ParquetFolder(root)))
    assert (folder.n_rows, list(folder.columns)) == (13, [name, "t"])
    assert folder.parts == [(0, 4), (4, 4), (8, 2), (10, 3)]
    assert folder.read(2, [name]).to_dict() == {name: {9: 8, 10: 9}}
    assert folder.read(3).loc[11].tolist() == [10, "b"]
    assert read_table(str(root)).data[name].tolist() == list(range(13))
    pl.DataFrame({name: [1]}).write_parquet(root / "3.parquet")
    with pytest.raises(InputError, match="differ in 't'"):
        parquet.ParquetFolder(root)


def test_an_array_with_a_field_for_each_of_768_columns():
    np.save("r.npy", np.zeros(3, [(f"embedding_{place}", "f4") for place in range(768)]))
    assert read_table("r.npy").data.shape == (3, 768)


@pytest.mark.skipif(duckdb.__version__.startswith("1.4."), reason="This DuckDB refuses such a name")
def test_a_parquet_column_whose_name_holds_a_nul():
    pl.DataFrame({"a\0b": X[:, 0], "a": X[:, 1]}).write_parquet("x.parquet")
    assert read_table("x.parquet").data.to_dict("list") == {"a\0b": [0, 2, 4], "a": [1, 3, 5]}
