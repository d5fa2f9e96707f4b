import html
import re

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from samples import blobs

import clustergauge as cg

HOSTILE = ["<b>x</b><script>alert(1)</script>", "[red]y", "$x_{$", "\x1b[31mz\x00\u202e"]


@pytest.fixture(scope="module")
def lanes():
    X, truth = cg.datasets.make_lanes(1500, rng=0)
    return cg.evaluate(X, cg.DBSCAN(0.35, min_samples=100), scale="standard", truth=truth)


@pytest.fixture(scope="module")
def hostile():
    X, labels = blobs(200, 4, 4)
    table = pd.DataFrame(X, columns=HOSTILE).assign(note=np.array(HOSTILE)[labels])
    names = np.array(HOSTILE)[labels]
    return cg.compare(table, {HOSTILE[0]: names, HOSTILE[2]: labels // 2}, truth=names)


def test_the_map_counts_clusters_without_noise_and_draws_noise_black(lanes):
    figure = lanes.plot()
    map_axes, silhouette_axes = figure.axes
    assert map_axes.get_title("left").startswith("3 clusters")
    noise = map_axes.collections[0]
    assert (len(noise.get_offsets()), tuple(noise.get_facecolor()[0][:3])) == (lanes.n_noise, (0, 0, 0))
    assert [label.get_text() for label in silhouette_axes.get_yticklabels()] == ["0", "1", "2"]
    pyplot.close(figure)


@pytest.mark.parametrize("kind", [None, "map", "silhouette", "profiles", "k_distance"])
def test_each_plot_alone_on_the_callers_axes(kind, lanes):
    ax = Figure().add_subplot()
    assert lanes.plot(kind, ax=ax) is ax.figure
    assert ax.has_data()


def test_a_projection_says_how_much_it_hides(rng):
    ax = Figure().add_subplot()
    cg.evaluate(rng.normal(size=(4000, 4)) * [3, 2, 1, 1], np.arange(4000) % 2, scores=[]).plot(ax=ax)
    assert int(re.search(r"hides (\d+)%", ax.get_xlabel())[1]) == pytest.approx(100 * 2 / 15, abs=1.5)


def test_crowded_clusters_get_a_close_up():
    X, labels = blobs(300, 2, 3)
    ax = Figure().add_subplot()
    cg.evaluate(np.vstack([X, [[900, 900]]]), np.r_[labels, -1]).plot("close_up", ax=ax)
    assert ax.get_xlim()[1] < 50


def test_the_users_text_stays_text(hostile, tmp_path):
    hostile.to_html(tmp_path / "report.html")  # draws every plot, which bad mathtext would stop
    for page in (
        (tmp_path / "report.html").read_text("utf-8"),
        hostile._repr_html_(),
        hostile.best._repr_html_(),
    ):
        assert "<script>alert" not in page and "<b>x" not in page and "&lt;b&gt;x" in page
        assert not re.search("[\x00\x1b\u202e]", page)
    assert "[red]y" in repr(hostile) and "\x1b" not in repr(hostile)


def test_plots_follow_a_dark_style_and_the_report_does_not(tmp_path):
    X, labels = blobs(100, 2, 3, noise=0.1)
    result = cg.evaluate(X, labels, scores=["silhouette"])
    result.to_html(tmp_path / "light.html")
    with pyplot.style.context("dark_background"):
        result.to_html(tmp_path / "dark.html")
        result.plot("map", ax=(ax := Figure().add_subplot()))
    assert tuple(ax.collections[0].get_facecolor()[0][:3]) == (1, 1, 1)
    assert (tmp_path / "dark.html").read_bytes() == (tmp_path / "light.html").read_bytes()


def test_a_report_of_500_clusters_stays_small(tmp_path):
    cg.evaluate(*blobs(10_000, 3, 500, spread=0.2, noise=0.05), scores=["silhouette"]).to_html(
        tmp_path / "report.html"
    )
    assert (tmp_path / "report.html").stat().st_size < 3e6


def test_the_terminal_does_not_lay_the_map_out(monkeypatch):
    monkeypatch.setattr(
        "clustergauge.judge.explain.maps.layout", lambda *_: pytest.fail("The layout is slow.")
    )
    X, labels = blobs(300, 20, 8)
    ranking = cg.compare(X, {"fine": labels, "coarse": labels // 2}, scores=[])
    assert ranking.best._picture.map.kind == "neighbours"
    for result in (ranking, ranking.best):
        assert "8 clusters" in repr(result)


def test_a_users_own_setting_for_svg_leaves_the_names_outlined(lanes):
    with pyplot.rc_context({"svg.fonttype": "none"}):
        lanes.plot("map", ax=(ax := Figure().add_subplot()))
    assert ax.texts and all(text.get_path_effects() for text in ax.texts)


def test_a_page_of_counts_has_the_whole_reason_with_its_hints(tmp_path):
    X, labels = blobs(200, 2, 4, spread=0.4)
    ranking = cg.choose_k(X, range(2, 7), hints={row: labels[row] // 2 for row in range(40)})
    ranking.to_html(tmp_path / "page.html")
    page = html.unescape((tmp_path / "page.html").read_text("utf-8"))
    assert (
        "hint" in ranking.reason and [each for each in ranking.reason.split(". ") if each not in page] == []
    )
