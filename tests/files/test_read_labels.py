import pandas as pd
import pytest

from clustergauge import InputError
from clustergauge.files.read import read_labels, read_table


@pytest.fixture
def labels(tmp_path):
    (tmp_path / "data.csv").write_text("id,x,kind\n11,1.5,a\n12,2.5,b\n13,4.5,a\n")
    table = read_table(str(tmp_path / "data.csv"))
    assert read_labels("kind", table).column == "kind"

    def labels(text, column="", **options):
        (tmp_path / "l.csv").write_text(text)
        found = read_labels(f"{tmp_path / 'l.csv'}{column}", table, **options)
        return [None if pd.isna(value) else value for value in found.values]

    return labels


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0\n1\n1\n", [0, 1, 1]),
        ("0\n1\n1\n\n\n", [0, 1, 1]),
        ("0\n0\n1\n1\n", [0, 1, 1]),
        ("run\n0\n\n1\n1\n", [0, 1, 1]),
        ("0,1,1\n", [0, 1, 1]),
        (",0\n0,0\n1,1\n2,1\n", [0, 1, 1]),
        ("1\n\n2\n", [1, None, 2]),
        ("label\n1\n2\n\n", [1, 2, None]),
        ("a\nb\nc\n", ["a", "b", "c"]),
        ("kind\na\nb\nb\n", ["a", "b", "b"]),
        ("group 1\ngroup 2\ngroup 2\n", ["group 1", "group 2", "group 2"]),
        ("007\n7\n7\n", ["007", "7", "7"]),
        ("EU\nNA\nNA\n", ["EU", "NA", "NA"]),
        ("None\nMild\nNA\n", ["None", "Mild", None]),
        ("x,cluster,silhouette,cluster_2\n1,0,0.5,4\n2,0,0.5,5\n3,1,0.5,5\n", [4, 5, 5]),
    ],
)
def test_by_position(labels, text, expected):
    assert labels(text) == expected


def test_by_key_and_by_column(labels):
    assert labels("id,run\n13,5\n11,6\n99,7\n", key="id") == [6, None, 5]
    assert labels("a,b\n1,4\n1,5\n2,5\n", ":b") == [4, 5, 5]


@pytest.mark.parametrize(
    ("text", "key", "message"),
    [
        ("1\n2\n", None, "2 labels, but the data has 3"),
        ("cluster\n1\n2\n", None, "2 labels"),
        ("1\n2\n1\n2\n", None, "4 labels"),
        ("a,b\n1,4\n1,5\n2,5\n", None, "FILE:COLUMN"),
        ("id,cluster\n13,0\n12,1\n11,1\n", None, "--key 'id'"),
        ("id,cluster\n11,0\n11,1\n", "id", "again in row 2"),
        ("id,cluster\n1,0\n2,1\n", "id", "none of its values"),
    ],
)
def test_refusals(labels, text, key, message):
    with pytest.raises(InputError, match=message):
        labels(text, key=key)
