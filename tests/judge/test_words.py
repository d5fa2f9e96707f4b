"""Keywords in any script, and rules on any column's name."""

import unicodedata

import numpy as np
import pandas as pd
import pytest
from hard_use import GROUPS, QUICK, corners
from samples import notes_of

import clustergauge as cg


def keywords(texts, labels):
    rows = np.eye(labels.max() + 1, 32)[labels] * 9 + np.random.default_rng(0).normal(size=(len(labels), 32))
    return cg.evaluate(rows, labels, describe=texts, scores=["silhouette"]).clusters["keywords"].tolist()


def among_fillers(spellings, fillers, joiner=" "):
    """Texts that each hold one spelling of their cluster's word, between fillers that all clusters share."""
    rng, labels = np.random.default_rng(0), np.arange(240) % len(spellings)
    parts = ([*rng.choice(fillers, 3), rng.choice(spellings[at]), *rng.choice(fillers, 3)] for at in labels)
    return [joiner.join(each) for each in parts], labels


def test_a_persian_word_with_a_non_joiner_is_one_keyword():
    """The words for software and hardware are each written with U+200C inside."""
    software, hardware = "نرم\u200cافزار", "سخت\u200cافزار"
    found = keywords(
        *among_fillers([[software], [hardware]], ["این", "برای", "مشکل", "امروز", "لطفا", "جدید"])
    )
    plain = [[word.replace("\u200c", "") for word in each] for each in found]
    assert plain == [[word.replace("\u200c", "")] for word in (software, hardware)]


def test_a_turkish_word_is_one_keyword_whatever_its_first_letters_case():
    """The capital of "iade" is "İade", and folding it must not leave a second, doubly dotted word."""
    found = keywords(
        *among_fillers([["İade", "iade"], ["Kargo", "kargo"]], ["bu", "için", "lütfen", "ürün", "sorun"])
    )
    assert found == [["iade"], ["kargo"]]


def test_a_chinese_word_of_one_character_is_a_keyword():
    """Every text of one cluster says cat and every text of the other says dog, among varied neighbours."""
    fillers = list(
        "的一是在不了有和人这中大为上个我以要他时来用们到作地于出就对成会可发年动同也能下过子说而方后多定行"
    )
    found = keywords(*among_fillers([["猫"], ["狗"]], fillers, joiner=""))
    assert [each[:1] for each in found] == [["猫"], ["狗"]]


def test_texts_with_half_an_emoji_describe_clusters_under_arrow_strings():
    """A lone surrogate, as JSON gives for a text that was cut short, works with the strings of pandas 3."""
    words = ["refund", "password", "delivery"]
    texts = [f"please help with my {words[group]} \ud83d" for group in GROUPS]
    with pd.option_context("future.infer_string", True):
        result = cg.evaluate(corners(), GROUPS, describe=texts, **QUICK)
    assert result.clusters["keywords"].tolist() == [[word] for word in words]


def test_a_rule_on_a_name_with_a_micro_sign_says_how_to_run_it():
    """Python reads that sign as a Greek letter, even between backticks, so no query can find the column."""
    rows = pd.DataFrame({"area_\u00b5m2": corners(gap=20)[:, 0], "depth": corners(4)[:, 3]})
    result = cg.evaluate(rows, (GROUPS == 0).astype(int), **QUICK)
    assert "unicodedata.normalize('NFKC', name)" in notes_of(result)["rule_names"]
    renamed = rows.rename(columns=lambda name: unicodedata.normalize("NFKC", name))
    assert renamed.query(result.clusters["rule"][1]).index.tolist() == np.flatnonzero(GROUPS == 0).tolist()


def test_a_rule_on_a_column_named_by_a_year_runs_as_a_query():
    """DataFrame.query runs each rule, also where a column's name is all digits."""
    labels = np.arange(240) % 3
    noise = np.random.default_rng(0).normal(size=(2, 240))
    table = pd.DataFrame({"2024": labels * 10 + noise[0], "age": noise[1]})
    for rule in cg.evaluate(table, labels, scores=["silhouette"]).clusters["rule"]:
        assert len(table.query(rule)) == 80


@pytest.mark.parametrize(
    ("spellings", "expected"),
    [
        ([["Straße", "straße", "STRASSE"], ["IŞIK", "ışık", "ışık"]], ["straße", "ışık"]),
        ([["Rück\u00adgabe", "Rückgabe"], ["ＶＰＮ", "vpn"]], ["rückgabe", "vpn"]),
        ([["ශ්\u200dරී"], ["물"]], ["ශ්\u200dරී", "물"]),
        ([["किताब"], ["ܟܬܵܒܵܐ"]], ["किताब", "ܟܬܵܒܵܐ"]),
    ],
)
def test_the_spellings_of_a_word_are_one_keyword(spellings, expected):
    assert keywords(*among_fillers(spellings, ["eins", "zwei", "drei"])) == [[word] for word in expected]


def test_a_rule_on_columns_named_from_zero_runs_as_a_query():
    table = pd.DataFrame(corners(gap=20), columns=["0", "1", "2"])
    rules = cg.evaluate(table, GROUPS, **QUICK).clusters["rule"]
    assert [len(table.query(rule)) for rule in rules] == [50] * 3
