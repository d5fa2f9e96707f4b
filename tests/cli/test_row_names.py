"""--out carries the name that the JSON and the report give each row, and the texts that describe it."""

import numpy as np
import pandas as pd
import pytest
from hard_use import command, document, score
from samples import tickets

X, TOPICS, TEXTS = tickets()
IDS = np.random.default_rng(0).permutation(len(X))


def check(folder, name, *line, data, labels="labels"):
    found = document(score(folder, data, *line, "--out", "out.csv", labels=labels))
    out = pd.read_csv(folder / "out.csv")
    assert out["text"].tolist() == TEXTS and not [
        each for each in out if each.startswith(("text_", f"{name}_"))
    ]
    for cluster in found["clusters"]:
        rows = out.set_index(name).loc[cluster["typical_rows"]]
        assert rows["text"].tolist() == cluster["examples"] and set(rows["cluster"]) == {cluster["label"]}
    return found, out


@pytest.mark.parametrize(
    ("arrays", "line", "name"),
    [
        ({}, [], "row"),
        ({"ids": IDS}, [], "ids"),
        ({"ticket_id": np.char.add(b"T", IDS.astype("S"))}, [], "ticket_id"),
        ({"ids": IDS // 2}, [], "row"),
        ({"ids": IDS, "link": [f"t/{each}" for each in IDS]}, ["--key", "link"], "link"),
    ],
)
def test_an_npz(arrays, line, name, tmp_path):
    np.savez(tmp_path / "data.npz", X=X, labels=TOPICS, texts=TEXTS, **arrays)
    found, _ = check(tmp_path, name, "--describe", "texts", *line, data="data.npz")
    again = document(score(tmp_path, "out.csv", labels="cluster"))
    assert len(again["space"]["columns"]) == X.shape[1]
    assert [each["keywords"][0] for each in again["clusters"]] == [
        each["keywords"][0] for each in found["clusters"]
    ]


@pytest.mark.parametrize(
    ("line", "name"), [([], "ticket_id"), (["--ignore", "ticket_id"], "row"), (["--key", "mail"], "mail")]
)
def test_a_table(line, name, tmp_path):
    mails = [f"{each}@example.org" for each in IDS]
    table = pd.DataFrame(X).add_prefix("e").assign(ticket_id=IDS, mail=mails, text=TEXTS, labels=TOPICS)
    table.to_csv(tmp_path / "data.csv", index=False)
    _, out = check(tmp_path, name, *line, data="data.csv")
    assert list(out)[: table.shape[1] + 1] == [*table, "cluster"] and ("row" in out) == (name == "row")


def test_ids_and_texts_from_another_file_reach_out_and_assign(tmp_path):
    np.save(tmp_path / "data.npy", X)
    side = pd.DataFrame({"id": IDS + 1000, "text": TEXTS, "label": TOPICS})
    side.drop(columns="label").to_csv(tmp_path / "side.csv", index=False)
    side[["id", "label"]].to_csv(tmp_path / "labels.csv", index=False)
    line = ["--describe", "side.csv", "--save", "model.cgm"]
    check(tmp_path, "id", *line, data="data.npy", labels="labels.csv")
    done = command(tmp_path, "assign", "model.cgm", "data.npy", *line[:2], "--out", "later.csv")
    assert done.returncode == 0 and pd.read_csv(tmp_path / "later.csv")[["id", "text"]].equals(
        side[["id", "text"]]
    )


@pytest.mark.parametrize("step", ["D", "h"])
def test_a_key_of_timestamps_matches_their_spelling_in_a_text_file(step, tmp_path):
    times = pd.date_range("2020-01-01", periods=len(X), freq=step)
    pd.DataFrame(X).add_prefix("e").assign(when=times).to_parquet(tmp_path / "data.parquet")
    pd.DataFrame({"when": times, "label": TOPICS})[::-1].to_csv(tmp_path / "labels.csv", index=False)
    document(score(tmp_path, "data.parquet", "--key", "when", "--out", "out.csv", labels="labels.csv"))
    assert pd.read_csv(tmp_path / "out.csv")["cluster"].tolist() == TOPICS.tolist()
