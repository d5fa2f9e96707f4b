import os
import subprocess
import sys
from datetime import date
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from clustergauge import InputError
from clustergauge.files.guard import guarding
from clustergauge.files.read import Table, read_table
from clustergauge.files.write import check_out_format, write_out

RESULTS = pd.DataFrame({"cluster": pd.array([-1, None]), "silhouette": [-0.5, np.nan]})


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_values_are_unharmed_and_formulas_stay_text():
    Path("in.csv").write_text(
        "zip,big,day,=t,x,Cluster\n007,9007199254740993,01/02/2024,=1+1,-2.5,NA\n010,,03/02/2024,-5,0.1,b\n"
    )
    notes = write_out(Path("it's [1].csv"), read_table("in.csv"), RESULTS)
    assert [note.code for note in notes] == ["renamed_columns"]
    assert Path("it's [1].csv").read_text().splitlines() == [
        "zip,big,day,'=t,x,Cluster,cluster_2,silhouette",
        "007,9007199254740993,01/02/2024,'=1+1,-2.5,NA,-1,-0.5",
        "010,,03/02/2024,-5,0.1,b,,",
    ]


def test_parquet_keeps_its_types():
    frame = pl.DataFrame({"d": [date(2020, 1, 2), None], "m": [Decimal("1.10"), Decimal("2.25")], "t": "=a"})
    frame.write_parquet("in.parquet")
    write_out(Path("out.parquet"), read_table("in.parquet"), RESULTS)
    written = pl.read_parquet("out.parquet")
    assert written[:, :3].equals(frame)
    assert written[:, 3:].rows() == [(-1, -0.5), (None, None)]


def test_arrays_and_npy():
    table = Table("-", np.array([[1.5, 2], [3, 4]]))
    named = pd.DataFrame({"cluster": ["a", "b"]})
    write_out(Path("out.tsv"), table, named)
    assert Path("out.tsv").read_text() == "column_0\tcolumn_1\tcluster\n1.5\t2.0\ta\n3.0\t4.0\tb\n"
    write_out(Path("out.npy"), table, named)
    assert np.load("out.npy").tolist() == ["a", "b"]
    write_out(Path("out.npy"), table, RESULTS.fillna(2))
    assert np.load("out.npy").tolist() == [-1, 2]
    with pytest.raises(InputError, match=r"skipped.*\.csv"):
        write_out(Path("out.npy"), table, RESULTS)


def test_inputs_are_never_overwritten():
    Path("in.csv").touch()
    os.symlink("in.csv", "soft.csv")
    os.link("in.csv", "hard.csv")
    for name in ("in.csv", "soft.csv", "hard.csv"):
        with pytest.raises(InputError, match="overwrite the input"), guarding([Path(name)]):
            read_table("in.csv")
    with pytest.raises(InputError, match="Two outputs"), guarding([Path("a.csv"), Path("a.csv").absolute()]):
        pass
    with pytest.raises(InputError, match=r"\.parquet"):
        check_out_format(Path("a.xlsx"))


@pytest.mark.skipif(sys.platform == "win32", reason="needs a cap on file size")
def test_full_disk_leaves_nothing():
    code = """
import resource
import pandas as pd
from clustergauge.files.read import read_table
from clustergauge.files.write import write_out
results = pd.DataFrame({"cluster": ["u", None] * 500})
write_out("out.parquet", read_table("in.csv"), results)
table = read_table("out.parquet")
assert table.data.loc[1].tolist() == ["a", 1.5, "u"]
resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
write_out("out.csv", table, results)
"""
    Path("in.csv").write_text("t,x\n" + "a,1.5\n" * 1000)
    run = subprocess.run([sys.executable, "-B", "-c", code], capture_output=True, text=True)
    assert "InputError: Cannot write out.csv" in run.stderr
    assert sorted(os.listdir()) == ["in.csv", "out.parquet"]
