import json
import pickle
from pathlib import Path

import dask
import duckdb
import numpy as np
import pandas as pd
import pytest
from samples import birds, blobs, every_score

import clustergauge as cg
from clustergauge.data.containers import sources
from clustergauge.files.sniff import cells
from clustergauge.judge import assessment


@pytest.fixture
def result(run):
    def parsed(*arguments):
        status, output, errors = run(*arguments, "--json")
        assert status == 0, errors
        return json.loads(output, parse_constant=pytest.fail)

    return parsed


def test_the_main_job(run, result):
    X, _ = cg.datasets.make_lanes(7283, rng=0)
    np.save("lanes.npy", X)
    status, output, errors = run(
        *[
            "dbscan",
            "lanes.npy",
            "--eps",
            "0.35",
            "--min-samples",
            "600",
            "--plot",
            "lanes.png",
            "--out",
            "labels.npy",
        ]
    )
    assert status == 0 and "3 clusters in 7,283 rows" in output and "standardised" in output
    assert "Wrote lanes.png" in errors and Path("lanes.png").read_bytes().startswith(b"\x89PNG")
    scored = result("score", "lanes.npy", "--labels", "labels.npy")
    assert scored["space"]["scale"] == "none"
    assert every_score(scored) == every_score(cg.evaluate(X, np.load("labels.npy")))


def test_out_keeps_every_row_and_can_be_scored_again(result):
    birds().to_csv("birds.csv", index=False)
    first = result("dbscan", "birds.csv", "--eps", 0.5, "--out", "out.csv")
    written = pd.read_csv("out.csv")
    pd.testing.assert_frame_equal(written[birds().columns], pd.read_csv("birds.csv"))
    assert written.index[written["cluster"].isna()].tolist() == [3, 40]
    assert every_score(
        result("score", "out.csv", "--labels", "cluster", "--scale", "standard")
    ) == every_score(first)


def test_labels_matched_by_key(result):
    birds().drop(columns="species").to_csv("birds.csv", index=False)
    birds()[["id", "species"]].sample(frac=1, random_state=0).to_csv("kinds.csv", index=False)
    found = result("score", "birds.csv", "--labels", "kinds.csv", "--key", "id")
    assert every_score(found) == every_score(cg.evaluate(birds(), "species"))


def test_compare_and_search(result):
    birds().to_csv("birds.csv", index=False)
    ranking = result(
        "compare", "birds.csv", "--labels", "island", "--labels", "species", "--scale", "standard"
    )
    assert [candidate["name"] for candidate in ranking["candidates"]] == ["species", "island"]
    found = result(
        "search",
        "birds.csv",
        "--truth",
        "species",
        "--methods",
        "ward,dbscan",
        "--report",
        "r.html",
        "--plot",
        "r.svg",
    )
    assert (found["verdict"], found["best"]["scores"]["adjusted_rand"]["value"]) == ("clear", 1)
    assert "clustergauge search birds.csv --truth species" in Path("r.html").read_text("utf-8")


def test_cosine_is_not_standardised_and_arrays_hold_labels(result):
    X, labels = blobs(100, 6, 3)
    np.savez("vectors.npz", X=X, kinds=labels)
    found = result("dbscan", "vectors.npz", "--eps", 0.05, "--metric", "cosine", "--truth", "kinds")
    assert (found["space"]["scale"], found["scores"]["rand"]["value"]) == ("none", 1)


def test_require_clusters(run, rng):
    np.save("flat.npy", rng.random((300, 2)))
    assert run("search", "flat.npy", "--methods", "ward")[0] == 0
    assert run("search", "flat.npy", "--methods", "ward", "--require-clusters")[0] == 3


@pytest.mark.parametrize("form", ["npy", "parquet"])
def test_data_read_in_blocks_gives_the_same_scores(form, result, monkeypatch):
    X, labels = blobs(9000, 3, 4, spread=2, noise=0.05)
    np.save("rows.npy", X)
    np.save("labels.npy", labels)
    table = pd.DataFrame(X, columns=list("abc")).assign(kind=labels.astype(float))
    table.loc[[5, 4000], "b"] = table.loc[8999, "kind"] = np.nan
    Path("rows.parquet").mkdir()
    for part in range(3):
        duckdb.from_df(table[3000 * part : 3000 * (part + 1)]).write_parquet(f"rows.parquet/{part}.parquet")
    command = (
        "score",
        f"rows.{form}",
        "--labels",
        "labels.npy" if form == "npy" else "kind",
        "--scale",
        "standard",
    )
    whole = result(*command)
    monkeypatch.setattr(sources, "MEMORY_VALUES", 1000)
    monkeypatch.setattr(sources, "BLOCK_VALUES", 8000)
    streamed = result(*command, "--report", "report.html")
    assert (streamed["n_rows"], streamed["n_skipped"]) == (whole["n_rows"], 0 if form == "npy" else 3)
    names = "silhouette", "calinski_harabasz", "davies_bouldin"
    assert every_score(streamed, names) == pytest.approx(every_score(whole, names), rel=1e-9)
    assert "memory" in streamed["scores"]["disco"]["reason"]
    assert streamed["clusters"][0]["centre"] == pytest.approx(whole["clusters"][0]["centre"])


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("dbscan rows.npy --eps 0", "above 0"),
        ("dbscan rows.npy --eps 5km", "--lat"),
        ("dbscan rows.npy --eps 5 --lat 0 --lon 1", "needs a unit"),
        ("dbscan gap.npy --eps 1", "NaN at row 7, column 1"),
        ("dbscan absent.csv --eps 1", "absent.csv"),
        ("dbscan empty.csv --eps 1", "empty"),
        ("dbscan pickled.npy --eps 1", "pickle"),
        ("dbscan rows.npy --eps 1 --out rows.npy", "overwrite"),
        ("dbscan rows.npy --eps 1 --report nowhere/report.html", "nowhere"),
        ("dbscan rows.npy --eps 1 --plot plot.txt", ".png"),
        ("dbscan birds.csv --eps 1 --out labels.npy", "skipped"),
        ("dbscan rows.npy --eps 1 --jobs 0", "--jobs"),
        ("score rows.npy --labels short.npy", "3 labels"),
        ("score birds.csv --labels speceis", "species"),
        ("score birds.csv --labels species --scores sil", "silhouette"),
        ("compare birds.csv --labels species", "two or more"),
        ("score rows.npy --labels short.npy --scheduler nowhere://", "No Dask scheduler"),
        ("dbscan digits.json --eps 1", "thousands of digits"),
        ("dbscan version.npy --eps 1", "damaged"),
    ],
)
def test_bad_input_gets_one_message_and_writes_nothing(command, words, run):
    X, _ = blobs(30, 2, 2)
    np.save("rows.npy", X)
    np.save("gap.npy", np.where(np.arange(60).reshape(30, 2) == 15, np.nan, X))
    np.save("short.npy", [0, 1, 1])
    birds().to_csv("birds.csv", index=False)
    Path("empty.csv").touch()
    Path("digits.json").write_text(f'[{{"x": {"7" * 5000}}}]')
    with open("version.npy", "wb") as stream:
        np.lib.format.write_array(stream, X, (2, 0))
        stream.seek(6)
        stream.write(b"\x09")
    Path("pickled.npy").write_bytes(pickle.dumps(X))
    before = {path: path.read_bytes() for path in Path().iterdir()}
    with dask.config.set(scheduler=None):  # a Client that fails to connect leaves itself as the default
        status, output, errors = run(*command.split())
    assert (status, output, errors.count("\n")) == (2, "", 1)
    assert words in errors
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize(("module", "name"), [(assessment, "judged_of"), (cells, "Parsed")])
def test_a_fault_of_ours_is_not_blamed_on_the_user(module, name, run, monkeypatch):
    birds().to_csv("birds.csv", index=False)
    monkeypatch.setattr(module, name, lambda *_, **__: int("a slip"))
    status, output, errors = run("score", "birds.csv", "--labels", "species")
    assert (status, output) == (1, "")
    assert "Traceback" in errors and "a bug in clustergauge" in errors and "Cannot read" not in errors
