"""What a reader does with a report in a browser, and what the page then shows."""

import json
import re

import numpy as np
import pandas as pd


def data_of(path):
    """The data that a report gives its script."""
    return json.loads(
        re.search('<script type="application/json" id="data">(.*?)</script>', path.read_text("utf-8"), re.S)[
            1
        ]
    )


def settle(page):
    """Wait for any search, and then for the map to be drawn."""
    page.evaluate(
        "new Promise(done => setTimeout(() => requestAnimationFrame(() => requestAnimationFrame(done)), 10))"
    )


def search(page, words):
    page.fill("#search", words)
    settle(page)
    return page.inner_text("#found")


def to_map(page):
    page.evaluate("document.querySelector('.desk').scrollIntoView()")
    settle(page)
    return page.locator("#map canvas").bounding_box()


def choose(page, code):
    page.locator(f"table.clusters [data-code='{code}'] a").click()
    settle(page)


def strong_pixels(page):
    """The places on the screen, one in each row, where the map is strongly coloured."""
    found = page.evaluate("""() => {
        const canvas = document.querySelector('#map canvas'), box = canvas.getBoundingClientRect();
        const { data } = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
        const { width } = canvas, scale = box.width / width, found = [];
        for (let at = 0; at < data.length / 4; at++) {
            const [red, green, blue, alpha] = data.subarray(4 * at, 4 * at + 4);
            if (alpha > 150 && Math.min(red, green, blue) < 150) {
                found.push([box.left + at % width * scale, box.top + Math.floor(at / width) * scale]);
            }
        }
        return found;
    }""")
    return np.reshape(found, (-1, 2))


def download(page, what, folder):
    with page.expect_download() as waiting:
        page.click(f"#save-{what}")
    waiting.value.save_as(path := folder / waiting.value.suggested_filename)
    return pd.read_csv(path, encoding="utf-8-sig")


def show_all(page, within):
    while (more := page.locator(f"{within} button:visible", has_text="Show more")).count():
        more.click()
