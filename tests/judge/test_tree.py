"""Families of clusters, their titles, and the user's own names."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import TOPIC_WORDS, blobs, cells, notes_of, tickets
from sklearn.cluster import KMeans
from sklearn.datasets import make_circles
from sklearn.metrics import adjusted_rand_score

import clustergauge as cg
from clustergauge.diagnosis import families
from clustergauge.judge.explain.terms import are_alike
from clustergauge.judge.explain.titles import phrases_of

SUBJECTS = ["debit card", "top up", "exchange rate"]
DETAILS = ["lost", "late", "wrong", "declined", "twice", "pending", "unfair", "today", "abroad"]


@pytest.fixture(scope="module")
def corpus():
    """Nine topics in three families. Gives rows, topics and texts."""
    rng, topics = np.random.default_rng(0), np.arange(540) % 9
    X = (
        9 * rng.normal(size=(3, 12))[topics // 3]
        + 3 * rng.normal(size=(9, 12))[topics]
        + rng.normal(size=(540, 12))
    )
    openings = rng.choice(["why is my", "help with the", "about that", "is this"], 540)
    return (
        X,
        topics,
        [f"{a} {SUBJECTS[own // 3]}? it is {DETAILS[own]}" for a, own in zip(openings, topics, strict=True)],
    )


@pytest.fixture(scope="module")
def result(corpus):
    return cg.evaluate(corpus[0], corpus[1] * 10, describe=corpus[2], scores=[])


def test_the_tree_nests_and_adds_up(result):
    tree = result.tree.set_index("node")
    children = tree.groupby("parent")[["size", "n_clusters"]].sum()
    assert np.array_equal(children, tree.loc[children.index, ["size", "n_clusters"]])
    assert tree["parent"].isna().tolist() == [True] + [False] * 16 and tree["size"][0] == 540
    leaves = tree.dropna(subset="label").sort_values("label")
    assert (
        leaves[["label", "title"]].to_numpy().tolist()
        == result.clusters[["label", "title"]].to_numpy().tolist()
    )


def test_each_count_of_families_is_a_union_of_the_next(result):
    for count in range(1, 9):
        coarse, fine = result.coarsen(count), result.coarsen(count + 1)
        assert len(set(coarse)) == count and len(set(zip(coarse, fine, strict=True))) == count + 1
        assert pd.Series(coarse).value_counts().to_dict() == result.tree["size"][list(set(coarse))].to_dict()
    for count in (0, 10, 2.0, True):
        with pytest.raises(cg.InputError, match="from 1 to the 9 clusters"):
            result.coarsen(count)


def test_families_and_clusters_get_phrases_as_titles(result, corpus):
    titles = result.tree["title"][result.coarsen(3)].to_numpy()
    assert all(title.startswith(SUBJECTS[own // 3]) for title, own in zip(titles, corpus[1], strict=True))
    assert all(word in title for word, title in zip(DETAILS, result.clusters["title"], strict=True))


def test_the_tree_is_drawn_and_reported(result, tmp_path):
    shown = [text.get_text() for text in result.plot("tree").axes[0].texts]
    assert sum(" (60)" in text for text in shown) == 9 and any(text.startswith("top up") for text in shown)
    result.to_html(tmp_path / "r.html", rows=False)
    assert (
        "exchange rate"
        in (tmp_path / "r.html").read_text("utf-8").split('<nav id="tree"')[1].split("</nav>")[0]
    )


def test_noise_and_skipped_rows_are_in_no_family():
    X, labels = blobs(300, 2, 4, noise=0.1)
    X[5] = np.nan
    found = cg.evaluate(pd.DataFrame(X), np.array([*"abcd", "-1"])[labels], scores=[]).coarsen(2)
    assert pd.isna(found[5]) and np.array_equal(np.delete(found, 5) == -1, np.delete(labels, 5) == -1)


def test_the_pieces_of_a_ring_join_before_the_rings_do():
    X, rings = make_circles(900, noise=0.04, factor=0.6, random_state=0)
    pieces = 10 * rings + KMeans(5, random_state=0).fit_predict(X)
    assert adjusted_rand_score(rings, cg.evaluate(X, pieces, scores=[]).coarsen(2)) == 1


def test_very_many_clusters_are_joined_by_regions(monkeypatch, rng):
    monkeypatch.setattr(families, "_MOST_AT_ONCE", 50)
    monkeypatch.setattr(families, "_REGIONS", 20)
    sides = np.arange(200) // 100
    parents, leaves = families.families_of(rng.normal(size=(200, 2)) + 30 * sides[:, None], np.arange(200))
    assert adjusted_rand_score(sides, families.families_at(parents, 2)[leaves]) == 1
    assert (parents < np.arange(399)).all() and len(set(leaves)) == 200


def test_a_family_of_cells_has_its_markers():
    X, types, counts, genes = cells()
    tree = cg.evaluate(X, 2 * types + (np.arange(300) < 150), describe=(counts, genes), scores=[]).tree
    found = {frozenset(markers) for markers in tree["markers"][tree["n_clusters"] == 2]}
    assert found == {frozenset({f"G{2 * own}", f"G{2 * own + 1}"}) for own in range(3)}


@pytest.mark.parametrize(
    ("first", "second", "are_forms"),
    [
        ("currency", "currencies", True),
        ("fee", "fees", True),
        ("top", "topped", True),
        ("verify", "verification", True),
        ("top", "top-up", True),
        ("karte", "karten", True),
        ("car", "card", False),
        ("transfer", "transaction", False),
        ("error404", "error500", False),
    ],
)
def test_forms_of_one_word(first, second, are_forms):
    assert are_alike(first, second) == are_alike(second, first) == are_forms


def test_a_title_repeats_no_word_and_quotes_no_rare_phrase():
    texts = ["which currency is the exchange rate for"] * 6 + ["list the currencies", "mary smith asked"] * 4
    found = phrases_of(["rate", "currency", "the", "currencies", "exchange", "smith"], texts)
    assert found == ["exchange rate", "currency", "smith"]


def test_a_title_cuts_no_word_at_a_vowel_sign_and_repeats_no_run_of_letters():
    assert phrases_of(["दर"], ["विनिमय दर।"] * 6) == ["विनिमय दर"]
    assert phrases_of(["汇率", "率汇率", "退款"], ["汇率退款"] * 6) == ["汇率", "退款"]


def test_the_sides_of_a_split_are_not_told_apart_by_their_phrasing():
    X, labels, _ = tickets()
    texts = [f"{'from the' if own == 0 else 'about a'} {TOPIC_WORDS[max(own, 1)]}" for own in labels]
    cluster = cg.evaluate(X, np.maximum(labels, 1), describe=texts, scores=[]).clusters.iloc[0]
    assert cluster["status"] == "split" and "(" not in cluster["evidence"]


class TestNames:
    def test_they_reach_every_output(self, corpus, tmp_path):
        X, topics, texts = corpus
        result = cg.evaluate(
            X, topics, describe=texts, scores=[], names={0: "Lost <cards>", "4": " Double\n"}
        )
        assert result.clusters["title"][[0, 4]].tolist() == ["Lost <cards>", "Double"]
        assert result.clusters["named"].sum() == 2 and "Double" in result.tree["title"].tolist()
        assert (result.points["cluster_title"][topics == 4] == "Double").all() and "Double" in repr(result)
        assert any("Double" in text.get_text() for text in result.plot("map").axes[0].texts)
        result.to_html(tmp_path / "r.html", rows=False)
        assert "Lost &lt;cards&gt;" in (tmp_path / "r.html").read_text("utf-8")
        result.save(tmp_path / "m.cgm")
        later = (model := cg.load(tmp_path / "m.cgm")).assign(X[:90])
        assert (
            model.clusters["title"].tolist()
            == later.clusters["title"].tolist()
            == ["Lost <cards>", "", "", "", "Double", *[""] * 4]
        )
        assert later.points["cluster_title"].iloc[4] == "Double" and "Double" in repr(later)

    def test_a_name_stays_with_its_cluster_through_refining(self, corpus):
        X, topics, _ = corpus
        labels = np.where((topics == 0) & (np.arange(540) > 400), 9, topics)
        better = cg.refine(X, labels, scores=[], names=pd.Series({0: "kept", 9: "merged away"}))
        assert better.clusters["title"][0] == "kept" and "unknown_names" not in notes_of(better, "findings")

    def test_wrong_ones_are_pointed_out(self, corpus):
        with pytest.warns(UserWarning, match="No cluster has the label '77'"):
            cg.evaluate(*corpus[:2], scores=[], names={77: "gone"})
        for names in (["a", "b"], {0: ["a"]}, {0: "a", "0": "b"}):
            with pytest.raises(cg.InputError, match="names"):
                cg.evaluate(*corpus[:2], names=names)


class TestCommands:
    @pytest.fixture(autouse=True)
    def table(self, corpus, run):
        X, topics, texts = corpus
        frame = (
            pd.DataFrame(X)
            .add_prefix("e")
            .assign(text=texts, topic=np.maximum(topics, 1), site=np.arange(540) % 2)
        )
        frame.to_csv("data.csv", index=False)

    GIVEN = "data.csv", "--labels", "topic", "--scores", "silhouette", "--ignore", "site"

    def test_refine_writes_rows_that_score_reads_back(self, run, corpus):
        status, output, _ = run("refine", *self.GIVEN, "--out", "better.csv", "--tree", "tree.csv", "--json")
        assert status == 0 and [each["action"] for each in json.loads(output)["changes"]] == ["split"]
        assert adjusted_rand_score(corpus[1], pd.read_csv("better.csv")["cluster"]) == 1
        assert len(tree := pd.read_csv("tree.csv")) == 17 and tree["label"].count() == 9
        again = json.loads(
            run("score", "better.csv", "--labels", "cluster", "--ignore", "topic,site", "--json")[1]
        )
        assert again["space"]["columns"] == [f"e{at}" for at in range(12)] and again["verdict"] == "clear"

    @pytest.mark.parametrize(
        ("file", "text"),
        [
            ("n.csv", 'label,title\n1,"Lost, late"\n2,\n3,Zurück\n'),
            ("n.csv", '1,"Lost, late"\n3,Zurück\n'),
            ("n.csv", "\ufeffName;Cluster\r\nLost, late;1\r\nZurück;3\r\n"),
            ("n.tsv", "node\ttitle\tlabel\n0\tall\t\n1\tLost, late\t1\n2\tZurück\t3\n"),
            ("n.csv", 'title,label\nall,\n"Lost, late",1.0\nZurück,3.0\n'),
            ("n.json", '{"1": "Lost, late", "3": "Zurück"}'),
            ("n.json", '[{"label": 1, "title": "Lost, late"}, {"label": 3, "title": "Zurück"}]'),
        ],
    )
    def test_names_are_read_as_people_save_them(self, run, file, text):
        Path(file).write_bytes(text.encode())
        status, _, errors = run("score", *self.GIVEN, "--names", file, "--tree", "tree.json")
        titles = {each["label"]: each["title"] for each in json.loads(Path("tree.json").read_text("utf-8"))}
        assert (status, titles[1], titles[3]) == (0, "Lost, late", "Zurück") and "No cluster" not in errors

    def test_a_title_stays_text_in_a_spreadsheet(self, run):
        Path("n.csv").write_text("label,title\n1,=SUM(A1)\n")
        assert run("score", *self.GIVEN, "--names", "n.csv", "--tree", "tree.csv", "--out", "out.csv")[0] == 0
        assert all(",'=SUM(A1)" in Path(file).read_text() for file in ("tree.csv", "out.csv"))

    @pytest.mark.parametrize("by", [(), ("--by", "site")])
    def test_require_takes_the_quality_and_the_counts(self, run, by):
        conditions = "quality>=0.5", "sound>=7", "n_merge=0", "misfiled=0", "quality>0.99", "split=0"
        given = *self.GIVEN[: 5 if by else 7], *by, *(f"--require={each}" for each in conditions)
        status, output, _ = run("score", *given, "--json")
        assert (
            status == 3
            and [each["holds"] for each in json.loads(output)["requirements"]] == [True] * 4 + [False] * 2
        )

    @pytest.mark.parametrize(
        ("more", "words"),
        [
            ("--tree tree.png", "ends in .csv"),
            ("--tree tree.csv --by site", "--tree writes one clustering"),
            ("--tree data.csv", "data.csv"),
            ("--names data.csv", "two columns, label and title"),
            ("--require quality>=60", "range of 0 to 1"),
        ],
    )
    def test_mistakes_are_explained(self, run, more, words):
        status, _, errors = run("score", *self.GIVEN, *more.split())
        assert status == 2 and words in " ".join(errors.split())
