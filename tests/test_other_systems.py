"""What Windows and macOS do differently, as far as Linux can imitate it."""

import io
import json
import os
import sys
import unicodedata

import numpy as np
import pandas as pd
import psutil
import pytest
from samples import blobs

import clustergauge as cg
from clustergauge.files import limits

X, LABELS = blobs(60, 2, 3)
TABLE = pd.DataFrame(X, columns=["größe", "長さ"]).assign(kind=np.array(["東", "西", "Süd"])[LABELS])
SCORE = "--labels", "kind", "--scores", "silhouette"


@pytest.mark.parametrize("encoding", ["cp1252", "cp437", "ascii"])
def test_a_console_that_lacks_some_letters(encoding, run, monkeypatch):
    def console():
        monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding, write_through=True))
        return sys.stdout.buffer

    screen = console()
    print(cg.evaluate(TABLE, "kind", scores=["silhouette"]))
    assert rb"\u6771" in screen.getvalue() and rb"\u897f" in screen.getvalue()
    TABLE.to_csv("table.csv", index=False)
    for arguments in (("score", "table.csv", *SCORE), ("score", "--help")):
        screen = console()
        assert run(*arguments)[0] == 0 and b"score" in screen.getvalue().lower()


@pytest.mark.parametrize("name", ["a[1].csv", "a[1].parquet", "a?.parquet", "[a]/b.parquet", "[a]", "*.csv"])
def test_a_path_is_not_a_pattern(name, run, tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "[a]").mkdir()
    TABLE[:9].to_csv("a1.csv", index=False)
    for other in ("a1.parquet", "a/b.parquet"):
        TABLE[:9].to_parquet(other)
    if name.endswith(".csv"):
        pd.concat([TABLE] * 30).to_csv(name, index=False)  # long enough for DuckDB to open it
    else:
        pd.concat([TABLE] * 30).to_parquet("[a]/b.parquet" if name == "[a]" else name)
    status, printed, errors = run("score", name, *SCORE, "--json", "--out", "out[1].tsv")
    assert status == 0, errors
    assert json.loads(printed)["n_rows"] == len(pd.read_table("out[1].tsv")) == 1800


def test_windows_is_not_asked_to_expand_arguments(run, monkeypatch):
    class Windows:
        name = "nt"

        def __getattr__(self, attribute):
            return getattr(os, attribute)

    TABLE.to_csv("a[1].csv", index=False)
    TABLE[:9].to_csv("a1.csv", index=False)
    monkeypatch.setattr("typer.core.os", Windows())
    assert json.loads(run("score", "a[1].csv", *SCORE, "--json")[1])["n_rows"] == 60


def test_memory_is_measured_without_posix(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.setitem(sys.modules, "resource", None)
    assert limits.memory_bytes() == psutil.virtual_memory().total


def test_a_name_typed_with_separate_accents_finds_its_column():
    result = cg.evaluate(TABLE, "kind", columns=[unicodedata.normalize("NFD", "größe")], scores=[])
    assert result.space["columns"] == ["größe"]
