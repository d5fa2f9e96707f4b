"""Gates count every row, inputs are never overwritten, and a failed run changes nothing."""

import io
import os
import subprocess
import sys

import numpy as np
import pytest
from hard_use import (
    QUICK,
    REFUSED,
    command,
    document,
    labelled_table,
    score,
)

import clustergauge as cg


def run_line(folder, line):
    return command(folder, *line.split())


def test_required_coverage_fails_when_most_rows_have_no_label(tmp_path):
    """With 30 of 200 rows in clusters, coverage>=95% fails and no model is saved."""
    table = labelled_table().astype({"lab": float})
    table.loc[30:, "lab"] = np.nan
    table.to_csv(tmp_path / "data.csv", index=False)
    done = run_line(tmp_path, "score data.csv --labels lab --require coverage>=95% --save model.cgm")
    assert done.returncode == 3
    assert not (tmp_path / "model.cgm").exists()


def test_a_run_that_ends_in_an_error_keeps_the_model_in_use(tmp_path):
    """When --out is refused and the status is 2, --save has not replaced the old model."""
    table = labelled_table()
    table.loc[3, "x"] = np.nan
    table.to_csv(tmp_path / "data.csv", index=False)
    (tmp_path / "model.cgm").write_bytes(b"the model in use")
    done = run_line(tmp_path, "score data.csv --labels lab --save model.cgm --out labels.npy")
    assert done.returncode == 2
    assert (tmp_path / "model.cgm").read_bytes()[:16] == b"the model in use"


@pytest.mark.parametrize("output", ["--out linked/part.parquet", "--report linked/part.parquet"])
def test_a_linked_file_of_the_input_folder_is_not_overwritten(tmp_path, output):
    """An input is never overwritten, also where the Parquet folder holds links to its files."""
    (tmp_path / "store").mkdir()
    (tmp_path / "linked").mkdir()
    part = tmp_path / "store" / "part.parquet"
    labelled_table().to_parquet(part)
    (tmp_path / "linked" / "part.parquet").symlink_to(part)
    before = part.read_bytes()
    assert run_line(tmp_path, f"score linked --labels lab --scores silhouette {output}").returncode == REFUSED
    is_untouched = part.read_bytes() == before
    assert is_untouched


def test_a_file_of_the_input_folder_without_the_parquet_suffix_is_not_overwritten(tmp_path):
    """Hive names its parts 000000_0, and they are inputs as much as any."""
    (tmp_path / "table").mkdir()
    part = tmp_path / "table" / "000000_0"
    labelled_table().to_parquet(part)
    run_line(tmp_path, "score table --labels lab --scores silhouette --save table/000000_0")
    assert part.read_bytes()[:4] == b"PAR1"


def test_a_file_on_standard_input_is_not_overwritten(tmp_path):
    """An input is never overwritten, also when it is redirected to standard input."""
    labelled_table().to_csv(tmp_path / "data.csv", index=False)
    with (tmp_path / "data.csv").open() as stream:
        line = "-m clustergauge score - --labels lab --report data.csv"
        assert (
            subprocess.run([sys.executable, *line.split()], cwd=tmp_path, stdin=stream).returncode == REFUSED
        )
    assert (tmp_path / "data.csv").read_text()[:7] == "x,y,lab"


def test_a_file_that_is_piped_in_is_not_overwritten(tmp_path, monkeypatch):
    labelled_table().to_csv(tmp_path / "data.csv", index=False)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO((tmp_path / "data.csv").read_bytes())))
    assert "overwrite the input" in score(tmp_path, "-", "--out", "data.csv", labels="lab").stderr


def test_a_model_and_a_file_of_labels_are_inputs_too(tmp_path):
    labelled_table().to_csv(tmp_path / "data.csv", index=False)
    document(score(tmp_path, "data.csv", "--save", "model.cgm", "--out", "labels.csv", labels="lab"))
    for done in (
        command(tmp_path, "assign", "model.cgm", "data.csv", "--report", "model.cgm"),
        score(tmp_path, "data.csv", "--out", "labels.csv", labels="labels.csv:cluster"),
    ):
        assert done.returncode == REFUSED and "overwrite the input" in done.stderr


def test_a_model_that_cannot_be_saved_leaves_the_other_outputs_too(tmp_path):
    labelled_table().assign(lab=-1).to_csv(tmp_path / "data.csv", index=False)
    (tmp_path / "out.csv").write_text("as it was")
    assert (
        score(tmp_path, "data.csv", "--out", "out.csv", "--save", "model.cgm", labels="lab").returncode
        == REFUSED
    )
    assert (tmp_path / "out.csv").read_text() == "as it was" and sorted(os.listdir(tmp_path)) == [
        "data.csv",
        "out.csv",
    ]


@pytest.mark.parametrize(
    "more", [[], ["--by", "site"], ["--sample-weight", "weight"], ["--by", "some_sites"]]
)
def test_rows_that_are_skipped_count_against_coverage(more, tmp_path):
    table = labelled_table().assign(site=np.arange(200) % 2, weight=1.0 + np.arange(200) % 2)
    table["some_sites"] = table["site"].where(table.index >= 40)
    table.loc[:39, "x"] = np.nan
    table.to_csv(tmp_path / "data.csv", index=False)
    flags = ["--columns", "x,y", *more, "--require"]
    assert [
        score(tmp_path, "data.csv", *flags, f"coverage>={bound}%", labels="lab").returncode
        for bound in (80, 81)
    ] == [0, 3]


def test_no_drift_cannot_be_shown_when_most_rows_were_skipped(tmp_path):
    cg.evaluate(labelled_table(), "lab", **QUICK).save(tmp_path / "model.cgm")
    later = labelled_table(seed=1)
    later.loc[60:, "x"] = np.nan
    later.to_csv(tmp_path / "later.csv", index=False)
    done = command(tmp_path, "assign", "model.cgm", "later.csv", "--require", "drifted=false")
    assert done.returncode == 3 and "140 of 200" in done.stderr and "No drift" not in done.stdout


@pytest.mark.skipif(os.name != "posix", reason="it needs modes")
@pytest.mark.parametrize("name", ["out.csv", "out.parquet", "out.npy"])
def test_the_temporary_file_is_as_private_as_its_target(name, tmp_path, monkeypatch):
    labelled_table().to_csv(tmp_path / "data.csv", index=False)
    (tmp_path / name).touch(0o640)
    modes = []
    monkeypatch.setattr(os, "fsync", lambda written: modes.append(os.fstat(written).st_mode & 0o777))
    document(score(tmp_path, "data.csv", "--out", name, labels="lab"))
    assert modes == [0o600] and (tmp_path / name).stat().st_mode & 0o777 == 0o640
