"""Decisions leave the page as files that the command line reads."""

import numpy as np
import pandas as pd
import pytest
from hard_use import document, score
from reading_pages import choose, download, search
from samples import blobs

import clustergauge as cg
from clustergauge.views.pages import report_data


def decide(page, table, words, answer):
    page.locator(f"table.{table} tr:visible", has_text=words).first.get_by_text(answer, exact=True).click()


def test_only_what_is_accepted_changes(shop, opened, screen, tmp_path):
    page, out = opened(shop.page, screen), shop.out
    assert (
        download(page, "labels", tmp_path)
        .set_index("customer_id")["label"]
        .equals(out["cluster"].rename("label"))
    )
    moved, refused = out.index[out["misfiled"] & (out["cluster"] != 9)][1], out.index[out["cluster"] == 9][0]
    for words, answer in (("Merge with", "Accept"), ("Split", "Reject"), ("Dissolve", "Accept")):
        decide(page, "steps", words, answer)
    for name, answer in ((moved, "Accept"), (refused, "Reject")):
        search(page, str(name))
        decide(page, "moves", str(name), answer)
    wanted = out["cluster"].mask(
        (out["cluster"] == 9) | (out.index == moved), out["suggested_cluster"].fillna(-1)
    )
    smaller, larger = out["cluster"].value_counts()[[0, 8]].sort_values().index
    wanted = wanted.replace(smaller, larger).mask(out.index == refused, 9)
    assert download(page, "labels", tmp_path).set_index("customer_id")["label"].equals(wanted.rename("label"))
    assert f"changes for {(wanted.fillna(0) != out['cluster'].fillna(0)).sum()} rows" in page.inner_text(
        "#decided"
    )


def test_accepting_all_gives_the_topics_with_their_names(shop, opened, screen, tmp_path):
    page, name = opened(shop.page, screen), '=HYPERLINK("x"), <b>退款</b>'
    for button in page.get_by_role("button", name="Accept all").all():
        button.click()
    choose(page, 7)  # This is cluster 8, whose name makes it the one that a merge keeps.
    page.fill("#panel input", name)
    assert (
        name in page.inner_text("#tree")
        and name in page.inner_text("header")
        and not page.locator("bdi b").count()
    )
    page.reload()
    download(page, "labels", tmp_path)
    assert download(page, "names", tmp_path).dropna().to_numpy().tolist() == [[8, f"'{name}"]]
    for key in ([], ["--key", "customer_id"]):
        line = ["--names", "names.csv", "--ignore", "label", "--out", "again.csv", *key]
        found = document(score(tmp_path, shop.folder / "shop.csv", *line, labels="labels.csv"))
        assert found["status_counts"]["sound"] == 8 and found["n_skipped"] == 2 and not found["findings"]
        assert [each["title"] for each in found["clusters"] if each["named"]] == [name]
    again = (
        pd.read_csv(tmp_path / "again.csv").assign(topic=shop.out["topic"].to_numpy()).query("cluster >= 0")
    )
    assert cg.metrics.adjusted_rand_score(again["cluster"], again["topic"]) > 0.995


def test_clearing_forgets_and_an_npz_takes_its_labels_back(atlas, opened, tmp_path):
    page = opened(atlas.page)
    choose(page, 5)
    page.fill("#panel input", "Five")
    page.once("dialog", lambda dialog: dialog.accept())
    page.click("#forget")
    page.reload()
    assert page.is_disabled("#save-names") and "Five" not in page.inner_text("main")
    download(page, "labels", tmp_path).sample(frac=1, random_state=0).to_csv(
        tmp_path / "sorted.csv", index=False
    )
    data, line = atlas.folder / "atlas.npz", ["--out", "out.csv"]
    assert "--key 'ids'" in score(tmp_path, data, labels="sorted.csv").stderr
    for labels, key in (("labels.csv", []), ("sorted.csv", ["--key", "ids"])):
        document(score(tmp_path, data, *line, *key, labels=labels))
        assert (pd.read_csv(tmp_path / "out.csv")["cluster"] == atlas.labels).all()


@pytest.mark.parametrize("room", [10**7, 9000], ids=["whole", "short of room"])
def test_text_labels_and_rows_that_the_page_lacks_are_saved_too(room, opened, tmp_path, monkeypatch):
    monkeypatch.setattr(report_data, "_MOST_BYTES", room)
    rng, topics = np.random.default_rng(0), np.arange(900) % 3
    X = 12 * np.eye(3)[topics] + rng.normal(size=(900, 3))
    labels = np.array(['-a, "b"', '-a, "b"', "007"], object)[topics]
    labels[5], labels[7], labels[899] = labels[0], None, None
    np.save(tmp_path / "X.npy", X)
    cg.evaluate(X, labels, scores=[]).to_html(tmp_path / "page.html")
    page = opened(tmp_path / "page.html")
    for button in page.get_by_role("button", name="Accept all").all():
        button.click()
    assert ("This page lacks" in page.inner_text("#mend")) == (room < 10**7)
    download(page, "labels", tmp_path)
    found = document(score(tmp_path, "X.npy", labels="labels.csv"))
    sizes = {each["label"]: each["size"] for each in found["clusters"]}
    assert sizes == {'-a, "b"': 300, '-a, "b"_2': 299, "007": 299} and found["status_counts"]["sound"] == 3


def test_a_page_without_rows_saves_names_alone(opened, tmp_path):
    X, labels = cg.datasets.make_lanes(600, rng=0)
    cg.evaluate(X, np.where(labels == 2, 1, labels), scale="standard", scores=[]).to_html(
        tmp_path / "page.html", rows=False
    )
    page = opened(tmp_path / "page.html")
    choose(page, 1)
    page.fill("#panel input", "Right")
    assert page.is_disabled("#save-labels") and not page.locator(".choice").count()
    assert download(page, "names", tmp_path).dropna().to_numpy().tolist() == [[1, "Right"]]


@pytest.mark.parametrize("ids", ["shuffled numbers", "odd texts"])
def test_python_takes_the_labels_back_by_id(ids, opened, tmp_path):
    rng, (X, labels) = np.random.default_rng(0), blobs(90, 2, 3)
    names = {
        "shuffled numbers": rng.permutation(90),
        "odd texts": ["Ann  Lee", "x" * 300, "NA", *(f'{row}, "b"' for row in range(87))],
    }[ids]
    table = pd.DataFrame(X, columns=["a", "b"]).assign(
        customer_id=names, kind=np.array(["EU", "NA", "AS"])[labels]
    )
    cg.evaluate(table.sort_values("a"), "kind", scores=[]).to_html(tmp_path / "page.html")
    download(opened(tmp_path / "page.html"), "labels", tmp_path)
    saved = pd.read_csv(tmp_path / "labels.csv", index_col=0, keep_default_na=False, na_values="")["label"]
    assert list(cg.evaluate(table.drop(columns="kind"), saved, scores=[]).labels) == list(table["kind"])


def test_a_new_name_reaches_the_steps_and_moves_and_survives_another_encoding(shop, opened, tmp_path):
    page = opened(shop.page)
    for code in (0, 3):
        choose(page, code)
        page.fill("#panel input", f"Rückgabe {code}")
    assert "0 (Rückgabe 0)" in page.inner_text("table.steps") and "4 (Rückgabe 3)" in page.inner_text(
        ".live .moves"
    )
    download(page, "names", tmp_path)
    download(page, "labels", tmp_path)
    pd.read_csv(shop.folder / "shop.csv").drop(columns=["text", "label"]).to_csv(
        tmp_path / "d.csv", index=False
    )
    line = ["--names", "names.csv", "--encoding", "cp1252", "--key", "customer_id"]
    assert (
        document(score(tmp_path, "d.csv", *line, labels="labels.csv"))["clusters"][0]["title"] == "Rückgabe 0"
    )
