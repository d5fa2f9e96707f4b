"""An assignment and a breakdown, in the terminal, the notebook, the report and plots."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from hard_use import reloaded
from matplotlib.figure import Figure
from samples import blobs, model_of, tickets

import clustergauge as cg

MARKUP = "<em>$\\x$\x1b[31m"
X, LABELS = blobs(400, 2, 3, spread=0.5)
TABLE = pd.DataFrame(X, [f"private{row}" for row in range(400)], [f"x{MARKUP}", "y"])
NAMES = np.array([f"{kind}{MARKUP}" for kind in LABELS])


@pytest.fixture(scope="module")
def assignment():
    first = np.flatnonzero(LABELS[:200] != 2)
    texts = [f"please help with the secret{row} today" for row in range(200)]
    return model_of(TABLE.iloc[first], NAMES[first]).assign(TABLE[200:], describe=texts)


@pytest.fixture(scope="module")
def breakdown():
    sites = pd.Series([f"{row % 2}{MARKUP}" for row in range(399)] + ["tiny"], TABLE.index, name=MARKUP)
    return cg.evaluate_by(TABLE, NAMES, sites, scores=["silhouette"])


@pytest.mark.parametrize(
    ("kind", "words", "n_images"),
    [
        ("assignment", ["Drifted", "Then", "New group 1"], 3),
        ("breakdown", ["Median", "tiny"], 6),
    ],
)
def test_every_view_has_the_answer_and_keeps_text_as_text(kind, words, n_images, request, tmp_path):
    result = request.getfixturevalue(kind)
    result.to_html(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert page.count("<img") == n_images and not re.search("https?://", page)
    for text in (page, result._repr_html_()):
        assert all(word in text for word in words) and "<em>" not in text and "&lt;em&gt;" in text
    assert all(word in str(result) for word in words) and "\x1b" not in str(result)
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["format"] == 1


def test_without_rows_a_new_group_quotes_none(assignment, tmp_path):
    for rows in (True, False):
        assignment.to_html(tmp_path / "report.html", rows=rows)
        assert bool(re.search(r"secret\d|private\d", (tmp_path / "report.html").read_text("utf-8"))) == rows


def test_then_and_now_share_their_axes(assignment):
    then, now, shares = Figure().subplots(3)
    for kind, ax in (("then", then), ("now", now), ("shares", shares)):
        assignment.plot(kind, ax=ax)
    assert (then.get_xlim(), then.get_ylim()) == (now.get_xlim(), now.get_ylim())
    assert [any(text.get_text() == "new 1" for text in ax.texts) for ax in (then, now)] == [False, True]
    drawn = [bar.get_width() for bar in shares.containers[0]]
    assert drawn == [*assignment.clusters["reference_share"], assignment.novel["reference_share"]]


def test_the_scores_are_drawn_in_the_groups_order(breakdown):
    breakdown.plot(ax=(ax := Figure().subplots()))
    assert ax.collections[0].get_offsets()[:2, 1].tolist() == breakdown.table["silhouette"][:2].tolist()


def test_each_bad_group_is_listed_with_its_problem_and_a_remedy():
    rng, tables = np.random.default_rng(0), []
    wanted = ["one_mass"] * 3 + ["scattered"] * 2 + ["split", "merge", "lost_groups", "all_noise", None, None]
    for store, problem in enumerate(wanted):
        labels = np.arange(150) % 3
        rows = rng.normal(size=(150, 2)) + 12 * np.eye(3, 2)[labels] * (problem != "one_mass")
        given = {
            "one_mass": rows[:, 0] > 0,
            "scattered": rng.permutation(labels),
            "split": labels // 2,
            "merge": labels + 3 * (rows[:, 1] > 12 * (labels == 1)),
            "lost_groups": labels - 1,
            "all_noise": labels * 0 - 1,
        }
        tables.append(
            pd.DataFrame(rows).assign(store=f"S{store}", kind=given.get(problem, labels).astype(int))
        )
    result = cg.evaluate_by(pd.concat(tables, ignore_index=True), "kind", "store", scores=["silhouette"])
    assert result.table["problem"][[f"S{store}" for store in range(11)]].tolist() == wanted
    said = [each.message for each in result.findings if each.code == "group_problem"]
    assert len(said) == 6 and said[0].startswith("In 3 groups (S0, S1 and S2), the rows form one mass")
    assert "Check that the labels belong" in said[1]
    assert all(re.search(rf"^S{store} +[a-z]", str(result), re.M) for store in range(9))


def test_changed_clusters_have_titles_and_a_new_groups_words_are_its_own():
    X, topics, texts = tickets(1200)
    texts, then = np.array(texts), (np.arange(1200) < 600) & (topics < 5)
    model = reloaded(cg.evaluate(X[then], topics[then], describe=texts[then], names={1: "Logins"}, scores=[]))
    now = (np.arange(1200) >= 600) & (~np.isin(topics, (1, 2)) | (np.arange(1200) > 1150))
    said = {each.code: each.message for each in model.assign(X[now], describe=texts[now]).findings}
    assert "cluster 2 (delivery" in said["share_changed"] and "cluster 1 (Logins)" in said["share_changed"]
    own, neighbour = said["new_group"].split(". ")[:2]
    assert "upgrade" in own and "cluster" not in own and "upgrade" not in neighbour


def test_a_candidate_has_one_number_and_no_headline_covers_skipped_rows(tmp_path):
    rows = pd.DataFrame(blobs(400, 2, 6, spread=0.4)[0]).mask(np.arange(400)[:, None] < [40, 0])
    ranking = cg.search(rows, methods=["kmeans"], stability=False)
    ranking.to_html(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    titles = [ax.get_title("left").split("\n") for ax in ranking.plot().axes[:3]]
    assert [title[:2] for title, _ in titles] != ["1.", "2.", "3."]
    for title, figures in titles:
        assert re.search(rf">{re.escape(title)}</td><td[^>]*>{figures.split()[0]}<", page)
    assert "covers 90% of the rows" in ranking.reason and "360 rows, and 40 skipped" in page
