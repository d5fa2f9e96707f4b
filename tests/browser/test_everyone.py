"""The first screen, and every kind of page by keyboard, in the dark, on a phone and on paper."""

import base64
import io
import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from pypdf import PdfReader
from reading_pages import choose, search, settle, strong_pixels, to_map

KINDS = ["evaluation", "ranking", "counts", "groups", "drift", "lineage"]
# Gives each run of digits that a line break divides.
CUT_NUMBERS = r"""() => {
    const walker = document.createTreeWalker(document.querySelector('main'), NodeFilter.SHOW_TEXT), cut = [];
    for (let node; node = walker.nextNode();) {
        for (const found of node.data.matchAll(/\d[\d.,]*\d/g)) {
            const range = new Range();
            range.setStart(node, found.index);
            range.setEnd(node, found.index + found[0].length);
            const tops = [...range.getClientRects()].map(box => Math.round(box.top));
            if (new Set(tops).size > 1) cut.push(found[0]);
        }
    }
    return cut;
}"""
OFF_SCREEN = """selector => [...document.querySelectorAll(selector)]
    .filter(cell => cell.getBoundingClientRect().right > document.documentElement.clientWidth + 1)
    .map(cell => cell.textContent)"""


@pytest.fixture(params=KINDS)
def any_page(request):
    if request.param == "evaluation":
        return request.getfixturevalue("shop").page
    return request.getfixturevalue("others")[request.param]


def test_the_first_screen_answers_a_manager(shop, opened, screen):
    page = opened(shop.page, screen)
    text = page.inner_text("header")
    assert re.search(
        "9 clusters.* 2 skipped.*Quality.*What the groups are.*password.*What to do.*Merge.*Split", text, re.S
    )
    assert not re.search(
        "Euclidean|_cluster|misfiled|column|refine", text
    ) and "Euclidean" in page.inner_text("main")
    sentences = [each for each in re.split(r"[.\n]", page.inner_text("main")) if len(each) > 30]
    assert [each for each in sentences if each in text and sentences.count(each) > 1] == []
    if screen == "laptop":
        box = page.locator("header").bounding_box()
        assert box["y"] + box["height"] < 720


def test_the_other_pages_say_what_is_wrong_and_which_is_which(others, opened, screen):
    page = opened(others["groups"], screen)
    assert re.search(r"In 1 group \(0\), .*\. (Check|Refine)", page.inner_text("header"))
    assert page.locator("td[data-heading='What is wrong']").first.inner_text() != "–"
    own, neighbour = opened(others["drift"], screen).inner_text("header li >> nth=0").split(". ")[:2]
    assert "delivery" in own and "cluster" not in own and neighbour.startswith("It lies nearest to cluster")
    page = opened(others["ranking"], screen)
    names = page.locator("table.candidates td:first-child").all_inner_texts()
    maps = page.locator("img[alt='Map of a leading candidate']").evaluate_all(
        "all => all.map(each => each.src)"
    )
    for name, source in zip(names, maps, strict=True):
        assert f">{name}</text>" in base64.b64decode(source.split(",")[1]).decode()


def test_axe_finds_no_fault_and_nothing_is_cut_off(any_page, opened, screen):
    page = opened(any_page, screen, color_scheme="dark" if screen == "phone" else "light")
    if page.locator("#map").count():
        search(page, "1")
        choose(page, 1)
    faults = Axe().run(page).response["violations"]
    assert [(each["id"], each["nodes"][0]["html"]) for each in faults if each["impact"] != "minor"] == []
    search(page, "")
    assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]
    assert page.evaluate(OFF_SCREEN, "table:not(.matrix) td") == [] and page.evaluate(CUT_NUMBERS) == []


@pytest.mark.parametrize(("paper", "millimetres"), [("A4", 210), ("Letter", 216)])
def test_no_column_is_lost_on_paper(any_page, paper, millimetres, opened):
    page = opened(any_page, color_scheme="dark")
    printed = PdfReader(io.BytesIO(page.pdf(format=paper, prefer_css_page_size=False)))
    words = "".join("".join(sheet.extract_text().split()) for sheet in printed.pages)
    page.emulate_media(media="print")
    page.set_viewport_size({"width": int((millimetres - 24) / 25.4 * 96), "height": 1000})
    assert page.evaluate(OFF_SCREEN, "td, th, img") == [] and page.evaluate(CUT_NUMBERS) == []
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(255, 255, 255)"
    numbers = page.locator("td.number:visible").all_inner_texts()
    assert numbers and [each for each in numbers if "".join(each.split()) not in words] == []


@pytest.mark.parametrize("key", ["Tab", "Shift+Tab"])
def test_the_focus_is_never_hidden(key, atlas, opened, screen):
    page = opened(atlas.page, screen)
    choose(page, 3)
    # Going forward passes the map, the tree and the rows, and going back passes under the sticky headings.
    page.focus("#search" if key == "Tab" else "table.clusters tbody tr:nth-child(30) a")
    for _ in range(70):
        page.keyboard.press(key)
        hidden = page.evaluate("""() => {
            const focused = document.activeElement, box = focused.getClientRects()[0];
            const [top, bottom] = [Math.max(box.top, 0), Math.min(box.bottom, innerHeight)];
            const seen = document.elementFromPoint(box.left + box.width / 2, (top + bottom) / 2);
            const isHidden = !focused.contains(seen) || getComputedStyle(focused).outlineStyle === 'none';
            return isHidden && focused.outerHTML.slice(0, 200);
        }""")
        assert not hidden


def test_right_to_left_words_keep_their_order_and_move_no_others(shop, opened, screen):
    page = opened(shop.page, screen)
    choose(page, 6)
    page.fill("#panel input", "החזר iPhone חדש 2")
    lefts = """(element, words) => words.map(word => {
        const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT), range = new Range();
        while (!walker.nextNode().data.includes(word));
        range.setStart(walker.currentNode, walker.currentNode.data.indexOf(word));
        range.setEnd(walker.currentNode, range.startOffset + word.length);
        return range.getBoundingClientRect().left;
    })"""
    places = page.locator("#tree [data-code='6']").evaluate(lefts, ["7", "2", "חדש", "iPhone", "החזר"])
    assert places == sorted(places)
    page.set_viewport_size({"width": 1280, "height": 720})
    places = page.locator("#panel .rows button > bdi", has_text="כספי").first.evaluate(
        lefts, ["please", "כספי", "החזר"]
    )
    assert places == sorted(places)


def test_the_dark_theme_reaches_the_page_and_the_map(shop, opened, screen):
    page = opened(shop.page, screen, color_scheme="dark")
    to_map(page)
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(20, 20, 20)"
    search(page, "noise")
    brightest = """() => {
        const canvas = document.querySelector('canvas');
        const { data } = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
        return data.some((_, at) => at % 4 === 0 && data.subarray(at, at + 4).every(value => value === 255));
    }"""
    assert page.evaluate(brightest)
    page.emulate_media(color_scheme="light")
    settle(page)
    assert len(strong_pixels(page)) > 10
