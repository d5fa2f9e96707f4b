import json

import numpy as np
import pandas as pd
import pytest
from samples import blobs, mixed, notes_of

import clustergauge as cg
from clustergauge.hierarchy.agreement import match
from clustergauge.hierarchy.asking import disputes, rows_to_ask
from clustergauge.hierarchy.guiding import Placed, guided
from clustergauge.judge.choose import searching
from clustergauge.judge.choose.partial_truth import _margin
from clustergauge.metrics.contingency import contingency_of

# The data shows six groups. Its owner takes them in pairs, as three classes.
X, GROUPS = blobs(600, 6, 6)
CLASSES, WORDS = GROUPS // 2, np.array(["refund", "login", "crash"])
BOTH = {"groups": GROUPS, "classes": CLASSES}
HINTS = dict(enumerate(WORDS[CLASSES[:40]].tolist()))
QUICK = {"scores": []}


@pytest.fixture(scope="module")
def searched():
    wrong = {40: WORDS[(CLASSES[40] + 1) % 3]}
    texts = [f"secret ticket number {row}" for row in range(len(X))]
    return cg.search(X, hints=HINTS | wrong, describe=texts, stability=False, **QUICK)


def test_search_follows_the_hints_and_says_so(searched):
    best = searched.best
    assert match(best.labels, CLASSES) == 1 and match(cg.compare(X, BOTH, **QUICK).best.labels, GROUPS) == 1
    assert (best.points["cluster_title"] == WORDS[CLASSES]).all() and best.clusters["named"].all()
    assert "The 41 hints" in searched.reason and "would win, with 6 clusters" in searched.reason
    assert "1 disagrees with it: 40." in searched.reason
    assert best.hints.index[~best.hints["agrees"]].tolist() == [40]
    document = json.loads(json.dumps(searched.to_dict(), allow_nan=False))
    assert [each["id"] for each in document["best"]["hints"]["disagreeing"]] == [40]
    assert document["candidates"][0]["hint_agreement"] > 0.9


def test_the_advice_does_not_undo_the_hints(searched):
    assert searched.best.status_counts["split"] == 3
    assert [note.code for note in searched.best.actions] == ["follow_hints"]


def test_the_report_lists_rows_unless_it_must_hold_none(searched, tmp_path):
    asked = searched.rows_to_label
    assert len(asked) == 50 and asked.index.is_unique and not set(asked.index) & {*HINTS, 40}
    assert asked["text"].tolist() == [f"secret ticket number {row}" for row in asked["position"]]
    assert (asked["cluster"] == searched.best.labels[asked["position"]]).all()
    for has_rows in True, False:
        searched.to_html(path := tmp_path / "page.html", rows=has_rows)
        text = path.read_text("utf-8")
        for part in "Rows to label", "Hints that disagree", "with it: 40", asked["text"].iloc[0]:
            assert (part in text) == has_rows


def test_a_rating_depends_on_no_other_candidate():
    tables = (cg.compare(X, BOTH | more, hints=HINTS, **QUICK).table for more in ({}, {"odd": GROUPS % 2}))
    first, second = (table.set_index("name")["rating"] for table in tables)
    assert first.index[0] == "classes" and first.to_dict() == second[first.index].to_dict()


def test_every_form_gives_the_same_hints():
    table = pd.DataFrame(X, columns=list("abcdef")).assign(ticket_id=np.arange(600) + 1)
    table.loc[2, "a"] = np.nan
    column = pd.Series(CLASSES, dtype="Int64").where(table.index < 40)
    by_id = column.set_axis(table["ticket_id"])
    for data, hints in (
        (table, column),
        (table.assign(known=column), "known"),
        (table.assign(known=column.astype(float)), column.astype(float)),
        (table, column.fillna(-1).to_numpy(int)),
        (table, [None if pd.isna(each) else each for each in column]),
        (table, column.dropna()[::-1]),
        (table, by_id[::-1]),
        (table, by_id[::-1].rename_axis(None)),
        (table, by_id.dropna().rename("label").reset_index()),
        (table, pd.concat([by_id.dropna()] * 2)),
        (table, by_id.dropna().to_dict() | {9999: 1, 77: -1}),
        (table.set_index("ticket_id"), by_id.dropna().rename(index=str)),
    ):
        best = cg.compare(data, BOTH, hints=hints, **QUICK).best
        assert best.name == "classes" and best.space["columns"] == list("abcdef")
        assert best.hints["hint"].to_dict() == {row + 1: CLASSES[row] for row in range(40) if row != 2}


@pytest.mark.parametrize(
    ("hints", "message"),
    [
        ([0, 1], "2 entries but the data has 600 rows"),
        ({}, "No row that is used has a label"),
        (np.full(600, -1), "No row that is used has a label"),
        ({"x": 1}, "No id of the hints"),
        (pd.Series([0, 1], [5, 5]), "have the id 5"),
    ],
)
def test_hints_that_cannot_be_placed_are_refused(hints, message):
    with pytest.raises(cg.InputError, match=message):
        cg.compare(X, BOTH, hints=hints)


def test_a_class_may_be_typed_in_several_ways():
    best = cg.compare(X, BOTH, hints=HINTS | {0: HINTS[0].upper(), 1: f" {HINTS[1]}."}, **QUICK).best
    assert best.hints["hint"].to_dict() == HINTS and "2 spellings" in notes_of(best)["hint_spellings"]


def test_a_hint_for_a_repeated_id_is_refused():
    with pytest.raises(cg.InputError, match="Several rows of the data have the id 5"):
        cg.compare(pd.DataFrame(X, np.arange(600) % 300), BOTH, hints={5: "a"})


def test_beside_an_array_a_whole_column_goes_by_position_and_noise_is_unknown(rng):
    column = pd.Series(np.where(np.arange(600) < 40, WORDS[CLASSES], "other"), rng.permutation(600))
    best = cg.compare(X, BOTH, hints=column.rename_axis("id"), noise_label="other", **QUICK).best
    assert best.hints["hint"].to_dict() == HINTS


def test_an_index_in_a_file_needs_the_same_in_the_data(run):
    table, hints = (
        pd.DataFrame(X, columns=list("abcdef")).assign(**BOTH),
        pd.Series(HINTS, name="topic")[::-1],
    )
    hints.to_csv("hints.csv")
    for has_index in False, True:
        table.to_csv("data.csv", index=has_index)
        status, printed, errors = run("refine", "data.csv", "--labels", "classes", "--hints", "hints.csv")
        assert (
            "No hinted row disagrees" in printed
            if has_index
            else status == 2 and "from 0 or from 1" in errors
        )


def test_classes_without_hints_are_left_alone():
    rows = np.flatnonzero(CLASSES == 0)[:20].tolist() + np.flatnonzero(GROUPS == 2)[:10].tolist()
    better = cg.refine(X, GROUPS, hints={row: WORDS[CLASSES[row]] for row in rows}, **QUICK)
    assert (
        match(better.labels, GROUPS.clip(min=1)) == 1
        and (better.labels[GROUPS > 1] == GROUPS[GROUPS > 1]).all()
    )
    assert better.changes[["action", "rows"]].to_numpy().tolist() == [["merge", 100]]
    assert better.clusters.loc[better.clusters["named"], "title"].tolist() == ["refund", "login"]


@pytest.mark.parametrize("named", [0, 1])
def test_a_merge_by_hints_keeps_the_named_label(named):
    better = cg.refine(X, GROUPS, hints=HINTS, names={named: "Mine"}, **QUICK)
    assert (
        set(better.points["cluster_title"][CLASSES == 0]) == {"Mine"}
        and better.labels[CLASSES == 0][0] == named
    )


def test_hints_in_one_corner_do_not_divide_a_whole_group():
    rows, groups = blobs(1500, 2, 2)
    own = np.flatnonzero(groups == 0)
    corner = own[np.argsort(np.linalg.norm(rows[own] - rows[own[rows[own, 0].argmax()]], axis=1))[:24]]
    hints = pd.Series(rows[corner, 1] > np.median(rows[corner, 1]), corner)
    assert cg.refine(rows, groups, hints=hints, **QUICK).changes.empty


def test_hints_of_one_class_do_not_reward_joining_the_others():
    hints = dict.fromkeys(np.flatnonzero(CLASSES == 0)[:60].tolist(), "refund")
    candidates = {"groups": GROUPS, "nearly all together": GROUPS == 5}
    assert cg.compare(X, candidates, hints=hints, **QUICK).best.name == "groups"


def test_refine_takes_no_step_against_the_hints():
    assert cg.refine(X, CLASSES, **QUICK).n_clusters == 6
    assert cg.refine(X, CLASSES, hints=HINTS, **QUICK).changes.empty


def test_hints_in_the_wrong_order_change_nothing_and_warn(rng):
    hints = dict(enumerate(rng.integers(3, size=100).tolist()))
    with pytest.warns(UserWarning, match="belong to these rows"):
        assert cg.refine(X, GROUPS, hints=hints, **QUICK).changes.empty
    with pytest.warns(UserWarning, match="belong to these rows"):
        best = cg.compare(X, BOTH, hints=hints, **QUICK).best
    assert best.name == "groups" and "named" not in best.clusters


def test_named_methods_and_limits_are_kept():
    ranking = cg.search(X, hints=HINTS, methods=["kmeans"], max_clusters=7, stability=False, **QUICK)
    assert set(ranking.table["method"]) == {"kmeans"}
    assert (
        cg.search(X, hints=HINTS, min_clusters=4, max_clusters=7, stability=False, **QUICK).best.n_clusters
        > 3
    )


def test_hints_and_truth_count_outside_the_sample(monkeypatch):
    monkeypatch.setattr(searching, "FITTED_ROWS", 300)
    monkeypatch.setattr("clustergauge.judge.study.MULTIMODALITY_ROWS", 300)
    monkeypatch.setattr("clustergauge.judge.groups.most_linked_rows", lambda _: 300)
    truth = np.where(np.arange(600) >= 540, CLASSES, np.nan)
    ranking = cg.search(X, hints=HINTS, truth=truth, max_clusters=7, stability=False, **QUICK)
    assert match(ranking.best.labels, CLASSES) == 1
    six = ranking.table[ranking.table["n_clusters"] == 6].iloc[0]
    assert six["hint_agreement"] == pytest.approx(match(CLASSES[:40], GROUPS[:40]))
    assert six["adjusted_rand"] == pytest.approx(match(CLASSES[540:], GROUPS[540:]))


@pytest.mark.parametrize("kind", ["few rows", "categories", "distances", "dask"])
def test_hints_work_on_any_data(kind):
    data, groups, options = X, GROUPS, {}
    if kind == "few rows":
        data, groups = X[:45], GROUPS[:45]
    elif kind == "categories":
        (data, groups), options = mixed(300, 6), {"metric": "gower"}
    elif kind == "distances":
        data, options = np.linalg.norm(X[:, None] - X, axis=2), {"metric": "precomputed"}
    else:
        data = pytest.importorskip("dask.array").from_array(X, 200)
    hints = dict(enumerate((groups[:40] // 2).tolist()))
    ranking = cg.compare(data, {"groups": groups, "classes": groups // 2}, hints=hints, **options, **QUICK)
    assert ranking.best.name == "classes" and ranking.rows_to_label["position"].min() >= 40


def test_rows_to_label_settle_a_comparison():
    halves = np.where((GROUPS == 0) & (X[:, 0] > np.median(X[GROUPS == 0, 0])), 6, GROUPS)
    candidates = {"whole": GROUPS, "halves": halves}
    asked = cg.compare(X, candidates, **QUICK).rows_to_label.index[:10]
    assert (GROUPS[asked] == 0).sum() >= 5
    assert cg.compare(X, candidates, hints=pd.Series(halves)[asked], **QUICK).best.name == "halves"


def test_guiding_equals_its_definition(rng):
    levels, places = [rng.integers(count, size=80) for count in (2, 5, 17)], rng.integers(80, size=200)
    codes, rows = rng.integers(-1, 2, size=200), np.arange(60)
    classes = rng.integers(3, size=60)
    together = sum((each[:, None] == each) / np.bincount(each)[each] for each in levels)[
        np.ix_(places, places[rows])
    ]
    expected = np.where(codes < 0, -1, 2 + (together @ np.eye(3)[classes]).argmax(axis=1))
    assert (guided(codes, Placed(rows, classes, 0.3, levels, places)) == expected).all()


def test_questions_spread_over_the_groups_that_have_no_label():
    groups = np.repeat([0, 1, 2], [50, 30, 20])
    assert groups[rows_to_ask([groups], [np.array([0])], np.ones(100), 3)].tolist() == [1, 2, 0]
    found = disputes(np.array([0, 0, 1, 1, -1, -1]), np.array([0, 0, 0, 0, -1, 0]))
    assert found == pytest.approx([0.6, 0.6, 0.6, 0.6, 0, 0.8])


def test_a_partial_truth_has_an_interval_and_no_say():
    truth = np.where(np.arange(600) < 60, CLASSES, np.nan)
    ranking = cg.compare(X, BOTH, truth=truth)
    groups, classes = ranking.table.to_dict("records")
    assert groups["adjusted_rand_low"] < match(CLASSES, GROUPS) < groups["adjusted_rand_high"] < 0.8
    assert classes["adjusted_rand_low"] < classes["adjusted_rand"] == classes["adjusted_rand_high"] == 1
    assert (
        "1.000 ±0.09" in repr(ranking) and "adjusted_rand_low" not in cg.compare(X, BOTH, truth=CLASSES).table
    )


@pytest.mark.parametrize(("n_classes", "wrong", "count"), [(3, 0.2, 50), (3, 0.01, 50), (50, 0.3, 100)])
def test_the_interval_holds_the_index_of_all_rows(n_classes, wrong, count, rng):
    truth = rng.integers(n_classes, size=20_000)
    labels = np.where(rng.random(len(truth)) < wrong, rng.permutation(truth), truth)
    draws, whole = rng.integers(len(truth), size=(200, count)), match(truth, labels)
    errors = np.array([abs(match(truth[rows], labels[rows]) - whole) for rows in draws])
    margins = np.array([_margin(contingency_of(truth[rows], labels[rows])) for rows in draws])
    assert np.mean(errors <= margins) >= 0.92 and margins.mean() < 0.3


@pytest.mark.parametrize("form", ["column", "key", "shared ids", "blanks", "row numbers"])
def test_the_command_line(form, run):
    table = pd.DataFrame(X, columns=list("abcdef")).assign(**BOTH, ticket_id=np.arange(600) + 1000)
    hints = table[["ticket_id"]].assign(label=pd.Series(HINTS))
    (table.assign(known=hints["label"]) if form == "column" else table).to_csv("data.csv", index=False)
    short = hints.dropna()[::-1]
    {"blanks": hints[["label"]], "row numbers": short[["label"]].assign(row=short.index)}.get(
        form, short
    ).to_csv("hints.csv", index=False)
    np.savez("data.npz", X=X, **BOTH)
    flags = [
        "--hints",
        "known" if form == "column" else "hints.csv",
        *["--key", "ticket_id"] * (form == "key"),
    ]
    data = "data.npz" if form == "row numbers" else "data.csv"
    status, printed, errors = run(
        "compare", data, "--labels", "groups", "--labels", "classes", *flags, "--json"
    )
    assert status == 0, errors
    best = json.loads(printed)["best"]
    assert best["hints"] == {"n_rows": 40, "n_classes": 3, "disagreeing": []}
    assert [each["title"] for each in best["clusters"]] == WORDS.tolist()
