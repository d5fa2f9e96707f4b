"""The size of a large report, and how long its reader waits in Chromium.

    make bench RUN="report.py FOLDER"

FOLDER is as for broad.py, and its corpora also have the array ``texts``.
"""

import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from broad import CORPORA
from playwright.sync_api import sync_playwright

import clustergauge as cg

MOST_BYTES, MOST_TO_OPEN, MOST_WAIT = 10e6, 2000, 200  # The waits are in milliseconds.
REPEATS = 5
DRAWN = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"
# Each step ends when the frame that shows its outcome has been drawn.
STEPS = {
    **{
        f"Search for {words!r}": f"""
            box.value = '{words}';
            box.dispatchEvent(new Event('input'));
            await new Promise(done => new MutationObserver(done).observe(found, {{ childList: true }}))"""
        for words in ("credit card", "a", "31337")
    },
    "Zoom": "document.querySelector('#zoom button').click()",
    "Choose a cluster": "document.querySelector('#tree a').click()",
    "Accept every step": "document.querySelector('#mend .buttons button').click()",
}


def write_page(folder, path):
    parts = [np.load(Path(folder, f"{name}.npz")) for name in CORPORA.split()]
    X, texts = (np.concatenate([part[key] for part in parts]) for key in ("X", "texts"))
    order = np.random.default_rng(0).permutation(len(X))
    ranking = cg.search(X[order].astype(np.float32), metric="cosine", describe=texts[order].tolist())
    start = time.perf_counter()
    ranking.to_html(path)
    seconds = time.perf_counter() - start
    print(f"{len(X):,} rows in {ranking.best.n_clusters} clusters, written in {seconds:.1f} s")


def waits_in(browser, path, step):
    """Return the milliseconds to open the page afresh, and then for the step."""
    page, start = browser.new_page(viewport={"width": 1280, "height": 800}), time.perf_counter()
    page.goto(path.as_uri())
    page.evaluate(DRAWN)
    opening = 1000 * (time.perf_counter() - start)
    page.evaluate("document.querySelector('.desk').scrollIntoView()")
    page.focus("#search")
    page.wait_for_timeout(300)  # the time to type a first letter
    wait = page.evaluate(f"""async () => {{
        const box = document.querySelector('#search'), found = document.querySelector('#found');
        const start = performance.now();
        {step};
        await {DRAWN};
        return performance.now() - start;
    }}""")
    page.close()
    return opening, wait


def show(name, value, most, unit):
    print(f"{name:28}{value:8.4g} {unit}{'  MISSED' * bool(value > most)}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        write_page(sys.argv[1], path := Path(scratch, "report.html"))
        show("Size", path.stat().st_size / 1e6, MOST_BYTES / 1e6, "MB")
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            waits = np.array(
                [[waits_in(browser, path, each) for _ in range(REPEATS)] for each in STEPS.values()]
            )
    show("Open", np.median(waits[..., 0]), MOST_TO_OPEN, "ms")
    for name, own in zip(STEPS, waits[..., 1], strict=True):
        show(name, np.median(own), MOST_WAIT, "ms")
