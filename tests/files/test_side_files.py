import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import TOPIC_WORDS, tickets

from clustergauge.data.containers import sources
from clustergauge.files.read import read_table
from clustergauge.files.side_files import read_side
from clustergauge.files.table import ReadOptions, Table

TEXTS = ["Hello, world", "", 'She said "no"', "Grüße; ça va"]


def side_from(path, content, encoding="utf-8"):
    path.write_bytes(content.encode(encoding))
    return read_side(str(path), Table("", np.zeros((4, 2))), ReadOptions(), None, [])


@pytest.mark.parametrize(
    ("name", "content", "encoding"),
    [
        ("a.txt", "\n".join(TEXTS), "utf-8"),
        ("a.txt", "\r\n".join(TEXTS) + "\r\n\r\n", "utf-16"),
        ("a.txt", "\n".join(["text", *TEXTS]) + "\n", "utf-8-sig"),
        ("a.csv", pd.Series(TEXTS, name="question asked").to_csv(index=False), "utf-8"),
        ("a.csv", pd.Series(TEXTS).to_csv(index=False, header=False), "utf-8"),
        ("a.csv", "\n".join(["body", *TEXTS]), "utf-8"),
    ],
)
def test_texts_as_people_save_them(name, content, encoding, tmp_path):
    assert side_from(tmp_path / name, content, encoding).tolist() == TEXTS


def test_a_side_table_under_a_title(tmp_path):
    side = side_from(tmp_path / "a.csv", "Export of May\n\ntown,age\nAyr,1\nEly,2\nRye,3\nWem,4\n")
    assert side["age"].tolist() == [1, 2, 3, 4]


def test_a_wrong_count_of_lines_is_refused(tmp_path):
    with pytest.raises(ValueError, match="3 lines of text, and the data has 4"):
        side_from(tmp_path / "a.txt", "one\ntwo\nthree\n")
    with pytest.raises(ValueError, match="several lines needs a CSV"):  # the first line is no header
        side_from(tmp_path / "a.txt", "my card\nmy pin\nbroken\nin two\nmy fee\n")


def test_maps_as_people_save_them(run, rng):
    X = rng.random((40, 2))
    np.save("X.npy", X), np.save("y.npy", np.arange(40) % 2)
    pd.DataFrame(X).to_csv("indexed.csv"), np.savetxt("plain.txt", X)
    for name in ("indexed.csv", "plain.txt", "X.npy"):
        assert run("score", "X.npy", "--labels", "y.npy", "--scores", "dunn", "--map", name)[0] == 0


def test_a_side_table_is_matched_by_its_key_or_refused_out_of_order(tmp_path):
    (tmp_path / "data.csv").write_text("id,x\na,1\nb,2\nc,3\n")
    (tmp_path / "side.csv").write_text("id,age,town\nc,30,Ayr\na,10,Ely\nb,20,Rye\n")
    (tmp_path / "some.csv").write_text("id,age,town\nc,30,Ayr\na,10,Ely\n")
    table, notes = read_table(str(tmp_path / "data.csv")), []
    with pytest.raises(ValueError, match="--key 'id'"):
        read_side(str(tmp_path / "side.csv"), table, ReadOptions(), None, notes)
    side = read_side(f"{tmp_path / 'some.csv'}:age", table, ReadOptions(), "id", notes)
    assert side.fillna(0).to_dict("list") == {"age": [10, 0, 30]} and notes[-1].code == "unmatched_keys"


@pytest.mark.parametrize("data", ["rows.npz", "rows.parquet", "in blocks"])
def test_the_commands_take_texts_a_batch_and_a_map(data, run, monkeypatch):
    X, labels, texts = tickets(180)
    np.savez("rows.npz", X=X, topic=labels, body=texts, site=labels // 3, xy=X[:, :2])
    table = pd.DataFrame({"emb": list(X), "topic": labels, "body": texts, "site": labels // 3})
    table.assign(u=X[:, 0], v=X[:, 1]).to_parquet("rows.parquet")
    if data == "in blocks":
        monkeypatch.setattr(sources, "MEMORY_ROWS", 10)
    named = ["rows.npz", "--map", "xy"] if data == "rows.npz" else ["rows.parquet", "--map", "u,v"]
    flags = "--labels topic --describe body --batch site --scores silhouette --json"
    status, output, errors = run("score", *named, *flags.split())
    assert status == 0, errors
    result = json.loads(output)
    assert [cluster["keywords"] for cluster in result["clusters"]] == [[word] for word in TOPIC_WORDS]
    assert result["batch"]["follows"] and len(result["space"]["columns"]) == 40


def test_only_our_own_confidence_is_left_out_of_a_later_run(run, rng):
    pd.DataFrame({"x": rng.random(40), "confidence": rng.random(40), "k": [0, 1] * 20}).to_csv(
        "a.csv", index=False
    )
    run("score", "a.csv", "--labels", "k", "--scores", "silhouette", "--out", "b.csv")
    assert Path("b.csv").read_text().splitlines()[0].endswith("misfiled,suggested_cluster,confidence_2,row")
    output = run("score", "b.csv", "--labels", "k", "--scores", "silhouette", "--json")[1]
    assert json.loads(output)["space"]["columns"] == ["x", "confidence"]


def test_an_h5ad_file_asks_for_the_extra(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "anndata", None)
    Path("a.h5ad").write_bytes(b"\x89HDF\r\n\x1a\n" + bytes(99))
    status, _, errors = run("score", "a.h5ad", "--labels", "leiden")
    assert status == 2 and "anndata extra" in " ".join(errors.split())
