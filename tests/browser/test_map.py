"""The map of hundreds of clusters: its names, its pointer and its keys."""

import base64
import re

import numpy as np
import pytest
from reading_pages import choose, settle, strong_pixels, to_map

import clustergauge as cg


def names_on(page):
    return page.locator("#names .family").all_inner_texts(), page.locator(
        "#names :not(.family):is(button)"
    ).all_inner_texts()


def test_families_give_way_to_clusters(atlas, opened, screen):
    page = opened(atlas.page, screen)
    to_map(page)
    families, _ = names_on(page)
    assert len(families) >= 8 and any(name in " ".join(families) for name in atlas.names[200:])
    page.locator("#names .family").first.click()
    settle(page)
    page.get_by_role("button", name="Zoom in").click(click_count=2)
    settle(page)
    families, clusters = names_on(page)
    assert (
        not families
        and clusters
        and all(atlas.names[int(each.split()[0])] in each for each in clusters if " " in each)
    )
    assert page.locator("#tree details[open]").count() >= 1
    page.get_by_role("button", name="Show the whole map").click()
    page.keyboard.press("Escape")
    settle(page)
    assert len(names_on(page)[0]) >= 8


def test_each_name_chooses_its_own_cluster(shop, opened, screen):
    page = opened(shop.page, screen)
    to_map(page)
    names = names_on(page)[1]
    assert len(names) >= 8 and any("退款" in name for name in names)
    for name in names:
        box = page.locator("#names").get_by_role("button", name=name, exact=True).bounding_box()
        (page.touchscreen.tap if screen == "phone" else page.mouse.click)(
            box["x"] + box["width"] / 2, box["y"] + 9
        )
        assert re.match(rf"Cluster {name.split()[0]}\b", page.inner_text("#panel h3 >> nth=0"))
        page.keyboard.press("Escape")
        settle(page)


def test_the_chosen_clusters_rows_win_the_pointer(shop, opened, screen):
    page = opened(shop.page, screen)
    choose(page, 8)  # This is the scattered cluster 9, whose rows all lie among others.
    to_map(page)
    spots = strong_pixels(page)
    for x, y in spots[:: len(spots) // 12]:
        page.mouse.move(x + 3, y + 3)
        assert re.match(r"Id \d+ · cluster 9\b", page.inner_text("#tip"))


def test_the_wheel_zooms_at_the_pointer_and_a_drag_moves(atlas, opened):
    page = opened(atlas.page)
    box = to_map(page)
    page.evaluate("document.querySelector('#names').hidden = true")
    page.wait_for_timeout(250)  # The wheel scrolls on for a moment after the page has scrolled.
    x, y = np.round(
        min(strong_pixels(page), key=lambda spot: np.hypot(*spot - [box["x"] + 280, box["y"] + 260]))
    )

    def cluster_at(x, y):
        settle(page)
        page.mouse.move(x, y + 0.5)
        return re.search(r"cluster \d+", page.inner_text("#tip"))[0]

    cluster, before = cluster_at(x, y), page.evaluate("scrollY")
    for _ in range(3):
        page.mouse.wheel(0, -120)
    assert (
        cluster_at(x, y) == cluster
        and page.locator("#map.zoomed").count()
        and page.evaluate("scrollY") == before
    )
    page.mouse.down()
    page.mouse.move(x + 90, y - 70, steps=3)
    page.mouse.up()
    assert cluster_at(x + 90, y - 70) == cluster and page.is_hidden("#panel")


def test_two_fingers_zoom(atlas, opened):
    page = opened(atlas.page, "phone")
    y, session = to_map(page)["y"] + 180, page.context.new_cdp_session(page)
    for kind, apart in (("touchStart", 20), ("touchMove", 50), ("touchMove", 120), ("touchEnd", 0)):
        fingers = [{"x": 187 + side * apart, "y": y} for side in (-1, 1) if apart]
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    settle(page)
    assert page.locator("#map.zoomed").count() and page.evaluate("visualViewport.scale") == 1


def test_the_keyboard_reaches_the_map_and_its_rows(atlas, opened, screen):
    page = opened(atlas.page, screen)
    page.focus("#search")
    page.keyboard.press("Tab")
    assert page.evaluate("document.activeElement.id") == "map"
    tips = []
    for key in ("ArrowRight", "ArrowRight", "ArrowUp", "+", "Enter"):
        page.keyboard.press(key)
        tips.append(page.inner_text("#tip"))
    name, label = re.match(r"Id (\S+) · cluster (\d+)", tips[-1]).groups()
    assert len(set(tips)) == 3 and atlas.labels[atlas.ids.index(name)] == int(label)
    assert page.inner_text("#panel").startswith(f"Cluster {label} ") and page.locator("#map.zoomed").count()
    page.locator("#panel .rows button").first.focus()
    page.keyboard.press("Tab")
    assert page.inner_text("#tip").startswith(f"Id {atlas.ids[int(label) + 200]} ")


@pytest.mark.filterwarnings("error")
def test_pictures_leave_their_letters_to_the_browser(opened, tmp_path):
    X, labels = cg.datasets.make_lanes(600, rng=0)
    result = cg.evaluate(
        X, labels, names={0: "退款请求", 1: "<b>&$x$", 2: "החזר A חדש"}, scores=["silhouette"]
    )
    result.to_html(tmp_path / "page.html")
    (tmp_path / "notebook.html").write_text(f"<meta charset=utf-8>{result._repr_html_()}", "utf-8")
    for name, count in (("page", 3), ("notebook", 1)):
        images = opened(tmp_path / f"{name}.html").evaluate(
            "[...document.images].map(each => [each.naturalWidth, each.src])"
        )
        assert len(images) == count and all(width > 0 for width, _ in images)
        for _, source in images:
            drawing = base64.b64decode(source.split(",")[1]).decode()
            assert "退款请求</text>" in drawing and "&lt;b&gt;&amp;$x$</text>" in drawing
            assert "\u2068החזר A חדש\u2069</text>" in drawing
