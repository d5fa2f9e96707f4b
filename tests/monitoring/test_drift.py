"""Each kind of drift is named, and neither chance nor a small change is."""

import numpy as np
import pandas as pd
import pytest
from samples import TOPIC_WORDS, blobs, model_of, notes_of, tickets

from clustergauge.monitoring.drift.statistics import compare_shares, tally_of

X, LABELS = blobs(41_200, 4, 4, seed=2)
TABLE = pd.DataFrame(X, columns=["bill", "wing", "mass", "tail"])
LATER, OWN = TABLE[1200:2400], LABELS[1200:2400]


@pytest.fixture(scope="module")
def model():
    return model_of(TABLE[:1200], LABELS[:1200])


def drift_of(found):
    codes = [note.code for note in found.findings]
    assert found.drifted == bool(codes)
    return codes


def test_more_of_the_same_is_no_drift(model):
    batches = [model.assign(TABLE[start : start + 200]) for start in range(1200, 9200, 200)]
    assert sum(each.drifted for each in batches) <= 2
    found = model.assign(TABLE[1200:])
    assert drift_of(found) == [] and 0 < found.novel["share"] < 0.03 and "sampled" in notes_of(found)
    assert found.clusters["size"].tolist() == np.bincount(found.labels + 1)[1:].tolist()


def test_a_significant_but_small_change_is_no_drift(model):
    later = TABLE[1200:] + 0.08
    assert drift_of(model.assign(later[(LABELS[1200:] != 0) | (np.arange(40_000) % 10 > 0)])) == []


def test_a_share_that_falls(model):
    found = model.assign(LATER[(OWN != 2) | (np.arange(1200) % 4 == 0)])
    assert drift_of(found) == ["share_changed"] and found.clusters["share_changed"][2]
    then, now = (np.append(found.clusters[key], found.novel[key]) for key in ("reference_share", "share"))
    assert found.psi == pytest.approx(np.sum((now - then) * np.log(now / then)), abs=0.01)


def test_a_cluster_that_moves(model):
    found = model.assign(LATER.assign(mass=LATER["mass"] + (OWN == 1)))
    assert "cluster_moved" in drift_of(found) and found.clusters["moved"].tolist() == [0, 1, 0, 0]
    [change] = found.clusters["changed_columns"][1]
    assert change["column"] == "mass" and change["now"] - change["then"] == pytest.approx(1, abs=0.25)
    assert found.clusters["shift"][1] == pytest.approx(1, abs=0.25) and found.new_groups.empty


def test_a_report_without_rows_does_not_name_the_category_that_moved_a_cluster(tmp_path):
    table = TABLE[:1200].assign(town=np.where(np.arange(1200) % 20, "Ulm", "Quietvale"))
    later = LATER.assign(town=np.where(OWN == 1, "Quietvale", table["town"]))
    found = model_of(table, LABELS[:1200], metric="gower").assign(later)
    assert "town Quietvale" in notes_of(found, "findings")["cluster_moved"]
    found.to_html(tmp_path / "page.html", rows=False)
    assert "(town (not shown) " in (tmp_path / "page.html").read_text("utf-8")


@pytest.mark.parametrize("factor", [0.6, 1.5])
def test_a_cluster_that_spreads_or_narrows(factor, model):
    later, centre = LATER.copy(), X[LABELS == 3].mean(axis=0)
    later[OWN == 3] = centre + (later[OWN == 3] - centre) * factor
    found = model.assign(later)
    assert "spread_changed" in drift_of(found) and found.clusters["spread_changed"].tolist() == [0, 0, 0, 1]
    assert found.clusters["spread"][3] == pytest.approx(factor, rel=0.12) and found.new_groups.empty


def test_scattered_outliers_are_novel_and_no_group(model, rng):
    later = LATER.copy()
    later[:90] = rng.uniform(-30, 30, (90, 4))
    found = model.assign(later)
    assert drift_of(found) == ["more_novel"] and found.points["novel"][:90].mean() > 0.95


def test_two_new_groups_are_told_apart_and_described(model):
    later, planted = LATER.copy(), np.repeat([1, 2, 0], [120, 60, 1020])
    later[:180] = X[LABELS == 0][-180:] + 12 * np.eye(4)[planted[:180]]
    found = model.assign(later)
    assert np.mean(found.points["new_group"].fillna(0) == planted) > 0.99
    assert drift_of(found) == ["new_group", "new_group", "more_novel"]  # no cluster's share counts as changed
    assert found.new_groups["size"].tolist() == found.points["new_group"].value_counts().tolist()
    assert "high wing" in found.new_groups["description"][0] and "high mass" in found.new_groups["title"][1]
    assert set(found.new_groups["typical_rows"][1]) <= set(later.index[120:180])


def test_a_new_topic_is_found_with_its_words():
    rows, topics, texts = tickets(900)
    first = np.flatnonzero(topics[:450] != 4)
    found = model_of(rows[first], topics[first], metric="cosine").assign(rows[450:], describe=texts[450:])
    [group] = found.new_groups.to_dict("records")
    assert group["keywords"][0] == TOPIC_WORDS[4] and TOPIC_WORDS[4] in group["examples"][0]
    assert np.mean(found.points["new_group"].notna() == (topics[450:] == 4)) > 0.95


@pytest.mark.parametrize(("n_then", "n_now", "k"), [(100, 200, 3), (1500, 200, 30), (400, 200_000, 8)])
def test_shares_that_differ_by_chance_raise_few_alarms(n_then, n_now, k, rng):
    shares = np.append(rng.dirichlet(np.full(k, 2)) * 0.99, [0, 0.01])
    tallies = (
        [np.tile(rng.multinomial(n, shares), (3, 1)) * 1.0 for n in (n_then, n_now)] for _ in range(800)
    )
    found = (compare_shares(*pair) for pair in tallies)
    assert np.mean([each.changed.any() or each.mix_changed or each.has_more_novel for each in found]) < 0.05


def test_many_small_changes_add_up():
    then, now = (np.repeat(np.arange(40), sizes) for sizes in (100, [120, 80] * 20))
    found = compare_shares(*(tally_of(each, np.ones(4000), 40) for each in (then, now)))
    assert not found.changed.any() and not found.mix_changed
    now = np.repeat(np.arange(40), [132, 68] * 20)
    assert compare_shares(*(tally_of(each, np.ones(4000), 40) for each in (then, now))).mix_changed


def test_a_share_that_fell_among_all_rows_and_rose_among_the_rest_has_not_changed():
    first, later = (np.tile(counts, (3, 1)) for counts in ([500.0, 500, 0, 5], [450.0, 50, 0, 500]))
    assert compare_shares(first, later).changed.tolist() == [False, True, False]
