"""Draw the manual's pictures into docs/images. The picture of the report needs Chromium."""

import shutil
import tempfile
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from playwright.sync_api import sync_playwright
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits, make_blobs, make_moons

import clustergauge as cg
from clustergauge.metrics.registry import INTERNAL, SCORES, by_default
from clustergauge.views.plots.style import ON_LIGHT, PALETTE

IMAGES = Path(__file__).parent / "images"
USUAL = by_default(INTERNAL)


def contests():
    """Yield a title, rows, and three labelings of which the first is right."""

    def k_means(k):
        return KMeans(k, n_init=3, random_state=0).fit_predict(X)

    X, right = make_blobs(900, centers=[[0, 0], [4.4, 0], [2.2, 3.8]], random_state=0)
    yield "Round groups", X, {"right": right, "k-means, k=2": k_means(2), "k-means, k=5": k_means(5)}

    X, right = make_moons(900, noise=0.06, random_state=0)
    yield "Moons", X, {"right": right, "k-means, k=2": k_means(2), "k-means, k=8": k_means(8)}

    X, right = make_blobs(
        900, centers=[[0, 0], [2.2, 0], [9, 3]], cluster_std=[0.3, 0.3, 1.6], random_state=0
    )
    merged, lost = right // 2, np.where(right == 2, -1, right)
    yield "Unlike densities", X, {"right": right, "dense pair merged": merged, "sparse group as noise": lost}

    X, right = cg.datasets.make_lanes(900, rng=0)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    lost = np.where(right == 1, -1, right)
    yield "Noise", X, {"right": right, "k-means, k=3": k_means(3), "one group as noise": lost}


def winners(X, labelings):
    """The labeling that each score, and compare(), puts first."""
    ranking = cg.compare(X, labelings)
    table = ranking.table.set_index("name")
    found = {
        SCORES[name].title: table[name].idxmax()
        if SCORES[name].direction == "higher"
        else table[name].idxmin()
        for name in USUAL
    }
    return found | {"compare()": ranking.best.name}


def which_score():
    figure = Figure(figsize=(10.5, 8.4), layout="constrained")
    axes = figure.subplots(4, 4, width_ratios=[1, 1, 1, 1.6])
    for (*maps, panel), (title, X, labelings) in zip(axes, contests(), strict=True):
        for ax, (name, labels) in zip(maps, labelings.items(), strict=True):
            ax.scatter(*X.T, s=5, linewidths=0, c=np.array([*PALETTE, ON_LIGHT.noise])[labels])
            ax.set(xticks=[], yticks=[])
            ax.set_title(name, size=10)
        maps[0].set_ylabel(title, size=12, weight="bold")
        panel.set_axis_off()
        panel.set_title("Which comes first?", size=10, loc="left")
        for place, (score, name) in enumerate(winners(X, labelings).items()):
            mark, colour = ("✓", PALETTE[0]) if name == "right" else ("✗", PALETTE[5])
            panel.text(0.0, 0.88 - 0.135 * place, score, size=10)
            panel.text(0.44, 0.88 - 0.135 * place, f"{mark} {name}", size=10, color=colour)
    figure.savefig(IMAGES / "which-score.png", dpi=100)


def report():
    X, _ = cg.datasets.make_lanes(7283, rng=0)
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder, "lanes.html")
        cg.evaluate(X, cg.DBSCAN(eps=0.35, min_samples=600), scale="standard").to_html(page)
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            tab = browser.new_page(viewport={"width": 1100, "height": 700})
            tab.goto(page.as_uri())
            tab.click("#tree a")
            tab.evaluate("scrollTo(0, 0)")
            tab.wait_for_timeout(300)
            box = tab.locator(".desk").bounding_box()
            clip = {"x": 0, "y": 0, "width": 1100, "height": box["y"] + box["height"] + 10}
            tab.screenshot(path=IMAGES / "report.png", full_page=True, clip=clip)


def levels():
    cg.search(load_digits().data[:600], methods="leiden", stability=False).plot("levels").savefig(
        IMAGES / "levels.png", dpi=100
    )


def which_k():
    cg.choose_k(load_digits().data, range(2, 21)).plot().savefig(IMAGES / "which-k.png", dpi=80)


def flow():
    topics = ["refund", "login", "password", "delivery", "invoice", "crash", "coupon", "address"]
    rng = np.random.default_rng(0)
    march = rng.choice(len(topics) + 1, 3000, p=np.array([5, 3, 2, 4, 3, 2, 1, 2, 2]) / 24)
    april = np.select([march == 2, march == 6, (march == 0) & (rng.random(3000) < 0.35)], [1, -1, 9], march)
    cg.match(np.where(march == 8, -1, march), april, names=dict(enumerate(topics))).plot().savefig(
        IMAGES / "flow.png", dpi=100
    )


if __name__ == "__main__":
    levels()
    flow()
    which_k()
    which_score()
    report()
