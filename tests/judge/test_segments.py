"""Searching tables with categories, and dividing data that has no density gaps."""

import json

import numpy as np
import pandas as pd
import pytest
from samples import blobs, notes_of, one_mass

import clustergauge as cg
from clustergauge.geometry.space import Space
from clustergauge.hierarchy.agreement import match
from clustergauge.separation.multimodality import multimodality_of

CUSTOMERS, KINDS = cg.datasets.make_customers(500, rng=0)
QUICK = {"stability": False, "scores": []}


@pytest.fixture(scope="module")
def found():
    return cg.search(CUSTOMERS, metric="gower", log=["spend", "days_since_order"], max_clusters=6, **QUICK)


@pytest.fixture(scope="module")
def sliced():
    return cg.search(one_mass(300, 0.6), metric="gower", max_clusters=6)


def test_search_finds_the_kinds_of_customer(found):
    assert (found.best.n_clusters, found.best.n_skipped, found.verdict) == (4, 0, "clear")
    assert match(found.best.labels, pd.factorize(KINDS)[0]) > 0.85
    assert {"latent_classes", "leiden", "dbscan", "kmeans"} <= set(found.table["method"])


def test_a_rule_picks_its_rows_with_the_stated_precision_and_recall(found):
    for cluster in found.best.clusters.to_dict("records"):
        picked, inside = CUSTOMERS.eval(cluster["rule"]), found.best.labels == cluster["label"]
        assert (inside[picked].mean(), picked[inside].mean()) == pytest.approx(
            (cluster["rule_precision"], cluster["rule_recall"])
        )
        assert cluster["rule"].count(" and ") < 3 and cluster["rule_precision"] * cluster["rule_recall"] > 0.7


def test_rules_quote_the_users_names_and_values():
    labels = np.arange(90) % 3
    table = pd.DataFrame(
        {
            "home town": np.array(["O'Hara", 'a "b"', 'a "b"'])[labels],
            "class size": pd.Categorical.from_codes(
                np.where(labels == 1, np.arange(90) % 2, 2), list("SML"), True
            ),
            "price (€)": np.where(labels == 2, 1e-4, 3e-4) + np.arange(90) * 1e-7,
        }
    )
    rules = cg.evaluate(table, labels, metric="gower", scores=[]).clusters["rule"]
    assert [table.query(rule).index.tolist() for rule in rules] == [list(range(at, 90, 3)) for at in range(3)]


@pytest.mark.parametrize(
    ("values", "middle"),
    [
        (np.resize(["No", "Agree", "Yes", "No", "agree.", "Yes"], 90), "a in ['Agree', 'agree.']"),
        (pd.Categorical.from_codes(np.arange(90) % 3, list("SML"), True), "a == 'M'"),
        (pd.cut(np.arange(90) % 3 * 20 + 20, [10, 30, 50, 70]), "a.astype('str') == '(30, 50]'"),
        (pd.Categorical.from_codes(np.resize([0, 1, 3, 0, 2, 4], 90), [5, 4, 3, 2, 1], True), "a in [4, 3]"),
    ],
)
def test_rules_on_levels_pick_their_rows_and_skip_columns_of_no_weight(values, middle):
    labels = np.arange(90) % 3
    table = pd.DataFrame({"unused": np.array(list("xyz"))[labels], "a": values})
    result = cg.evaluate(table, labels, metric="gower", scores=[], column_weights={"unused": 0})
    rules = result.clusters["rule"]
    assert [table.query(rule).index.tolist() for rule in rules] == [list(range(at, 90, 3)) for at in range(3)]
    assert rules[1] == middle and "unused" in result.profiles.index
    assert not result.clusters["title"].str.contains("unused").any()


def test_profiles_are_in_the_users_units_with_the_most_informative_columns_first(found):
    best, groups = found.best, CUSTOMERS.groupby(found.best.labels)
    assert best.profiles.loc[("spend", "(mean)")].tolist() == pytest.approx(
        [*groups["spend"].mean(), CUSTOMERS["spend"].mean()]
    )
    shares = groups["channel"].value_counts(normalize=True).unstack(fill_value=0)["app"]
    assert best.profiles.loc[("channel", "app")].tolist() == pytest.approx(
        [*shares, (CUSTOMERS["channel"].dropna() == "app").mean()]
    )
    assert best.profiles.index[-1][0] == "region"
    student = best.clusters.iloc[groups["age"].mean().argmin()]
    assert set(student["title"].split(", ")) == {"low age", "channel app"}
    assert "channel app (" in student["description"] and "% vs " in student["description"]
    assert (best.points["cluster_title"] == student["title"]).sum() == student["size"]


def test_the_variation_explained_is_the_mean_of_the_columns():
    table = pd.DataFrame({"age": [1.0, 3, 5, 7, None], "plan": list("aabbb"), "town": [*"xyxy", None]})
    result = cg.evaluate(table, [0, 0, 1, 1, 1], metric="gower", column_weights={"plan": 2})
    assert result.variation_explained == pytest.approx((0.8 + 2 * 1 + 0) / 4)
    assert cg.evaluate([[1], [3], [5], [7], [99]], [0, 0, 1, 1, -1]).variation_explained == pytest.approx(0.8)


def test_one_category_does_not_take_over(rng):
    X, labels = blobs(240, 3, 3, spread=0.8, seed=4)
    male = rng.random(240) < 0.5
    table = pd.DataFrame(X + male[:, None], columns=["bill", "wing", "mass"]).assign(
        sex=np.where(male, "m", "f")
    )
    ranking = cg.search(table, metric="gower", methods=["latent_classes", "gmm"], max_clusters=7, **QUICK)
    assert match(ranking.best.labels, labels) > 0.95 and "the categories show no others" in ranking.reason
    assert cg.evaluate(table, male, metric="gower", scores=[]).verdict == "none"


@pytest.mark.parametrize("shared", [0, 0.5, 0.9])
def test_correlated_columns_make_no_valley(shared):
    table = one_mass(600, shared, seed=1)
    zeros = table.assign(spend=np.log1p(200 * table["spend"] * table.pop("mail")))
    for each in table, zeros, table.drop(columns=["age", "spend"]):
        assert multimodality_of(Space.of(each, "gower"), 0).strength < 1


def test_the_cells_of_unrelated_categories_are_no_clusters():
    table = one_mass(400, 0)
    result = cg.evaluate(table, cg.DBSCAN(0.1, min_samples=2), metric="gower", scores=["silhouette"])
    assert result.n_clusters > 20 and result.scores["silhouette"].value > 0.5 and result.verdict == "none"


def test_unrelated_categories_are_not_cut_into_all_their_combinations():
    ranking = cg.search(one_mass(1500, 0), metric="gower", **QUICK)
    assert ranking.verdict == "none" and ranking.best.n_clusters <= 10


def test_classes_of_categories_alone_are_seen(rng):
    labels = rng.integers(3, size=240)
    answers = np.where(rng.random((240, 8)) < 0.8, labels[:, None], rng.integers(3, size=(240, 8)))
    table = pd.DataFrame(np.array(list("abc"))[answers], columns=list("stuvwxyz"))
    result = cg.evaluate(table, labels, scores=[])
    assert (result.verdict, result.status_counts["sound"]) == ("clear", 3)


def test_segments_of_one_mass_are_described_as_segments(sliced, tmp_path):
    best, text = sliced.best, " ".join(repr(sliced).split())
    assert (
        sliced.verdict == "none"
        and best.variation_explained > 0.25
        and best.clusters["stability"].min() > 0.7
    )
    assert "Use these as segments" in best.actions[0].message and "of the variation" in text
    assert "Profile" in text and all(best.clusters["rule"]) and "merge" not in text
    sliced.to_html(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert (
        "Segments, not natural clusters" in page
        and "No real clusters" not in page
        and "How many clusters" in page
    )


def test_the_count_of_segments_does_not_follow_the_limit(sliced):
    table, options = one_mass(300, 0.6), {"methods": ["kmeans"], **QUICK}
    assert (
        cg.search(table, metric="gower", max_clusters=15, **QUICK).best.n_clusters == sliced.best.n_clusters
    )
    numbers = table[["age", "spend"]]
    counts = {
        cg.search(numbers, scale="standard", max_clusters=most, **options).best.n_clusters for most in (7, 20)
    }
    assert len(counts) == 1 and counts.pop() < 7


def test_by_k_draws_what_the_result_lists(sliced):
    listed = pd.DataFrame(json.loads(json.dumps(sliced.to_dict()))["by_k"]).set_index("n_clusters")
    assert listed.index.tolist() == [2, 3, 4, 5, 6]
    chosen = listed.loc[sliced.best.n_clusters]
    assert chosen["variation_explained"] == pytest.approx(sliced.best.variation_explained)
    assert chosen["smallest_share"] == pytest.approx(sliced.best.clusters["share"].min())
    drawn = [line.get_ydata().tolist() for line in sliced.plot("by_k").axes[0].lines]
    assert drawn == [listed[name].tolist() for name in ("variation_explained", "stability", "smallest_share")]


def test_by_k_after_a_comparison_of_natural_clusters():
    X, labels = blobs(150, 2, 3, spread=0.3)
    fit, stability, _ = cg.compare(X, {"two": labels > 0, "three": labels}).plot("by_k").axes[0].lines
    assert fit.get_ydata()[0] < fit.get_ydata()[1] and stability.get_ydata()[1] == 1


@pytest.mark.parametrize(
    "options", [{"metric": "gower"}, {"scale": "standard"}, {"scale": "robust", "noise": "singletons"}]
)
def test_whole_weights_give_what_repeated_rows_do(options, rng):
    table, weights = CUSTOMERS.iloc[:200, 2:], rng.integers(0, 4, 200)
    labels = np.where(rng.random(200) < 0.1, -1, pd.factorize(KINDS[:200])[0])
    copies, scores = (
        np.repeat(np.arange(200), weights),
        ["silhouette", "calinski_harabasz", "adjusted_rand", "v_measure"],
    )
    weighted = cg.evaluate(
        table.assign(w=weights), labels, truth=KINDS[:200], sample_weight="w", scores=scores, **options
    )
    repeated = cg.evaluate(table.iloc[copies], labels[copies], truth=KINDS[copies], scores=scores, **options)
    for name in scores:
        assert vars(weighted.scores[name]) == pytest.approx(vars(repeated.scores[name]))
    figures = ["share", "silhouette", "mean_distance", "nearest_cluster"]
    pd.testing.assert_frame_equal(weighted.clusters[figures], repeated.clusters[figures])
    pd.testing.assert_frame_equal(weighted.profiles, repeated.profiles)
    assert weighted.clusters["description"].tolist() == repeated.clusters["description"].tolist()
    assert weighted.clusters["weight"].tolist() == repeated.clusters["size"].tolist()
    assert weighted.contingency.equals(repeated.contingency)
    assert (weighted.noise["share"], weighted.variation_explained) == pytest.approx(
        (repeated.noise["share"], repeated.variation_explained)
    )
    assert "DISCO" in notes_of(weighted)["weighted"]


def test_weights_do_not_make_a_density_gap_significant(rng):
    X = rng.normal(size=(300, 2))
    sides, hollow = X[:, 0] > 0, np.where(np.abs(X[:, 0]) < 0.5, 1, 5000)
    assert cg.evaluate(X, sides, sample_weight=hollow, scores=[]).verdict == "none"


def test_a_weighted_search_follows_the_weights_and_says_what_does_not(rng):
    X = rng.random((300, 1))
    heavy = np.where(X[:, 0] < 0.4, 1000, 1)
    ranking = cg.search(X, sample_weight=heavy, methods=["kmeans", "ward"], max_clusters=2, **QUICK)
    assert ranking.best.clusters["share"].min() > 0.35 and ranking.best.clusters["size"].min() < 90
    assert "unweighted_fit" not in notes_of(ranking)
    assert "unweighted_fit" in notes_of(cg.evaluate(X, cg.Leiden(), sample_weight=heavy, scores=[]))
    counted = cg.evaluate(X, cg.DBSCAN(0.05, min_samples=500), sample_weight=heavy, scores=[])
    assert (counted.labels == cg.DBSCAN(0.05, min_samples=500).fit_predict(X, sample_weight=heavy)).all()


def test_a_report_without_rows_holds_no_rare_level_and_nothing_of_a_tiny_cluster(tmp_path):
    table = CUSTOMERS.iloc[:120].assign(town=["Lonely", *["Leeds", "York"] * 59, "Leeds"])
    table.loc[:1, "age"] = 123
    cg.evaluate(table, ["few"] * 2 + [*KINDS[2:120]], metric="gower").to_html(tmp_path / "r.html", rows=False)
    page = (tmp_path / "r.html").read_text("utf-8")
    assert (
        "town: " in page
        and "Lonely" not in page
        and ">123" not in page
        and "high age" not in page.partition("Cluster few")[2][:300]
    )


def test_the_command_takes_every_option(run):
    CUSTOMERS.iloc[:150].assign(
        **{"Q1, b": CUSTOMERS["orders"] / 2, "weight": np.arange(150) % 3 + 1}
    ).to_csv("t.csv", index=False)
    flags = [
        "--metric",
        "gower",
        "--column-weights",
        "Q1, b=0.5, region=0",
        "--log",
        "spend",
        "--sample-weight",
        "weight",
    ]
    status, printed, _ = run("score", "t.csv", "--labels", "plan", *flags, "--json", "--out", "o.csv")
    space = json.loads(printed)["space"]
    assert (status, space["log"], space["sample_weight"]) == (0, ["spend"], "weight")
    weights = dict(zip(space["columns"], space["column_weights"], strict=True))
    assert (weights["Q1, b"], weights["region"], weights["age"]) == (0.5, 0, 1)
    again = json.loads(run("score", "o.csv", "--labels", "plan", *flags, "--json")[1])
    assert again["scores"] == json.loads(printed)["scores"]
    assert "NAME=WEIGHT" in run("score", "t.csv", "--labels", "plan", "--column-weights", "age")[2]
