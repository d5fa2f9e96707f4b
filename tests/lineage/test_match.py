import json

import naive
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from samples import blobs, mixed, model_of, notes_of
from scipy import sparse

import clustergauge as cg


def relations_in(lineage):
    table = lineage.table
    pairs = ((side, table[[side, "relation"]].dropna().to_numpy().tolist()) for side in ("before", "after"))
    return {(side, label): relation for side, lines in pairs for label, relation in lines}


def a_month_later(X, y):
    """Class 0 is split, 2 is merged into 1, 3 is gone and 7 is new. The others' labels are reversed."""
    later = np.where(y == 2, 1, y)
    later[(y == 0) & (X[:, 0] > np.quantile(X[y == 0, 0], 0.65))] = 8
    return y != 7, y != 3, 20 - later


CHANGES = {("before", 0): "split", ("after", 20): "split", ("after", 12): "split", ("before", 3): "gone"}
CHANGES |= {("before", 1): "merged", ("before", 2): "merged", ("after", 19): "merged", ("after", 13): "new"}
EXPECTED = CHANGES | {key: "same" for each in (4, 5, 6) for key in (("before", each), ("after", 20 - each))}


@given(
    st.lists(st.tuples(st.integers(-1, 4), st.integers(-1, 4), st.integers(1, 30)), min_size=1, max_size=12)
)
def test_relations_follow_their_definition(cells):
    before, after = np.repeat(np.array(cells)[:, :2], np.array(cells)[:, 2], axis=0).T
    lineage = cg.match(before, after)
    assert relations_in(lineage) == naive.relations(before.tolist(), after.tolist())
    # The new labels are the later ones renamed, with the same noise.
    assert len({*zip(after, lineage.labels, strict=True)}) == len({*after}) == len({*lineage.labels})
    assert ((lineage.labels == -1) == (after == -1)).all()
    assert (lineage.points["moved"] == (lineage.labels != before)).all()
    assert lineage.n_moved == len(lineage.moved) and lineage.n_shared == len(before)
    json.dumps(lineage.to_dict(), allow_nan=False)
    assert repr(lineage)


def test_rows_that_overlap_are_matched_by_id():
    X, y = blobs(1600, 4, 8)
    was, is_now, later = a_month_later(X, y)
    ids = pd.Index([f"t{row}" for row in range(len(y))], name="ticket")
    before, after = (
        pd.Series(y, ids)[was][100:],
        pd.Series(later, ids)[is_now][:-100].sample(frac=1, random_state=0),
    )
    lineage = cg.match(before, after)
    assert relations_in(lineage) == EXPECTED
    assert lineage.counts == {"same": 3, "split": 1, "merged": 2, "mixed": 0, "new": 1, "gone": 1}
    labels = dict(lineage.table[["after", "label"]].dropna().to_numpy().tolist())
    assert [labels[each] for each in (20, 16, 15, 14, 13, 12)] == [0, 4, 5, 6, 7, 8]
    assert lineage.points.index.equals(after.index) and lineage.labels.tolist() == after.map(labels).tolist()
    both = before.index.intersection(after.index)
    assert set(lineage.moved.index) == set(both[before[both] != after[both].map(labels)])
    assert relations_in(cg.match(before.to_dict(), after.to_dict())) == EXPECTED


@pytest.mark.parametrize("form", ["rows", "result", "model", "sparse", "two results"])
def test_fresh_rows_are_matched_through_a_model(form):
    X, y = blobs(3200, 4, 8)
    (was, is_now, later), is_first = a_month_later(X, y), np.arange(len(y)) < 1200
    was, is_now, X = was & is_first, is_now & ~is_first, sparse.csr_array(X) if form == "sparse" else X
    before = cg.evaluate(X[was], y[was], scores=[]) if form == "two results" else model_of(X[was], y[was])
    if form == "rows":
        lineage = cg.match(before, later[is_now], X=X[is_now])
    else:
        make = model_of if form == "model" else lambda *given: cg.evaluate(*given, scores=[])
        lineage = cg.match(before, make(X[is_now], later[is_now]))
    assert relations_in(lineage) == EXPECTED
    assert lineage.n_shared == 0 and "matched_by_model" in notes_of(lineage)
    assert lineage.labels is None if form == "model" else (lineage.labels[later[is_now] == 20] == 0).all()


def test_clusters_that_overlap_are_not_taken_for_mixed():
    X, y = blobs(3000, 2, 6, spread=3)
    lineage = cg.match(model_of(X[:1500], y[:1500]), 9 - y[1500:], X=X[1500:])
    assert (lineage.labels == y[1500:]).all() and lineage.counts["same"] == 6


def test_a_model_knows_its_own_rows_whatever_their_neighbours(rng):
    X, y = rng.normal(size=(600, 3)), rng.integers(6, size=600)
    model = model_of(X[:550], y[:550])
    for lineage in (
        cg.match(model, 9 - y[50:], X=X[50:]),
        cg.match(model, cg.evaluate(X[50:], 9 - y[50:], scores=[])),
    ):
        assert (lineage.labels == y[50:]).all() and (lineage.n_shared, lineage.n_moved) == (500, 0)


def test_columns_and_categories_are_matched_by_name():
    table, y = mixed(900)
    later = table[450:].iloc[:, ::-1].assign(colour=table["colour"].replace("blue", "azure"))
    models = (model_of(*each, metric="gower") for each in ((table[:450], y[:450]), (later, 5 - y[450:])))
    lines = cg.match(*models).table
    assert lines[["before", "after", "relation"]].to_numpy().tolist() == [
        [c, 5 - c, "same"] for c in range(3)
    ]


def test_ids_that_only_count_the_rows_give_way_to_measurements():
    X, y = blobs(800, 3, 4)
    tables = [
        pd.DataFrame(part, columns=list("abc")).assign(id=np.arange(400)) for part in (X[:400], X[400:])
    ]
    before, after = cg.evaluate(tables[0], y[:400], scores=[]), cg.evaluate(tables[1], 7 - y[400:], scores=[])
    assert (cg.match(before, after).labels == y[400:]).all()


def test_a_few_old_rows_do_not_make_a_new_cluster_a_split():
    before = pd.Series(np.arange(300) % 3).rename_axis("id")
    after = pd.concat([before, pd.Series(9, range(300, 500))]).mask(lambda s: s.index.isin([0, 3]), 9)
    assert cg.match(before, after).counts == {
        "same": 3,
        "split": 0,
        "merged": 0,
        "mixed": 0,
        "new": 1,
        "gone": 0,
    }


def test_noise_and_missing_labels_are_never_clusters():
    lineage = cg.match([0, 0, 0, 1, 1, 2, None], [5, 5, 5, 0, 0, None, 7], noise_label=0)
    assert relations_in(lineage) == {
        ("before", 1): "gone",
        ("before", 2): "gone",
        ("after", 5): "new",
        ("after", 7): "new",
    }
    assert lineage.labels.tolist() == [3, 3, 3, -1, -1, pd.NA, 4]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (["0", "0", "0", "7"], [4, 4, 5, -1], ["0", "0", "8", "-1"]),
        (["a", "a", "a", "b"], [4, 4, 5, -1], ["a", "a", "new_1", "-1"]),
        (["a", "a", "a", "b"], ["c", "c", "b", "-1"], ["a", "a", "b_2", "-1"]),
        (["a", "a", "a", "b"], ["b", "b", "c", "a"], ["a", "a", "c", "b"]),
        ([2.0, 2.0, 2.0, np.nan], ["x", "x", "y", "x"], [2, 2, 3, 2]),
        ([True, True, True, False], [0, 0, 1, 2], [1, 1, 2, 0]),
        (np.array([255, 255, 255, 3], np.uint8), [0, 0, 1, -1], [255, 255, 256, -1]),
    ],
)
@pytest.mark.filterwarnings("ignore:.*noise")
def test_new_ids_are_of_the_earlier_kind(before, after, expected):
    assert cg.match(before, after).labels.tolist() == expected


def test_a_lineage_remembers_the_ids_that_are_gone():
    first = cg.match([0, 0, 1, 1], [3, 3, -1, -1], names={0: "kept", 1: "lost"})
    second = cg.match(first, [5, 5, 6, 6])
    assert second.labels.tolist() == [0, 0, 2, 2] and second.table["title"].tolist() == ["kept", ""]
    assert "earlier_ids_unknown" in notes_of(first) and "earlier_ids_unknown" not in notes_of(second)


def test_doubts_are_findings(rng):
    y = np.arange(900) % 9
    assert "mostly_unmatched" in notes_of(cg.match(y, rng.permutation(y)), "findings")
    few = cg.match(pd.Series(y).rename_axis("id")[:455], pd.Series(y)[450:])
    assert "few_shared_rows" in notes_of(few, "findings") and not cg.match(y, y).findings


@pytest.mark.parametrize(
    ("before", "after", "message"),
    [
        ([0, 1, 1], [0, 1], "no ids say which rows"),
        (pd.Series([0, 1, 1]), pd.Series([0, 1]), "no ids say which rows"),
        ({"a": 0}, {"b": 0}, "No labelled row is in both"),
        (pd.Series([0, 1], ["a", "a"]), {"a": 0}, "have the id 'a'"),
        ([None, None], [0, 1], "is missing"),
        ("march.cgm", [0, 1], "clustergauge.load"),
    ],
)
def test_what_cannot_be_matched_is_refused(before, after, message):
    with pytest.raises(cg.InputError, match=message):
        cg.match(before, after)


def test_a_model_needs_the_later_rows():
    X, y = blobs(90, 2, 3)
    with pytest.raises(cg.InputError, match="the later labels have none"):
        cg.match(model := model_of(X, y), y)
    with pytest.raises(cg.InputError, match="90 later labels for 50 rows"):
        cg.match(model, y, X=X[:50])
    with pytest.raises(cg.InputError, match="Assignment results cannot be matched"):
        cg.match(model.assign(X), y)


def test_the_page_of_many_clusters_shows_the_changes_and_keeps_text_as_text(tmp_path):
    before = pd.Series(np.arange(4000) % 400, [f"secret{row}" for row in range(4000)])
    lineage = cg.match(before, before.replace(7, 8), names={7: "<script>$x^$"})
    assert "398 are the same and 2 merged" in repr(lineage) and repr(lineage).count(" merged ") == 2
    assert lineage.plot().axes[0].texts[0].get_text() == "7 <script>$x^$"
    for has_rows in True, False:
        lineage.to_html(path := tmp_path / "page.html", rows=has_rows)
        text = path.read_text("utf-8")
        assert ("secret8<" in text) == has_rows and "<script>$" not in text and "&lt;script&gt;" in text


def test_labels_are_matched_to_their_rows_by_index():
    X, y = blobs(400, 3, 4)
    table = pd.DataFrame(X[200:], [f"t{row}" for row in range(200)])
    labels, model = pd.Series(9 - y[200:], table.index).sort_values(), model_of(X[:200], y[:200])
    for after in labels, labels.to_dict():
        assert (cg.match(model, after, X=table).labels == y[200:]).all()


def test_any_word_may_be_an_id():
    before = pd.Series([0, 0, 1, 1], ["best", "points", "columns", "dtype"])
    assert cg.match(before, 5 - before[::-1]).labels.tolist() == [1, 1, 0, 0]


def test_a_new_cluster_never_gets_a_label_that_means_noise():
    assert cg.match([0, 0, 0, 1, 2], [0, 0, 5, 1, 2], noise_label=2).labels.tolist() == [0, 0, 3, 1, -1]


def test_sorted_months_whose_ids_start_afresh_are_matched_by_measurements():
    X, y = blobs(480, 3, 4)
    months = np.argsort(y[:240]), 240 + np.argsort(-y[240:])
    before, after = (
        cg.evaluate(pd.DataFrame(X[rows], columns=list("abc")).assign(id=range(240)), y[rows], scores=[])
        for rows in months
    )
    assert (cg.match(before, after).labels == y[months[1]]).all()


def test_the_same_rows_in_another_space_are_matched_by_position(rng):
    X, y = blobs(240, 3, 4)
    before = cg.evaluate(X, y, scores=[])
    for other in X + 100, X[:, :2]:
        lineage = cg.match(before, cg.evaluate(other, 9 - y, scores=[]))
        assert (lineage.labels == y).all() and "matched_by_position" in notes_of(lineage)
    with pytest.raises(cg.InputError, match="give its labels in its place"):
        cg.match(before, cg.evaluate(X[::-1, :2], y[::-1], scores=[]))


def test_results_without_a_model_must_be_of_the_same_rows():
    X, y = blobs(240, 3, 4)
    distances = np.linalg.norm(X[:, None] - X, axis=2)
    before, same, other = (
        cg.evaluate(rows, labels, metric="precomputed", scores=[])
        for rows, labels in ((distances, y), (distances, 9 - y), (distances[::-1, ::-1], y[::-1]))
    )
    assert (cg.match(before, same).labels == y).all()
    with pytest.raises(cg.InputError, match="no model can stand in"):
        cg.match(before, other)
