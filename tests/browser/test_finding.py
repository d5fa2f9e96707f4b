"""Rows have one name, and the search reaches them all."""

import re

import numpy as np
from reading_pages import choose, search, show_all, strong_pixels, to_map

MOVES = "#mend .live table.moves tbody tr"


def test_a_row_has_its_id_on_the_card_the_map_and_in_out(shop, opened, screen):
    page = opened(shop.page, screen)
    for code, cluster in enumerate(shop.found["clusters"][:3]):
        choose(page, code)
        ids = [
            int(each) for each in re.search(r"Typical rows: (.*)", page.inner_text("#panel"))[1].split(", ")
        ]
        assert ids == cluster["typical_rows"] and set(shop.out["cluster"][ids]) == {cluster["label"]}
        search(page, str(ids[0]))
        assert page.inner_text("#tip").startswith(f"Id {ids[0]} · cluster {cluster['label']} ")
        assert shop.out["text"][ids[0]] in page.inner_text("#tip")
        search(page, "")


def test_a_word_filters_the_tables_and_lights_its_rows(shop, opened, screen):
    page = opened(shop.page, screen)
    to_map(page)
    before, rows = (
        strong_pixels(page),
        shop.out[shop.out["text"].str.contains("crash") & shop.out["cluster"].notna()],
    )
    # The rows of the cluster that is named after the word are found too.
    found = shop.out[shop.out.index.isin(rows.index) | (shop.out["cluster"] == 4)]
    assert search(page, "CRÁSH").startswith(f"{len(found)} rows in")
    assert 0 < len(strong_pixels(page)) < 0.6 * len(before)
    shown = page.locator("table.clusters tbody tr:visible a").all_inner_texts()
    assert set(map(int, shown)) == set(found["cluster"]) - {-1} and page.locator(
        "#tree li[data-code]:visible"
    ).count() == len(shown)
    assert page.locator(MOVES).count() == found["suggested_cluster"].notna().sum()
    assert search(page, "rash") == "No row or cluster matches." and not len(strong_pixels(page))
    assert search(page, "款请") != "No row or cluster matches."
    assert search(page, "") == "" and len(strong_pixels(page)) == len(before)


def test_a_cluster_is_found_by_its_name_among_hundreds(atlas, opened, screen):
    page = opened(atlas.page, screen)
    assert search(page, atlas.names[137]) == "20 rows in 1 cluster"
    assert page.locator("#tree li[data-code]:visible").get_attribute("data-code") == "137"
    assert search(page, atlas.ids[137]) == "1 row in 1 cluster" and "cluster 137" in page.inner_text("#tip")
    choose(page, 137)
    page.fill("#panel input", "Lost (luggage)")
    assert search(page, "lost (lug") == "20 rows in 1 cluster"


def test_a_search_is_understood_as_people_type_it(shop, opened):
    page, out = opened(shop.page), shop.out
    assert search(page, '"refund",') == search(page, "refund")
    assert search(page, "Cluster 9") == search(page, "scattered") == "40 rows in 1 cluster"
    assert search(page, "misfiled").startswith(f"{out['misfiled'].sum()} rows")
    assert "skipped" in search(page, str(out.index[out["cluster"].isna()][0]))


def test_every_row_to_act_on_is_listed(shop, opened, screen):
    page, out = opened(shop.page, screen), shop.out
    wanted = out.index[out["suggested_cluster"].notna() | (out["cluster"] == 9)]
    show_all(page, "#mend")
    listed = page.locator(f"{MOVES} td:first-child").all_inner_texts()
    assert len(wanted) > 250 and sorted(map(int, listed)) == sorted(wanted)
    choose(page, 1)
    show_all(page, "#panel")
    sides = re.findall(r"Id (\d+) · side (\d)", page.inner_text("#panel"))
    assert {int(name): int(side) - 1 for name, side in sides} == out["part"].dropna().to_dict()


def test_without_scripts_the_page_is_whole(shop, opened, screen):
    page = opened(shop.page, screen, java_script_enabled=False)
    assert page.locator("table.moves tbody tr:visible").count() > 250 and page.is_visible(".still img")
    assert (
        page.locator(".card:visible").count() == 10
        and page.locator("button:visible, input:visible").count() == 0
    )
    assert (
        "</script><em onerror=x>&amp;<!--" in page.inner_text("table.moves")
        and not page.locator("em").count()
    )


def test_typing_leaves_the_page_where_it_is(shop, opened):
    page = opened(shop.page)
    page.evaluate("document.querySelector('.desk').scrollIntoView()")
    place = page.evaluate("scrollY")
    page.mouse.click(100, 28)
    page.keyboard.type("please")
    assert page.input_value("#search") == "please" and page.evaluate("scrollY") == place


def test_tables_sort_and_other_pages_search(shop, others, opened, screen):
    page = opened(shop.page, screen)
    page.locator("table.clusters th button", has_text="Rows").click()
    sizes = page.locator("table.clusters td[data-heading=Rows]").all_inner_texts()
    assert list(map(int, sizes)) == np.sort([each["size"] for each in shop.found["clusters"]]).tolist()
    assert search(opened(others["drift"], screen), "novel") == "1 line found"
