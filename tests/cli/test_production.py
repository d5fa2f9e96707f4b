"""--save, assign, --require and --by."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import blobs, mixed

import clustergauge as cg
from clustergauge.cli.requirements import OF_CLUSTERINGS, Requirement
from clustergauge.data.containers import sources
from clustergauge.files import later
from clustergauge.files.formats import delimited, parquet
from clustergauge.metrics.registry import SCORES
from clustergauge.metrics.score import Score

X, LABELS = blobs(400, 2, 3, spread=0.3, seed=1)
TABLE = pd.DataFrame(X, columns=["x", "y"]).assign(kind=np.where(np.arange(400) % 10, LABELS, -1))
SCORE = "score", "first.csv", "--labels", "kind", "--scores", "silhouette"


@pytest.fixture
def run(run):
    TABLE[:200].to_csv("first.csv", index=False)
    TABLE[200:].drop(columns="kind").to_csv("later.csv", index=False)

    def on_one_line(*arguments):
        status, output, errors = run(*arguments)
        return status, output, " ".join(errors.split())

    return on_one_line


@pytest.mark.parametrize(
    "command",
    [
        "dbscan first.csv --ignore kind --eps 0.3",
        "score first.csv --labels kind",
        "compare first.csv --labels kind --labels halves.npy",
        "search first.csv --ignore kind --methods ward --max-clusters 4 --no-stability",
    ],
)
def test_every_command_saves_unless_a_condition_fails(command, run):
    np.save("halves.npy", np.arange(200) // 100)
    command = *command.split(), "--scores", "silhouette", "--save", "m.cgm", "--require", "n_clusters=3"
    assert run(*command, "--require", "Davies-Bouldin < 0.5", "--require", "verdict>=weak")[0] == 0
    assert len(cg.load("m.cgm").clusters) == 3
    Path("m.cgm").write_text("in use")
    status, output, errors = run(
        *command, "--require", "silhouette>0.99", "--require", "verdict=none", "--json"
    )
    assert status == 3 and [each["holds"] for each in json.loads(output)["requirements"]] == [
        True,
        False,
        False,
    ]
    assert "Failed silhouette>0.99: it is 0." in errors and "Failed verdict=none: it is " in errors
    assert "n_clusters" not in errors and Path("m.cgm").read_text() == "in use"


def test_a_monthly_job(run):
    assert run(*SCORE, "--save", "m.cgm", "--require", "coverage>=90%")[0] == 0
    assign = "assign", "m.cgm", "later.csv", "--require", "drifted=false", "--out", "out.csv"
    status, output, _ = run(*assign, "--require", "novel<=0.05", "--json")
    expected = cg.load("m.cgm").assign(TABLE[200:])
    assert status == 0 and json.loads(output)["clusters"] == expected.to_dict()["clusters"]
    assert pd.read_csv("out.csv")["cluster"].tolist() == expected.labels.tolist()

    TABLE[200:].assign(x=X[200:, 0] * 100).to_csv("later.csv", index=False)
    status, output, errors = run(*assign, "--require", "coverage>0.5")
    assert status == 3 and "Failed drifted=false" in errors and "Failed coverage>0.5" in errors
    assert "1. Most rows are unlike the saved ones. What changed most: x " in output
    assert pd.read_csv("out.csv")["novel"].mean() > 0.9

    TABLE[200:210].to_csv("later.csv", index=False)
    status, _, errors = run(*assign)
    assert status == 3 and "undefined. Testing for drift takes 20 rows" in errors


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("score none.csv --labels a --require silhuette>0.4", "Did you mean 'silhouette'"),
        ("search none.csv --require drifted=false", "this command does not give"),
        ("assign none.cgm none.csv --require silhouette>0", "this command does not give"),
        ("dbscan none.csv --eps 1 --require silhouette", "Put it in quotes"),
        ("search none.csv --require coverage>=90", "write 90%"),
        ("search none.csv --require verdict=good", "one of none, weak, clear"),
        ("search none.csv --require dunn>nan", "needs one number"),
        ("search none.csv --require adjusted_rand>0.5", "--truth"),
        ("score none.csv --labels a --by b --save m.cgm", "Omit one"),
        ("score none.csv --labels a --metric precomputed --save m.cgm", "cannot be saved"),
        ("score first.csv --labels kind --save first.csv", "would overwrite the input"),
        ("assign later.csv none.cgm", "then the data"),
    ],
)
def test_mistakes_are_met_before_any_data_is_read(arguments, message, run):
    status, _, errors = run(*arguments.split())
    assert status == 2 and message in errors


def test_an_undefined_score_fails_either_way(run):
    for condition in ("silhouette>=-1", "silhouette!=0"):
        status, _, errors = run(
            "dbscan", "later.csv", "--eps", "99", "--scores", "dunn", "--require", condition
        )
        assert status == 3 and "it is undefined. This score compares clusters" in errors


@pytest.mark.parametrize(
    ("condition", "failure"),
    [
        (">=0.39", None),
        ("<0.42", None),
        (">=0.4", "both sides"),
        ("<=0.405", "both sides"),
        ("!=0.395", "both"),
    ],
)
def test_an_interval_must_lie_on_one_side(condition, failure):
    found = Requirement.of(f"silhouette{condition}", OF_CLUSTERINGS).failure(
        Score(0.4, interval=(0.39, 0.41))
    )
    assert found is None if failure is None else failure in found


def test_an_estimate_that_straddles_the_bound_fails(run, soon_estimated):
    rows, labels = cg.datasets.make_lanes(30_000, rng=0)
    np.savez("a.npz", X=rows, kind=labels)
    value = cg.metrics.silhouette_estimate(rows, labels, noise="exclude").value
    status, _, errors = run("score", "a.npz", *SCORE[2:], "--require", f"silhouette>={value - 1e-7}")
    assert status == 3 and "on both sides of the bound" in errors


@pytest.mark.parametrize(
    "name", ["a.csv", "a.tsv.gz", "commas.csv", "odd.csv", "totalled.csv", "a.parquet", "a.npy"]
)
def test_a_file_in_blocks_gives_what_it_gives_whole(name, run, monkeypatch):
    table, labels = mixed(500, missing=0.03)
    table = table.astype({"size": object}).assign(visits=table["visits"].astype("Int64"))
    table = pd.DataFrame(blobs(500, 3, 3)[0]) if name == "a.npy" else table
    cg.evaluate(table[:200], labels[:200], metric="gower", scores=[]).save("m.cgm")
    rows = table[200:].astype(object).assign(note=[f"={row}" for row in range(300)])
    rows.loc[490, "colour"] = "pink"
    rows.loc[495, "visits"] = 2.5 if name == "odd.csv" else 2
    if name == "a.npy":
        np.save(name, table[200:])
    elif name == "a.parquet":
        rows.convert_dtypes().to_parquet(name, index=False)
    else:
        forms = {"a.tsv.gz": {"sep": "\t", "na_rep": "NA"}, "commas.csv": {"sep": ";", "decimal": ","}}
        rows.astype({"income": float}).to_csv(name, index=False, **forms.get(name, {}))
    if name == "totalled.csv":
        Path(name).write_text(Path(name).read_text() + "400.5,20,Total,,,\n")

    def assigned():
        status, output, errors = run("assign", "m.cgm", name, "--json", "--out", "out.csv")
        assert status == 0, errors
        return {**json.loads(output), "decisions": None}, pd.read_csv("out.csv")

    whole, written = assigned()
    monkeypatch.setattr(delimited, "HEAD_BYTES", 2000)
    monkeypatch.setattr(later, "WHOLE_TEXT_BYTES", 2000)
    monkeypatch.setattr(sources, "MEMORY_ROWS", 50)
    monkeypatch.setattr(parquet, "PART_ROWS", 70)
    if name not in ("a.npy", "totalled.csv"):
        monkeypatch.delattr(later, "read_file")  # these must never be held whole
    in_blocks, written_in_blocks = assigned()
    assert in_blocks == whole and whole["n_rows"] == len(written) == 300
    kept = ["cluster", "confidence", "novel"] + ["colour", "note"] * (name != "a.npy")
    assert written_in_blocks[kept].equals(written[kept])


def test_by_keeps_the_rows_in_order_and_holds_each_group_to_a_condition(run):
    table = TABLE[["x", "y"]].assign(frame=np.arange(400) % 3, camera=["front", "rear"] * 200)
    table.loc[:1, "frame"] = 9
    table.to_csv("frames.csv", index=False)
    dbscan = "dbscan", "frames.csv", "--eps", "0.4", "--scores", "silhouette", "--json"
    status, output, errors = run(*dbscan, "--by", "frame", "--out", "out.csv", "--require", "n_clusters=3")
    assert status == 3 and "in 1 of 4 groups (9). In group 9 it is 0." in errors
    expected = cg.evaluate_by(table, cg.DBSCAN(0.4), "frame", scale="standard", scores=["silhouette"])
    written = pd.read_csv("out.csv")
    assert np.allclose(written["x"], table["x"]) and np.array_equal(written["cluster"], expected.labels)
    assert json.loads(output)["groups"] == expected.to_dict()["groups"]
    again = json.loads(
        run("score", "out.csv", "--labels", "cluster", "--by", "frame", "--scale", "standard", *dbscan[4:])[1]
    )
    assert again["groups"] == json.loads(output)["groups"]
    for keys in (["--by", "frame,camera"], ["--by", "frame", "--by", "camera"]):
        assert json.loads(run(*dbscan, *keys, "--no-verdicts")[1])["by"] == ["frame", "camera"]


def test_a_score_on_request_is_computed_only_if_it_is_named_or_required(run, monkeypatch):
    for name in "dunn", "rand":
        monkeypatch.setitem(SCORES, name, replace(SCORES[name], on_request=True))

    def computed(*flags):
        status, output, _ = run("score", "first.csv", "--labels", "kind", "--truth", "kind", "--json", *flags)
        assert status == 0
        return set(json.loads(output)["scores"])

    assert computed() >= {"silhouette", "v_measure"} and not computed() & {"dunn", "rand"}
    assert computed("--scores", "dunn,rand") == {"dunn", "rand"}
    assert computed("--require", "dunn>0") >= {"dunn", "v_measure"}
    assert computed("--require", "rand>0", "--require", "v_measure>0") == {"rand", "v_measure"}
