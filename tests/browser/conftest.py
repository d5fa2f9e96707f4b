"""Reports of planted data, opened in Chromium at a laptop's and a phone's width."""

import shutil
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hard_use import document, score
from playwright.sync_api import sync_playwright
from sklearn.cluster import KMeans

SCREENS = {
    "laptop": {"viewport": {"width": 1280, "height": 720}},
    "phone": {"viewport": {"width": 375, "height": 740}, "has_touch": True, "is_mobile": True},
}
WORDS = ["refund", "password", "delivery", "invoice", "crash", "upgrade", "退款请求", "החזר כספי"]


# Playwright keeps an event loop in this thread, so it must stop before other modules run.
@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-quic"])


@pytest.fixture(params=SCREENS)
def screen(request):
    return request.param


@pytest.fixture
def opened(browser):
    """Opens a report. The test fails if the page raises an error or asks for anything but itself."""
    contexts, faults = [], []

    def open_page(path, screen="laptop", **options):
        contexts.append(browser.new_context(**SCREENS[screen], **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(20_000)
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda message: faults.append(message.text) if message.type == "error" else None)
        page.on(
            "request", lambda asked: asked.url.startswith(("file:", "data:", "blob:")) or faults.append(asked)
        )
        page.goto(path.as_uri())
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """Eight topics. Clusters 0 and 8 halve one, 1 holds two, 9 is scattered, and 220 rows are misfiled."""
    rng, n, folder = np.random.default_rng(0), 2400, tmp_path_factory.mktemp("shop")
    topics = np.arange(n) % 8
    X = 9 * np.eye(8, 10)[topics] + rng.normal(size=(n, 10))
    labels = np.select([topics == 2, (topics == 0) & (X[:, 9] > 0)], [1, 8], topics).astype(float)
    free = rng.permutation(np.flatnonzero(topics > 2))
    misfiled, scattered, noise, skipped = np.split(free[:272], [220, 260, 270])
    labels[misfiled] = 3 + (topics[misfiled] - 3 + rng.integers(1, 5, 220)) % 5
    labels[scattered], labels[noise], labels[skipped] = 9, -1, np.nan
    texts = [f"{WORDS[topic]} please help with my order today ref{row}x" for row, topic in enumerate(topics)]
    texts[misfiled[0]] += " </script><em onerror=x>&amp;<!-- https://example.org/" + "long" * 20
    # The ids are the rows' numbers in another order, so a position in place of an id would pass for one.
    table = pd.DataFrame(X.round(3), columns=[f"emb_{at}" for at in range(10)])
    table = table.assign(
        customer_id=rng.permutation(n) + 1, text=texts, label=pd.array(labels).astype("Int64")
    )
    table.to_csv(folder / "shop.csv", index=False)
    line = ["--scores", "dunn,dbcv,disco", "--report", "page.html", "--out", "out.csv"]
    found = document(score(folder, "shop.csv", *line))
    out = pd.read_csv(folder / "out.csv", index_col="customer_id").assign(topic=topics)
    return SimpleNamespace(folder=folder, page=folder / "page.html", found=found, out=out)


@pytest.fixture(scope="session")
def atlas(tmp_path_factory):
    """200 clusters in 10 families, in an .npz with ids, texts and a map."""
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("atlas")
    labels = np.arange(4000) % 200
    centres = np.c_[labels // 20 % 4, labels // 80] * 60 + np.c_[labels % 5, labels % 20 // 5] * 8
    X = centres + rng.normal(0, 0.5, (4000, 2))
    names = ["".join(rng.choice([*"bcdfglmnprstv"], 3)) + "aro" for _ in range(210)]
    texts = [f"my {names[200 + label // 20]} needs the {names[label]} today" for label in labels]
    ids = [f"T-{number}" for number in rng.permutation(4000)]
    np.savez(folder / "atlas.npz", X=X, labels=labels, texts=texts, ids=ids)
    line = ["--describe", "texts", "--report", "page.html"]
    document(score(folder, "atlas.npz", *line, labels="labels"))
    return SimpleNamespace(folder=folder, page=folder / "page.html", labels=labels, names=names, ids=ids)


@pytest.fixture(scope="session")
def others(tmp_path_factory):
    """The pages of the other kinds of result, by name."""
    import clustergauge as cg

    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("others")
    labels = np.arange(600) % 3
    X = (
        pd.DataFrame(8 * np.eye(3)[labels] + rng.normal(size=(600, 3)), columns=["income", "age", "visits"])
        * 1e5
    )
    fine = KMeans(20, n_init=1, random_state=0).fit_predict(X)
    texts = [f"{WORDS[label]} please help today {row}" for row, label in enumerate(labels)]
    cg.evaluate(X[labels < 2], labels[labels < 2], scores=[]).save(folder / "model.cgm")
    results = {
        "ranking": cg.compare(X, {"fine": fine, "finer": fine + 20 * (X["age"] > 0)}, truth=fine),
        "counts": cg.choose_k(X[:150], range(1, 5)),
        "groups": cg.evaluate_by(X, np.where(X.index % 4, labels, fine % 2), X.index % 4),
        "drift": cg.load(folder / "model.cgm").assign(X, describe=texts),
        "lineage": cg.match(labels, fine),
    }
    for name, result in results.items():
        result.to_html(folder / f"{name}.html")
    return {name: folder / f"{name}.html" for name in results}
