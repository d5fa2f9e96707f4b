"""An assignment and a breakdown, in the terminal, the notebook, the report and plots."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from samples import blobs, model_of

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
        ("breakdown", ["Median", "Worst groups", "tiny"], 6),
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
