"""What Parquet, Arrow and table folders record is kept, on the way in and on the way out."""

import decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hard_use import (
    GROUPS,
    QUICK,
    REFUSED,
    N,
    command,
    corner_table,
    corners,
    document,
    score,
    silhouette,
)
from sklearn.metrics import silhouette_score

import clustergauge as cg


def twins():
    time = np.random.default_rng(1).normal(size=N)
    return pd.DataFrame({"t": time, "T": corners()[:, 0], "b": corners()[:, 1], "label": GROUPS})


def test_parquet_columns_that_differ_in_case_are_told_apart(tmp_path):
    """--columns T measures T and not t, as it does in a CSV file."""
    twins().to_parquet(tmp_path / "data.parquet")
    found = silhouette(score(tmp_path, "data.parquet", "--columns", "T,b"))
    assert found == pytest.approx(silhouette_score(corners()[:, :2], GROUPS))


@pytest.mark.parametrize("kind", ["duration", "category"])
def test_a_string_view_column_does_not_make_other_columns_into_numbers(tmp_path, kind):
    """Durations and categories stay unmeasured beside the type of text that Polars gives to Arrow."""
    values = np.random.default_rng(1).choice([101, 505, 909], N)
    other = pd.Categorical(values) if kind == "category" else pd.to_timedelta(values, unit="s")
    rows = pa.Table.from_pandas(corner_table().assign(other=other))
    rows = rows.append_column("town", pa.array(["Oslo", "Lima"] * (N // 2), pa.string_view()))
    pq.write_table(rows, tmp_path / "data.parquet")
    assert silhouette(score(tmp_path, "data.parquet")) == pytest.approx(silhouette_score(corners(), GROUPS))


@pytest.mark.parametrize("layout", ["iceberg", "hudi"])
def test_replaced_rows_of_a_table_folder_are_not_scored(tmp_path, layout):
    """Like Delta's, these folders keep the files of earlier versions, so they must not be read whole."""
    old, new, marker = {
        "iceberg": ("data/00000-0-aa.parquet", "data/00000-0-bb.parquet", "metadata/00002-cc.metadata.json"),
        "hudi": ("f-0_0-1-1_20240101.parquet", "f-0_0-2-2_20240202.parquet", ".hoodie/hoodie.properties"),
    }[layout]
    for name in (old, marker):
        (tmp_path / "lake" / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / "lake" / marker).write_text(
        '{"format-version": 2}' if layout == "iceberg" else "hoodie.table.name=t"
    )
    corner_table().assign(label=np.sort(GROUPS)).to_parquet(tmp_path / "lake" / old)
    corner_table().to_parquet(tmp_path / "lake" / new)
    for folder in (".", "lake", (tmp_path / "lake" / old).parent):
        done = score(tmp_path, folder)
        assert done.returncode == REFUSED and layout.title() in done.stderr


def test_whole_numbers_keep_their_digits_beside_a_part_of_float32(tmp_path):
    """Parts may differ in their number types, and that must not round the integers of one."""
    (tmp_path / "parts").mkdir()
    corner_table()[:75].assign(label=GROUPS[:75] + 20_000_003).to_parquet(tmp_path / "parts" / "0.parquet")
    corner_table()[75:].assign(label=np.float32(5)).to_parquet(tmp_path / "parts" / "1.parquet")
    labels = [each["label"] for each in document(score(tmp_path, "parts"))["clusters"]]
    assert labels == [5, 20_000_003, 20_000_004, 20_000_005]


def tiers():
    """A table with an ordered category, and its silhouette under Gower's distance."""
    rng = np.random.default_rng(0)
    x, places = rng.normal(size=N), 2 * GROUPS + rng.integers(0, 2, N)
    tier = pd.Categorical.from_codes(places, ["XS", "S", "M", "L", "XL", "XXL"], ordered=True)
    distances = sum(np.abs(each[:, None] - each) / np.ptp(each) for each in (x, places)) / 2
    wanted = silhouette_score(distances, GROUPS, metric="precomputed")
    return pd.DataFrame({"x": x, "tier": tier, "label": GROUPS}), wanted


def test_an_ordered_category_keeps_its_order_in_parquet(tmp_path):
    """The file records the order, and gives the score that the same table gives in memory."""
    rows, wanted = tiers()
    rows.to_parquet(tmp_path / "data.parquet")
    assert pd.read_parquet(tmp_path / "data.parquet")["tier"].dtype == rows["tier"].dtype
    assert silhouette(score(tmp_path, "data.parquet", "--metric", "gower")) == pytest.approx(wanted)


@pytest.mark.parametrize("kind", ["duration", "period", "long decimal"])
def test_parquet_output_keeps_the_values_of_unmeasured_columns(tmp_path, kind):
    """A column that only passes through --out reads back as it was."""
    other = {
        "duration": pd.to_timedelta(np.arange(N) + 1, unit="s"),
        "period": pd.period_range("2020-01", periods=N, freq="M"),
        "long decimal": [decimal.Decimal("1" * 40 + ".5")] * N,
    }[kind]
    corner_table().assign(other=other).to_parquet(tmp_path / "data.parquet")
    document(score(tmp_path, "data.parquet", "--ignore", "other", "--out", "out.parquet"))
    assert pd.read_parquet(tmp_path / "out.parquet")["other"][0] == other[0]


def test_an_arrow_table_with_times_in_nanoseconds_is_scored():
    """Polars' times of day have that type in Arrow, and such a column is not even measured."""
    rows = pa.Table.from_pandas(corner_table()).append_column(
        "at", pa.array(np.arange(N) + 5, pa.time64("ns"))
    )
    found = silhouette(cg.evaluate(rows, "label", ignore=["at"], **QUICK))
    assert found == pytest.approx(silhouette_score(corners(), GROUPS))


def test_labels_are_not_matched_by_position_to_a_partitioned_folder(tmp_path):
    """Partitioning reorders the rows, so labels need a key, or a column that shows their order."""
    rows = corner_table().drop(columns="label").assign(site=np.arange(N) // 7 % 2)
    rows.to_parquet(tmp_path / "parts", partition_cols=["site"])
    np.save(tmp_path / "labels.npy", GROUPS)
    done = score(tmp_path, "parts", labels="labels.npy")
    assert done.returncode == REFUSED and "--key" in done.stderr
    rows.assign(label=GROUPS).to_parquet(tmp_path / "labelled", partition_cols=["site"])
    expected = silhouette(score(tmp_path, "labelled", "--out", "out.csv"))
    assert silhouette(score(tmp_path, "parts", labels="out.csv")) == expected


def test_categories_that_a_json_table_declares_are_not_measured(tmp_path):
    """pandas writes a schema beside the records, which says that the shop numbers are categories."""
    shops = pd.Categorical(np.random.default_rng(1).choice([101, 505, 909], N))
    corner_table().assign(shop=shops).to_json(tmp_path / "data.json", orient="table")
    assert silhouette(score(tmp_path, "data.json")) == pytest.approx(silhouette_score(corners(), GROUPS))


@pytest.mark.parametrize("out", ["out.parquet", "out.csv"])
def test_parts_with_their_case_twins_in_another_order_go_through_a_model_and_out(out, tmp_path):
    (tmp_path / "parts").mkdir()
    twins()[:75].to_parquet(tmp_path / "parts" / "0.parquet")
    twins()[75:].iloc[:, ::-1].to_parquet(tmp_path / "parts" / "1.parquet")
    document(score(tmp_path, "parts", "--save", "model.cgm", "--out", out))
    written = pd.read_csv(tmp_path / out) if out == "out.csv" else pd.read_parquet(tmp_path / out)
    np.testing.assert_allclose(written[list(twins())], twins())
    assert document(command(tmp_path, "assign", "model.cgm", out, "--json"))["coverage"] == 1


def test_long_whole_numbers_keep_their_digits_beside_a_part_of_floats(tmp_path):
    (tmp_path / "parts").mkdir()
    corner_table()[:75].assign(label=GROUPS[:75] + 2**60).to_parquet(tmp_path / "parts" / "0.parquet")
    corner_table()[75:].assign(label=5.0).to_parquet(tmp_path / "parts" / "1.parquet")
    found = document(score(tmp_path, "parts", "--out", "out.parquet"))
    assert [each["label"] for each in found["clusters"]] == [5, 2**60, 2**60 + 1, 2**60 + 2]
    assert pd.read_parquet(tmp_path / "out.parquet")["label"][1] == 2**60 + 1


@pytest.mark.parametrize("levels", [None, [1, 2, 3, 5, 8, 13]])
@pytest.mark.parametrize("form", ["parquet", "json"])
def test_an_order_lasts_through_a_file_and_through_out(form, levels, tmp_path):
    rows, wanted = tiers()
    rows["tier"] = rows["tier"].cat.rename_categories(levels or rows["tier"].cat.categories)
    rows.to_parquet(tmp_path / "data") if form == "parquet" else rows.to_json(
        tmp_path / "data", orient="table"
    )
    assert silhouette(score(tmp_path, "data", "--metric", "gower", "--out", "out.parquet")) == pytest.approx(
        wanted
    )
    assert silhouette(score(tmp_path, "out.parquet", "--metric", "gower")) == pytest.approx(wanted)


def test_every_column_and_the_index_pass_through_out(tmp_path):
    table = corner_table().assign(
        at=pd.date_range("2024-03-30", periods=N, freq="3601000000001ns", tz="Europe/Oslo"),
        month=pd.period_range("2020-01", periods=N, freq="M"),
        wait=pd.to_timedelta(np.arange(N), unit="s"),
        tags=[["a", "b"]] * N,
        price=[decimal.Decimal("1" * 40 + ".5")] * N,
    )
    table = table.set_axis(pd.Index([f"row {row}" for row in range(N)], name="name"))
    table.to_parquet(tmp_path / "data.parquet")
    for out in ("out.parquet", "out.csv"):
        document(score(tmp_path, "data.parquet", "--columns", "a,b,c", "--out", out))
    assert pd.read_parquet(tmp_path / "out.parquet")[list(table)].equals(
        pd.read_parquet(tmp_path / "data.parquet")
    )
    text = pd.read_csv(tmp_path / "out.csv", dtype=str).loc[1]
    assert (pd.Timestamp(text["at"]), pd.Timedelta(text["wait"])) == (
        table["at"].iloc[1],
        table["wait"].iloc[1],
    )
    assert (text["month"], text["price"], text["name"]) == ("2020-02", "1" * 40 + ".5", "row 1")


@pytest.mark.parametrize(
    "column",
    [
        pa.array(np.arange(N, dtype=np.int32) * 1_000_000, pa.date32()),
        pa.StructArray.from_arrays([pa.array(np.arange(N) + 5, pa.time64("ns"))], ["at"]),
        pa.UnionArray.from_sparse(pa.array([0] * N, pa.int8()), [pa.array(["a"] * N)]),
        pa.DictionaryArray.from_arrays(pa.array(GROUPS % 2), pa.array(["a", None])),
    ],
)
def test_a_column_that_pandas_cannot_hold_is_not_measured(column):
    rows = pa.Table.from_pandas(corner_table()).append_column("other", column)
    assert cg.evaluate(rows, "label", **QUICK).space["columns"] == ["a", "b", "c"]
