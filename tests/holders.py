"""One generated table, and every container and file format that can hold it."""

import json
from pathlib import Path
from typing import NamedTuple

import dask.array as da
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import xarray as xr
from scipy import sparse

ROWS, MARK = 96, -999
MEASURED = ["x", "visits", "member", "place.0", "place.1", "place.2"]


class Generated(NamedTuple):
    table: pd.DataFrame
    values: np.ndarray  # what should be measured, with NaN for a missing value
    labels: np.ndarray  # 0, 1 and 2 in the order of the table's labels, with -1 for a missing label


def generate(seed):
    """Make a table of four kinds of measurement, six other columns, and labels that floats would merge."""
    rng = np.random.default_rng(seed)
    groups = np.sort(np.arange(ROWS) % 3)
    values = rng.normal(size=(ROWS, 6)) + 3 * rng.normal(size=(3, 6))[groups]
    values[:, 1], values[:, 2] = rng.poisson(3 + 4 * groups), rng.random(ROWS) < 0.2 + 0.3 * groups
    holes = rng.choice(ROWS, 5, replace=False)
    values[holes[0], 0] = values[holes[1], 1] = values[holes[2], 2] = values[holes[3], 3:] = np.nan
    labels = np.where(np.arange(ROWS) == holes[4], -1, groups)
    columns = {
        "user_id": rng.choice(10**6, ROWS, replace=False),
        "x": values[:, 0],
        "town": rng.choice(["Zürich", "São Paulo", 'the "old", port'], ROWS),
        "visits": pd.array(values[:, 1], "Int64"),
        "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(2000, size=ROWS), "D"),
        "member": pd.array(values[:, 2], "boolean"),
        "wait": pd.to_timedelta(rng.integers(1, 5000, ROWS), "s"),
        "place": [None if np.isnan(row[0]) else row.tolist() for row in values[:, 3:]],
        "store": pd.Categorical(rng.choice(["110", "250", "980"], ROWS)),
        "postcode": rng.choice(["01067", "20095", "80331"], ROWS),
        "segment": pd.arrays.IntegerArray(2**60 + labels, labels < 0),
    }
    return Generated(pd.DataFrame(columns), values, labels)


def _arrow(table):
    """Return an Arrow table without pandas' metadata, as any other program would make it."""
    return pa.Table.from_pandas(table).replace_schema_metadata()


def _records(table):
    """Return a structured array in which missing values are masked."""
    fields = {"user_id": "i8", "x": "f8", "visits": ">i4", "member": "?", "segment": "i8"}
    others = [("place", "f8", 3), ("town", "U20"), ("joined", "M8[s]"), ("wait", "m8[s]")]
    records = np.ma.zeros(len(table), [*list(fields.items())[:4], *others, ("segment", "i8")])
    for name, dtype in fields.items():
        records[name] = np.ma.array(table[name].fillna(False if dtype == "?" else 0).to_numpy(dtype))
        records[name][table[name].isna().to_numpy()] = np.ma.masked
    for name in ("town", "joined", "wait"):
        records[name] = table[name].to_numpy()
    records["place"] = np.ma.masked_invalid([cell or [np.nan] * 3 for cell in table["place"]])
    return records


def _dataset(table):
    vectors = np.array([cell or [np.nan] * 3 for cell in table["place"]])
    columns = {name: ("row", table[name].to_numpy(object)) for name in ("visits", "member", "segment")}
    columns = {"x": ("row", table["x"]), **columns, "place": (("row", "axis"), vectors)}
    return xr.Dataset(columns | {name: ("row", table[name]) for name in ("joined", "wait", "user_id")})


TABLES = {
    "pandas": lambda table: table,
    "pandas of objects": lambda table: table.astype(
        dict.fromkeys(["x", "visits", "member", "segment"], object)
    ),
    "pandas on Arrow": lambda table: _arrow(table).to_pandas(types_mapper=pd.ArrowDtype),
    "Polars": pl.from_pandas,
    "Arrow": _arrow,
    "Arrow in chunks": lambda table: pa.Table.from_batches(_arrow(table).to_batches(7)),
    "Arrow batch": lambda table: _arrow(table).to_batches()[0],
    "NumPy records": _records,
    "xarray": _dataset,
}


def _masked(values):
    return np.ma.array(np.nan_to_num(values, nan=1e6), mask=np.isnan(values))


MATRICES = {
    "masked": _masked,
    "list of masked rows": lambda values: list(_masked(values)),
    "Dask of masked chunks": lambda values: da.from_array(_masked(values), (40, 4), asarray=False),
    "xarray with names": lambda values: xr.DataArray(values, {"column": MEASURED}, ("row", "column")),
    "xarray with names, on Dask": lambda values: MATRICES["xarray with names"](values).chunk(40),
    "pandas column of arrays": lambda values: pd.Series(list(values)),
    "Polars column of arrays": lambda values: pl.Series("emb", values),
    "Arrow column of lists": lambda values: pa.array(values.tolist(), pa.list_(pa.float64(), 6)),
}
# These have no way to say that a value is missing.
FULL_MATRICES = {
    "list": lambda values: values.tolist(),
    "Fortran order, big-endian": lambda values: np.asfortranarray(values, ">f8"),
    "CSR": sparse.csr_matrix,
    "COO": sparse.coo_array,
    "Dask": lambda values: da.from_array(values, (40, 4)),
    "Dask of sparse chunks": lambda values: da.from_array(values, (40, 6)).map_blocks(sparse.csr_array),
    "xarray": xr.DataArray,
    "xarray on Dask": lambda values: xr.DataArray(values).chunk(40),
}


def _untyped(table):
    """Remove the types that text, sheets and JSON cannot hold: categories and durations."""
    return table.drop(columns="store").astype({"wait": str})


def _marked(table):
    filled = table.fillna({"x": MARK, "visits": MARK, "segment": MARK})
    return filled.assign(place=[cell or [MARK] * 3 for cell in table["place"]])


def _json(table, shape):
    rows = _untyped(table).astype({"joined": str}).astype(object)
    return shape(rows.where(rows.notna(), None))


def _workbook(table, path):
    """A sheet's numbers are floats, so long labels are kept as text."""
    rows = _untyped(table).astype({"segment": "string"})
    rows.assign(place=rows["place"].map(str, na_action="ignore")).to_excel(
        path, index=False, engine="openpyxl"
    )


def _parts(table, folder):
    folder.mkdir()
    for part in range(12):
        table.iloc[part * ROWS // 12 : (part + 1) * ROWS // 12].to_parquet(folder / f"part.{part}.parquet")


def _partitions(table, folder):
    pq.write_to_dataset(_arrow(table), folder, partition_cols=["segment"])


def _linked(table, link):
    _partitions(table, link.with_name("x=5") / "[real]")
    link.symlink_to(link.with_name("x=5") / "[real]", target_is_directory=True)


def _duckdb(table, path):
    duckdb.from_arrow(_arrow(table.drop(columns="store"))).write_parquet(str(path))


def _text(shape):
    return lambda table, path: Path(path).write_text(_json(table, shape), "utf-8")


# Each writes a table to a path. A missing value may be written as MARK.
TEXT_FILES = {
    "a.csv": lambda table, path: _untyped(table).to_csv(path, index=False),
    "marked.csv": lambda table, path: _untyped(_marked(table)).to_csv(path, lineterminator="\r\n"),
    "a.tsv.gz": lambda table, path: _untyped(table).to_csv(path, sep="\t", na_rep="NA", index=False),
    "commas.csv": lambda table, path: _untyped(table).to_csv(path, sep=";", decimal=",", index=False),
}
OTHER_FILES = {
    "records.json": _text(lambda rows: json.dumps(rows.to_dict("records"))),
    "columns.json": _text(lambda rows: json.dumps(rows.to_dict())),
    "lists.json": _text(lambda rows: json.dumps(rows.to_dict("list"))),
    "split.json": _text(lambda rows: json.dumps(rows.to_dict("split"))),
    "a.jsonl": _text(lambda rows: "\n".join(map(json.dumps, rows.to_dict("records")))),
    "marked.json": lambda table, path: OTHER_FILES["records.json"](_marked(table), path),
    "a.xlsx": _workbook,
    "marked.npy": lambda table, path: np.save(path, _records(_marked(table.dropna(subset="member"))).data),
}
PARQUET_FILES = {
    "pandas.parquet": lambda table, path: table.set_index("user_id").to_parquet(path, row_group_size=10),
    "polars.parquet": lambda table, path: pl.from_pandas(table).write_parquet(path),
    "duckdb.parquet": _duckdb,
    "marked.parquet": lambda table, path: _marked(table).to_parquet(path),
    "parts": _parts,
    "partitions": _partitions,
    "link": _linked,
}
FILES = TEXT_FILES | OTHER_FILES | PARQUET_FILES
