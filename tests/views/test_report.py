import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from reading_pages import data_of
from samples import TOPIC_WORDS, blobs, tickets
from scipy.spatial import KDTree

import clustergauge as cg
from clustergauge.views.text import clipped

MARKUP = "</script><em onerror=x>&amp;<!--"
X, TOPICS, TEXTS = tickets()


@pytest.fixture(scope="module")
def result():
    labels = TOPICS.astype(float)
    labels[[5, 6, 8]] = (TOPICS[5] + 1) % 6, np.nan, 9
    table = pd.DataFrame(
        {"emb": list(X), "body": [f"{text} secret{row} {MARKUP}" for row, text in enumerate(TEXTS)]},
        [f"private{row}" for row in range(len(X))],
    )
    return cg.evaluate(
        table.assign(owner=[f"secret{row}" for row in range(len(X))]), labels, scores=["silhouette"]
    )


@pytest.fixture(scope="module")
def page(result, tmp_path_factory):
    result.to_html(path := tmp_path_factory.mktemp("report") / "report.html")
    return path


def test_the_page_is_one_file_with_one_script_and_says_that_it_holds_rows(page):
    text = page.read_text("utf-8")
    assert text.count("<script") == text.count("</script") == 2 and "<!--" not in text
    assert not re.search("https?://", text) and "holds the ids and texts of your rows" in text
    assert "<bdi>private5</bdi></td>" in text  # the misfiled row


def test_without_rows_no_id_or_text_is_left(result, tmp_path):
    result.to_html(tmp_path / "report.html", rows=False)
    text = (tmp_path / "report.html").read_text("utf-8")
    assert not re.search(r"secret\d|private\d", text)
    assert all(word in text for word in TOPIC_WORDS) and "holds no row" in text


def test_without_rows_the_dots_tell_neither_order_nor_exact_value(tmp_path):
    points, labels = cg.datasets.make_lanes(300, rng=0)
    found = []
    for order in (np.arange(300), np.arange(300)[::-1]):
        cg.evaluate(points[order], labels[order], scores=[]).to_html(tmp_path / "page.html", rows=False)
        found.append(data_of(tmp_path / "page.html"))
    assert found[0]["rows"] == found[1]["rows"] and not np.any(np.mod(found[0]["rows"]["x"], 50))
    assert not np.any(np.mod(found[0]["clusters"]["anchors"], 50))
    assert (np.array(found[0]["map"]["low"]) < points.min(axis=0)).all()


def test_tuples_can_be_the_labels_of_a_page_without_rows(tmp_path):
    points, labels = blobs(90, 2, 3)
    tuples = pd.Series([("a", int(label)) for label in labels])
    cg.evaluate(pd.DataFrame(points, columns=["x", "y"]), tuples, scores=[]).to_html(
        tmp_path / "p.html", rows=False
    )
    assert data_of(tmp_path / "p.html")["clusters"]["labels"] == ["('a', 0)", "('a', 1)", "('a', 2)"]


def test_rows_go_by_the_column_of_ids_if_the_index_only_counts(tmp_path):
    table = pd.DataFrame({"ticket_id": [f"T{row}" for row in range(len(X))], "emb": list(X)})
    labels = np.where(
        np.arange(len(X)) == 5, (TOPICS + 1) % 6, np.where(np.arange(len(X)) == 2, np.nan, TOPICS)
    )
    (result := cg.evaluate(table, labels, scores=[])).to_html(tmp_path / "page.html")
    rows, label_of = (
        data_of(tmp_path / "page.html")["rows"],
        dict(zip(table["ticket_id"], labels, strict=True)),
    )
    assert [rows["ids"][place] for place in rows["moves"]] == ["T5"] and "1 row (T2)" in str(result)
    for cluster in result.clusters.to_dict("records"):
        assert {label_of[name] for name in cluster["typical_rows"] + cluster["doubtful_rows"]} == {
            cluster["label"]
        }


def test_a_page_that_cannot_hold_every_row_keeps_those_to_act_on_and_counts_the_rest(tmp_path):
    points, labels = blobs(40_000, 2, 4, spread=0.3)
    labels[::400] = (labels[::400] + 1) % 4
    texts = [f"{row} {'語<' * 100}" for row in range(40_000)]
    cg.evaluate(points, labels, describe=texts, scores=[]).to_html(path := tmp_path / "page.html")
    rows = data_of(path)["rows"]
    assert path.stat().st_size < 10e6 and len(rows["input"]["state"]) == 40_000
    assert sorted(rows["ids"][place] for place in rows["moves"]) == list(range(0, 40_000, 400))
    assert all(text.startswith(f"{name} 語<") for name, text in zip(rows["ids"], rows["texts"], strict=True))
    assert f"lacks {40_000 - len(rows['ids']):,} rows" in rows["lacks"] and "--out" in rows["lacks"]


def test_the_reports_map_places_the_rows_outside_the_sample_with_their_neighbours(monkeypatch, tmp_path):
    monkeypatch.setattr("clustergauge.judge.explain.maps._MAP_ROWS", 200)
    points, labels = blobs(2000, 20, 40, spread=0.3)
    points[-20:], labels[-20:] = points[0], labels[0]
    cg.evaluate(points, labels, scores=[]).to_html(tmp_path / "page.html")
    rows = data_of(tmp_path / "page.html")["rows"]
    spots = np.column_stack([rows["x"], rows["y"]])
    assert spots.min() >= 0 and (spots[-20:] == spots[0]).all()
    assert np.mean(labels[KDTree(spots).query(spots, 6)[1][:, -1]] == labels) > 0.95


@pytest.mark.parametrize(
    ("text", "most", "wanted"),
    [
        ("high width (0.246 vs 1.199)", 24, "high width (0.246 vs…"),
        ("high width (-1,234.5 vs 2)", 16, "high width…"),
        ("share 12.5% of all", 11, "share…"),
        ("share 12.5% of all", 12, "share 12.5%…"),
        ("123456789", 5, "1234…"),
    ],
)
def test_clipping_cuts_no_number_in_half(text, most, wanted):
    assert clipped(text, most) == wanted


def test_a_right_to_left_name_is_set_apart_from_its_sentence(tmp_path):
    points, labels = blobs(300, 2, 2, spread=0.3)
    labels = np.where((labels == 1) & (np.arange(300) % 4 < 2), 2, labels)
    result = cg.evaluate(points, labels, names={1: "החזר iPhone חדש\u200f", 2: "استرداد"}, scores=[])
    page = result._repr_html_()
    assert "1 (<bdi>החזר iPhone חדש</bdi>\u200f)" in page and "2 (<bdi>استرداد</bdi>)" in page


def test_fifty_wide_clusters_are_apart_and_named_on_the_map(rng):
    labels = np.arange(1000) % 50
    result = cg.evaluate(
        rng.normal(size=(50, 60))[labels] * 1.5 + rng.normal(size=(1000, 60)), labels, scores=[]
    )
    result.plot("map", ax=(ax := Figure(figsize=(7, 6)).add_subplot()))
    points = np.vstack([each.get_offsets() for each in ax.collections])
    tints = np.vstack([each.get_facecolor() for each in ax.collections if len(each.get_offsets())])
    assert len(np.unique(tints, axis=0)) == 50
    assert np.mean((tints[KDTree(points).query(points, 2)[1][:, 1]] == tints).all(axis=1)) > 0.98
    assert sorted(int(text.get_text()) for text in ax.texts) == list(range(50))
    assert "For viewing only" in ax.get_xlabel()
