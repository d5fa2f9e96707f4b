"""Labels, keys and categories in text files keep their spelling, also through --out."""

import json

import numpy as np
import pandas as pd
import pytest
from hard_use import (
    GROUPS,
    QUICK,
    N,
    answers,
    command,
    corner_table,
    corners,
    document,
    embeddings,
    far_blobs,
    labelled_table,
    score,
    silhouette,
)
from sklearn.metrics import silhouette_score

import clustergauge as cg


def test_a_table_with_a_column_named_obs_names_is_read(tmp_path):
    """--out writes that column for an .h5ad file, and a table that has it is still a table."""
    corner_table().assign(obs_names=[f"cell{row}" for row in range(N)]).to_csv(
        tmp_path / "cells.csv", index=False
    )
    assert silhouette(score(tmp_path, "cells.csv")) == pytest.approx(silhouette_score(corners(), GROUPS))


def test_labels_spelt_1e3_and_1000_stay_apart_in_a_text_file(tmp_path):
    """They are two labels, as 007 and 7 or 1.1 and 1.10 are."""
    corner_table().assign(label=np.array(["1e3", "1000", "5"])[GROUPS]).to_csv(
        tmp_path / "data.csv", index=False
    )
    assert document(score(tmp_path, "data.csv"))["n_clusters"] == 3


def test_keys_that_out_guards_with_an_apostrophe_still_match_their_rows(tmp_path):
    """A file from --out can be matched back to its own data by a key such as a handle."""
    corner_table().assign(handle=[f"@user{row}" for row in range(N)]).to_csv(
        tmp_path / "data.csv", index=False
    )
    document(score(tmp_path, "data.csv", "--out", "out.csv"))
    done = score(tmp_path, "data.csv", "--key", "handle", labels="out.csv")
    assert silhouette(done) == pytest.approx(silhouette_score(corners(), GROUPS))


def test_subcluster_labels_with_a_comma_keep_their_spelling(tmp_path):
    """Subclusters "1,0" and "1,1" stand in a file whose numbers all have decimal points."""
    rows, groups = embeddings(240, 0, width=6, spread=0.1)
    labels = np.array(["0", "1,0", "1,1", "2"])[groups]
    pd.DataFrame(rows).add_prefix("PC").assign(leiden_R=labels).to_csv(tmp_path / "cells.csv", index=False)
    done = command(tmp_path, "score", "cells.csv", "--labels", "leiden_R", "--out", "out.csv")
    assert done.returncode == 0, done.stderr
    written = pd.read_csv(tmp_path / "out.csv", dtype=str)
    assert sorted(set(written["leiden_R"])) == sorted(set(written["cluster"])) == ["0", "1,0", "1,1", "2"]


def test_the_extra_header_rows_of_a_survey_export_are_not_respondents(tmp_path):
    """Under the names come a row of questions and a row of import ids, and then 200 people."""
    table, kinds = answers(200, 0)
    expected = silhouette_score(table, kinds)
    table["segment"] = np.array(["keen", "wary", "idle"])[kinds]
    extra = [
        [f"How far do you agree with {name}?" for name in table],
        [json.dumps({"ImportId": name}) for name in table],
    ]
    pd.concat([pd.DataFrame(extra, columns=table.columns), table]).to_csv(
        tmp_path / "survey.csv", index=False
    )
    done = command(tmp_path, "score", "survey.csv", "--labels", "segment", "--json")
    result = json.loads(done.stdout)
    assert (result["n_rows"], result["n_clusters"]) == (200, 3)
    assert result["scores"]["silhouette"]["value"] == pytest.approx(expected, abs=1e-6)


def test_a_saved_category_named_na_is_not_missing_in_a_later_file(tmp_path):
    """The model knows the regions NA, EU and AS, and the later file comes from North America alone."""
    rng = np.random.default_rng(0)
    regions = np.array(["NA", "EU", "AS"])[np.arange(300) % 3]
    first = pd.DataFrame({"spend": rng.normal(50, 10, 300).round(1), "region": regions})
    first.assign(desk=np.char.add("desk ", regions)).to_csv(tmp_path / "first.csv", index=False)
    pd.DataFrame({"spend": rng.normal(50, 10, 50).round(1), "region": "NA"}).to_csv(
        tmp_path / "later.csv", index=False
    )
    done = command(
        tmp_path, "score", "first.csv", "--labels", "desk", "--metric", "gower", "--save", "model.cgm"
    )
    assert done.returncode == 0, done.stderr
    assert command(tmp_path, "assign", "model.cgm", "later.csv", "--out", "out.csv").returncode == 0
    right = np.mean(pd.read_csv(tmp_path / "out.csv")["cluster"] == "desk NA")
    assert right >= 0.9, f"{right:.0%} got their region's cluster"


def test_labels_can_be_a_column_of_a_file_without_a_header(tmp_path):
    """The manual names such columns 0, 1, 2, and --by and --ignore take those names."""
    labelled_table().to_csv(tmp_path / "data.csv", index=False, header=False)
    done = command(tmp_path, "score", "data.csv", "--labels", "2", "--scores", "silhouette")
    assert done.returncode == 0, done.stderr


def test_a_table_from_out_is_assigned_as_its_source_is(tmp_path):
    """The apostrophe that --out puts before -ve and +ve must not make them new categories."""
    table = labelled_table(240)
    table["result"] = np.where(table["lab"] == 0, "-ve", "+ve")
    table.to_csv(tmp_path / "data.csv", index=False)
    document(
        score(
            tmp_path,
            "data.csv",
            "--metric",
            "gower",
            "--save",
            "model.cgm",
            "--out",
            "scored.csv",
            labels="lab",
        )
    )
    result = json.loads(command(tmp_path, "assign", "model.cgm", "scored.csv", "--json").stdout)
    assert result["novel"]["share"] < 0.05


def test_a_second_header_of_another_kind_is_refused(tmp_path):
    header, *rows = corner_table().to_csv(index=False).splitlines()
    questions = "How tall are you today?,How wide are you today?,How deep are you today?,Which kind are you?"
    (tmp_path / "data.csv").write_text("\n".join([header, questions, *rows]))
    assert "line 2 has text above every column" in score(tmp_path, "data.csv").stderr


@pytest.mark.parametrize("n_rows", [N, 3000])
@pytest.mark.parametrize(
    "names",
    [["1e3", "1000", "5"], ["+1", "1", "2"], ["1,1", "1,10", "1,2"], ["1", "1,0", "1,1"], ["-a", "=b", "@c"]],
)
def test_labels_keep_their_spelling_in_the_data_in_their_own_file_and_in_out(names, n_rows, tmp_path):
    labels = np.resize(names, n_rows)
    table = pd.DataFrame(far_blobs(n_rows, 2, 0)[0], columns=["x", "y"])
    table.assign(label=labels).to_csv(tmp_path / "data.csv", index=False)
    pd.DataFrame({"label": labels}).to_csv(tmp_path / "labels.csv", index=False)
    table.to_csv(tmp_path / "bare.csv", index=False)
    for data, spec, *more in (
        ("data.csv", "label", "--out", "out.csv"),
        ("bare.csv", "labels.csv"),
        ("bare.csv", "out.csv"),
    ):
        found = document(score(tmp_path, data, *more, labels=spec))
        assert sorted(each["label"] for each in found["clusters"]) == sorted(names)


@pytest.mark.parametrize("n_rows", [N, 3000])
def test_out_keeps_the_marks_that_missing_names(n_rows, tmp_path):
    table = labelled_table(n_rows)
    table.loc[n_rows - 1, "x"] = -999
    table.to_csv(tmp_path / "data.csv", index=False)
    assert (
        document(score(tmp_path, "data.csv", "--missing=-999", "--out", "out.csv", labels="lab"))["n_skipped"]
        == 1
    )
    assert pd.read_csv(tmp_path / "out.csv")["x"].iloc[-1] == -999


def test_a_word_that_the_model_does_not_know_is_still_a_missing_value(tmp_path):
    first = corner_table().assign(size=np.array(["Small", "XL", "XS"])[GROUPS])
    cg.evaluate(first, "label", metric="gower", **QUICK).save(tmp_path / "model.cgm")
    first.replace("Small", "NA").to_csv(tmp_path / "later.csv", index=False)
    found = document(command(tmp_path, "assign", "model.cgm", "later.csv", "--json"))
    assert [note["code"] for note in found["findings"]] == ["more_gaps"]
