"""Missing values, changed units and stuck columns in later rows."""

import numpy as np
import pandas as pd
import pytest
from hard_use import codes, embeddings, far_blobs, finding_codes, reloaded, said
from samples import model_of, notes_of

import clustergauge as cg


def test_cells_emptied_at_random_do_not_narrow_the_clusters():
    """Emptying half of one column is reported, but changes no cluster's centre or spread."""
    table, kinds = cg.datasets.make_customers(800, rng=0)
    model = reloaded(cg.evaluate(table, kinds, metric="gower"))
    later = cg.datasets.make_customers(600, rng=1)[0]
    assert not model.assign(later).drifted
    later.loc[np.random.default_rng(0).random(600) < 0.5, "region"] = None
    result = model.assign(later)
    assert "more_gaps" in finding_codes(result)
    assert not finding_codes(result) & {"spread_changed", "cluster_moved", "new_group"}, said(result)


def test_values_missing_at_random_do_not_move_a_cluster_under_gower():
    """More missing values are not drift by themselves, and no known age has changed."""
    model = model_of(*cg.datasets.make_customers(2000, rng=0), metric="gower")
    later = cg.datasets.make_customers(1000, rng=1)[0]
    assert not model.assign(later).drifted
    later["age"] = later["age"].mask(np.random.default_rng(1).random(1000) < 0.2)
    result = model.assign(later)
    assert "more_gaps" in codes(result.findings)
    assert not result.drifted, codes(result.findings)


def test_a_change_of_unit_is_drift_though_one_original_row_was_huge():
    """One outlier among 3,000 original rows must not hide that every later amount is a hundredth."""

    def customers(n_rows, seed):
        rows, labels = far_blobs(n_rows, 3, seed)
        spend = np.random.default_rng(seed + 50).lognormal(4 + 0.5 * labels, 0.5)
        return pd.DataFrame(rows, columns=["age", "visits", "tenure"]).assign(spend=spend), labels

    first, labels = customers(3000, 0)
    first.loc[0, "spend"] = 5e6
    model, later = model_of(first, labels, scale="standard"), customers(1000, 1)[0]
    assert not model.assign(later).drifted
    assert model.assign(later.assign(spend=later["spend"] / 100)).drifted


def test_ordinary_batches_do_not_drift_from_a_model_of_many_tiny_clusters():
    """A thousand clusters of three rows or so, drawn again in the same way, seldom raise an alarm."""
    model = model_of(*far_blobs(3000, 4, 0, k=1000, apart=30))
    alarms = [model.assign(far_blobs(3000, 4, seed, k=1000, apart=30)[0]).drifted for seed in range(1, 7)]
    assert sum(alarms) <= 2


def test_three_far_groups_of_twenty_rows_are_named_as_new_groups():
    """Each is 7% of the batch, tight and wholly novel. Two of them touch."""
    model, later = model_of(*far_blobs(300, 2, 0, k=3, apart=5)), far_blobs(300, 2, 1, k=3, apart=5)[0]
    later[:60] += 30
    result = model.assign(later)
    assert result.points["novel"].iloc[:60].all()
    assert len(result.new_groups) == 2
    assert result.points["new_group"].notna().tolist() == [True] * 60 + [False] * 240


def readings(n_rows, seed):
    """Three columns separate four groups. The others are long-tailed, mostly 0 or constant."""
    (rows, labels), rng = far_blobs(n_rows, 3, seed, apart=6), np.random.default_rng(seed + 50)
    others = {
        "spend": rng.lognormal(0, 2.5, n_rows),
        "refund": rng.lognormal(0, 1, n_rows) * (rng.random(n_rows) < 0.15),
        "level": 7.0,
        "month": 1,
    }
    return pd.DataFrame(rows, columns=["a", "b", "c"]).assign(**others), labels


@pytest.fixture(scope="module", params=["standard", "robust", "gower", "array"])
def assign(request):
    """Return a function that assigns a table with a model of the readings."""
    rows, labels = readings(1500, 0)
    options = (
        {"metric": "gower"}
        if request.param == "gower"
        else {"scale": request.param.replace("array", "standard")}
    )
    form = (
        (lambda table: table.drop(columns="month").to_numpy())
        if request.param == "array"
        else lambda table: table
    )
    model = model_of(form(rows), labels, **options)
    return lambda later: model.assign(form(later))


LATER = readings(600, 1)[0]


def test_rounding_and_a_new_month_are_no_change_of_a_column(assign):
    assert not assign(LATER.astype(np.float32).assign(month=np.arange(600) // 400 + 2)).findings


@pytest.mark.parametrize(
    ("change", "phrase"),
    [
        ({"spend": LATER["spend"] / 100}, "changed, from a typical value"),
        ({"spend": LATER["spend"].where(LATER.index < 300, 0)}, "changed, from a typical value"),
        ({"refund": LATER["refund"] / 100}, "changed, from a typical value"),
        ({"spend": 0.0}, "has one value in 100%"),
        ({"spend": 1.0}, "has one value in 100%"),
        ({"refund": 0.0}, "has one value in 100%"),
        ({"level": 7 + LATER["a"] / 1000}, "never varied"),
        ({"level": np.where(LATER.index % 10, 7, 8)}, "never varied"),
    ],
)
def test_a_new_unit_a_stuck_column_and_a_constant_that_varies_are_drift(change, phrase, assign):
    found = assign(LATER.assign(**change))
    assert found.drifted and phrase in notes_of(found, "findings")["column_changed"]


def test_one_row_again_and_again_is_drift_and_no_new_group(assign):
    found = assign(LATER.iloc[[0] * 200])
    assert found.drifted and found.new_groups.empty


@pytest.mark.parametrize("column", ["age", "spend", "plan"])
def test_a_column_may_lose_most_values_but_not_all(column):
    model, later = (
        model_of(*cg.datasets.make_customers(1000, rng=0), metric="gower"),
        cg.datasets.make_customers(800, rng=1)[0],
    )
    thinned = later[column].mask(np.random.default_rng(7).random(800) < 0.7)
    assert codes(model.assign(later.assign(**{column: thinned})).findings) == ["more_gaps"]
    assert (
        "is empty in 100%"
        in notes_of(model.assign(later.assign(**{column: None})), "findings")["column_changed"]
    )


def test_a_new_topic_is_not_also_the_growth_of_an_old_one():
    rows, labels = embeddings(2400, 0, topics=5, spread=1.6)
    rows[labels == 4] += 1.2 * rows[labels == 0].mean(axis=0)
    first = np.flatnonzero(labels[:1200] < 4)
    found = model_of(rows[first], labels[first], metric="cosine").assign(rows[1200:])
    assert found.clusters["share"][0] > 1.3 * found.clusters["reference_share"][0]
    assert len(found.new_groups) == 1 and not found.clusters["share_changed"].any()
