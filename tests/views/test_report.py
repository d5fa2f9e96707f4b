import json
import os
import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from samples import TOPIC_WORDS, tickets
from scipy.spatial import KDTree

import clustergauge as cg
from clustergauge.views.pages.cluster_tables import misfiled_table
from clustergauge.views.pages.map_data import map_data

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
    assert '<td class="words">private5</td>' in text  # the misfiled row


def test_without_rows_no_id_or_text_is_left(result, tmp_path):
    result.to_html(tmp_path / "report.html", rows=False)
    text = (tmp_path / "report.html").read_text("utf-8")
    assert not re.search(r"secret\d|private\d", text)
    assert all(word in text for word in TOPIC_WORDS) and "holds no row" in text


def test_rows_go_by_the_column_of_ids_if_the_index_only_counts():
    table = pd.DataFrame({"ticket_id": [f"T{row}" for row in range(len(X))], "emb": list(X)})
    labels = np.where(
        np.arange(len(X)) == 5, (TOPICS + 1) % 6, np.where(np.arange(len(X)) == 2, np.nan, TOPICS)
    )
    assert misfiled_table(cg.evaluate(table, labels, scores=[])).content[0][0] == "T5"


def test_long_texts_are_cut_until_the_page_is_small(result):
    many = pd.Index([f"{row:0>60}" for row in range(10_000)]), ["語<" * 150] * 10_000
    mapped = replace(result._picture.mapped, names=many[0], texts=many[1])
    data = map_data(replace(result, _picture=replace(result._picture, mapped=mapped)), True)
    assert len(json.dumps(data["texts"] + data["ids"])) < 1e6 and data["texts"][0].startswith("語<")


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_the_report_in_a_browser(page, result):
    probe = Path(shutil.copy(Path(__file__).with_name("probe.html"), page.parent))
    flags = "headless disable-gpu no-first-run disable-background-networking disable-component-update "
    flags += "disable-sync allow-file-access-from-files dump-dom"
    flags += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [
        "chromium",
        *(f"--{flag}" for flag in flags.split()),
        f"--user-data-dir={page.parent / 'profile'}",
    ]
    printed = subprocess.run([*command, probe.as_uri()], capture_output=True, text=True, timeout=120).stdout
    found = json.loads(unquote(re.search("<body>(.*)</body>", printed, re.S)[1]))
    assert sorted(found) == ["1280 off", "1280 on", "375 off", "375 on"]
    sizes = sorted(result.clusters["size"])
    for name, seen in found.items():
        assert (seen["fits"], seen["images"], seen["intruders"]) == (True, 3, 0), name
        assert "6 sound" in seen["text"][:200] and MARKUP in seen["text"]
        assert all(word in seen["text"] for word in TOPIC_WORDS)
        assert ("tip" in seen) == name.endswith("on")
        if "tip" in seen:
            # One row before it was skipped.
            assert seen["tip"].startswith("Row private8 ") and f"{TEXTS[8]} secret8 {MARKUP}" in seen["tip"]
            assert seen["lit"] and TOPIC_WORDS[2] in seen["card"] and seen["inked"] > 0.8
            assert seen["sizes"] == [sizes, sizes[::-1]]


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
