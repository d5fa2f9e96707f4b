"""Which rows a folder holds, and whether labels from elsewhere are in their order."""

import json
import os
import shutil

import numpy as np
import pandas as pd
import pytest
from samples import blobs

from clustergauge import InputError
from clustergauge.files.read import read_labels, read_table

X, LABELS = blobs(24, 2, 3)
TABLE = pd.DataFrame(X, columns=["x", "y"]).assign(kind=LABELS)
NAMED = TABLE.set_axis([f"cell {row}" for row in range(24)])


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkdir("parts")
    TABLE[:12].to_parquet("parts/2.parquet")
    TABLE[12:].to_parquet("parts/10.parquet")


def test_each_part_is_read_once_and_other_files_are_named():
    os.link("parts/2.parquet", "parts/3.parquet")
    os.symlink("10.parquet", "parts/0.parquet")
    os.symlink(".", "parts/latest")
    shutil.copy("parts/2.parquet", "parts/2.parquet.bak")
    TABLE.to_parquet("parts/_temporary")
    TABLE.to_csv("parts/11.csv")
    os.rename("parts/10.parquet", "parts/10")  # as Hive names them
    with pytest.raises(InputError, match="link to nothing"):
        read_table("parts")
    os.remove("parts/0.parquet")
    os.symlink("10", "parts/0.parquet")
    table = read_table("parts")
    np.testing.assert_array_equal(table.data, TABLE)
    assert "'2.parquet.bak', '11.csv'" in table.decisions[0].message


def test_a_delta_table_is_refused():
    os.mkdir("parts/_delta_log")
    with pytest.raises(InputError, match="Delta"):
        read_table("parts")


def test_folders_above_the_one_named_are_no_columns():
    os.mkdir("x=5")
    TABLE.to_parquet("x=5/rows", partition_cols=["kind"])
    assert sorted(read_table("x=5/rows").data["x"]) == sorted(TABLE["x"])


@pytest.mark.parametrize(
    ("data", "labels", "cause"),
    [
        ("parts", "labels.npy", "pandas puts 10 before 2"),
        ("rows.parquet", "by_kind:kind", "grouped by partition"),
        ("rows.parquet", "sorted.parquet:kind", "row numbers in another order"),
        ("rows.npy", "sorted.parquet:kind", "row numbers in another order"),
    ],
)
def test_a_doubtful_order_is_refused(data, labels, cause):
    np.save("labels.npy", LABELS)
    np.save("rows.npy", X)
    TABLE.to_parquet("rows.parquet")
    TABLE.to_parquet("by_kind", partition_cols=["kind"])
    TABLE.sort_values("kind").to_parquet("sorted.parquet")
    with pytest.raises(InputError, match=f"{cause}.*--key"):
        read_labels(labels, read_table(data))


def test_ids_show_the_order_whatever_their_columns_are_called():
    NAMED.to_parquet("rows.parquet")
    NAMED.to_csv("same.csv", index_label="barcode")
    NAMED[::-1].to_csv("other.csv", index_label="barcode")
    same = read_labels("same.csv:kind", read_table("rows.parquet"))
    assert (same.values.tolist(), same.decisions) == (LABELS.tolist(), [])
    with pytest.raises(InputError, match=r"another order.*Rename 'barcode'"):
        read_labels("other.csv:kind", read_table("rows.parquet"))


def test_fresh_row_numbers_do_not_vouch_for_the_order():
    NAMED.reset_index(names="name").to_csv("rows.csv")
    NAMED[::-1].reset_index(names="name").to_csv("labels.csv")
    with pytest.raises(InputError, match=r"another order.*--key 'name'"):
        read_labels("labels.csv:kind", read_table("rows.csv"))


def test_a_key_matches_with_either_kind_of_space():
    NAMED.to_csv("rows.csv", index_label="name")
    NAMED.rename(lambda name: name.replace(" ", "\xa0"))[::-1].to_csv("labels.csv", index_label="name")
    assert (
        read_labels("labels.csv:kind", read_table("rows.csv"), key="name").values.tolist() == LABELS.tolist()
    )


def test_a_mark_that_is_also_a_label_is_pointed_out(run):
    TABLE.to_csv("rows.csv", index=False)
    _, printed, errors = run("score", "rows.csv", "--labels", "kind", "--missing", 0, "--json")
    assert json.loads(printed)["n_skipped"] == 8 and "labelled 0 is skipped" in errors
