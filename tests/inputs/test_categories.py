"""What a table with categories and missing values is taken to hold."""

import naive
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from samples import mixed, notes_of
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import clustergauge as cg
from clustergauge.files.read import ReadOptions, read_table

TABLE, LABELS = mixed(80, missing=0.08)


def scored(table, labels=LABELS, **options):
    return cg.evaluate(table, labels, scores=["silhouette"], **options)


def is_as_the_twin(result, table=TABLE, weights=None):
    expected = naive.silhouettes(naive.gower(table, weights), np.asarray(result.labels)).mean()
    return result.scores["silhouette"].value == pytest.approx(expected)


def test_every_row_is_kept_and_what_is_left_out_is_named():
    cluttered = TABLE.assign(
        user_id=[f"u{row}" for row in range(80)],
        name=[f"Person {row}" for row in range(80)],
        seen=pd.date_range("2024-01-01", periods=80).astype(str),
        comment=np.resize(["The parcel came late and was torn", "All was fine, thank you very much"], 80),
    )
    result = scored(cluttered, metric="gower", column_weights={"Income": 2})
    assert (result.n_skipped, result.space["columns"]) == (0, list(TABLE))
    assert result.space["kinds"] == ["number", "number", "category", "ordered", "flag"]
    assert is_as_the_twin(result, weights={"income": 2})
    notes = notes_of(result)
    assert "'user_id'" in notes["id_columns"] and "'seen'" in notes["date_columns"]
    assert "'name', 'comment'" in notes["text_columns"]


@pytest.mark.parametrize(
    "holder",
    [
        lambda table: pl.from_pandas(table).with_columns(
            pl.col("size").cast(pl.String).cast(pl.Enum(["S", "M", "L", "XL"]))
        ),
        pa.Table.from_pandas,
    ],
)
def test_other_containers_keep_the_kinds(holder):
    assert is_as_the_twin(scored(holder(TABLE), metric="gower"))


@pytest.mark.parametrize("writer", ["pandas", "polars", "folders"])
def test_a_parquet_files_categories_are_measured(writer, tmp_path):
    path, months = tmp_path / "people.parquet", np.resize(["2024-01-01", "2024-02-01"], 80)
    table = TABLE.assign(shop=np.arange(80) // 27 * 50, seen=months)
    table = table.astype(dict.fromkeys(["colour", "shop", "seen"], "category"))
    if writer == "polars":
        sizes = pl.col("size").cast(pl.String).cast(pl.Enum(["S", "M", "L", "XL"]))
        shops = pl.col("shop").cast(pl.String).cast(pl.Categorical)
        pl.from_pandas(table.astype({"shop": str})).with_columns(sizes, shops).write_parquet(path)
    else:
        table.to_parquet(path, partition_cols=["shop"] if writer == "folders" else None)
    read = read_table(str(path), ReadOptions()).data
    result = scored(read, metric="gower")
    assert is_as_the_twin(result, table.drop(columns="seen"))
    assert "category_order" not in notes_of(result) and "'seen'" in notes_of(result)["date_columns"]
    assert scored(read).space["columns"] == ["income", "visits", "member"]
    assert scored(read, metric="gower", columns=["shop", "income"]).space["kinds"] == ["category", "number"]


def test_the_metrics_leave_out_categorical_dates_as_evaluate_does():
    table = TABLE.assign(seen=pd.Categorical(np.resize(["2024-01-01", "2024-02-01"], 80)))
    with pytest.warns(UserWarning, match="dates or free text: 'seen'"):
        value = cg.metrics.silhouette_score(table, LABELS, metric="gower")
    result = scored(table, metric="gower")
    assert is_as_the_twin(result) and value == pytest.approx(result.scores["silhouette"].value)


def test_plain_rows_may_hold_missing_values_and_text():
    for names in ["income", "visits"], ["income", "colour"]:
        assert is_as_the_twin(scored(TABLE[names].to_numpy(), metric="gower"), TABLE[names])


def test_by_default_categories_and_missing_values_are_left_out_with_the_option_that_uses_them():
    result = scored(TABLE)
    assert (result.space["metric"], result.space["columns"]) == ("euclidean", ["income", "visits", "member"])
    assert all("metric='gower'" in notes_of(result)[code] for code in ("text_columns", "skipped_rows"))


@pytest.mark.parametrize("names", [["colour", "size"], ["colour", "member"]])
def test_a_table_with_no_numbers_needs_no_option(names):
    result = scored(TABLE[names], scale="standard")
    assert "metric_from_table" in notes_of(result) and result.space["scale"] == "none"
    assert is_as_the_twin(result, TABLE[names])


@pytest.mark.parametrize("mark", ["?", "."])
def test_categories_as_people_type_them(mark):
    typed = TABLE["colour"].astype(object)
    full_width = {letter: letter + 0xFEE0 for letter in range(ord("a"), ord("z") + 1)}
    typed[2::5], typed[4::9] = typed[2::5].str.translate(full_width), typed[4::9] + "."
    typed = typed.fillna(mark)
    typed[::3], typed[1::7] = typed[::3].str.upper(), " " + typed[1::7]
    result = scored(TABLE.assign(colour=typed), metric="gower")
    assert is_as_the_twin(result) and "'colour'" in notes_of(result)["category_spellings"]
    short = pd.DataFrame(
        {"genes": np.resize(["AA", "Aa", "aa"], 80), "children": np.resize(["0", "1", "2", "3+"], 80)}
    )
    assert is_as_the_twin(scored(short, metric="gower"), short)


def test_doubtful_categories_are_named():
    survey = TABLE.assign(
        price=np.resize(["$1,000", "$1,200", "$90"], 80),
        mark=np.resize([*map(str, range(11)), "Don't know"], 80),
        shop=pd.Categorical(np.arange(80) % 3),
        ticked=np.resize(["Selected", None], 80),
    )
    notes = notes_of(scored(survey, metric="gower"))
    assert "Took 'price', 'mark' as categories" in notes["numbers_as_categories"]
    assert "'ticked'. If a blank means no" in notes["constant_columns"]


@pytest.mark.parametrize("repeats", [10, 3000])  # a long file has its own route
def test_answers_in_a_file_that_resemble_numbers(repeats, tmp_path):
    path = tmp_path / "survey.csv"
    path.write_text("children,visits,picks\n" + 'None,None,"1,2"\n1,0,"1,3"\n2,1,"2,4"\n' * repeats)
    table = read_table(str(path), ReadOptions(decimal="."))
    assert table.data["picks"].tolist() == ["1,2", "1,3", "2,4"] * repeats
    assert table.data["children"].isna().sum() == repeats
    assert [(note.code, "'visits'" in note.message) for note in table.decisions] == [("none_as_gap", False)]


def test_the_labels_and_the_weights_are_not_measured():
    table = TABLE.assign(kind=np.array(list("xyz"))[LABELS], say=np.arange(80) % 3 + 1.5)
    for labels, weights in ("kind", "say"), (table["kind"].to_numpy(), table["say"]):
        assert scored(table, labels, metric="gower", sample_weight=weights).space["columns"] == list(TABLE)


@pytest.mark.parametrize("metric", ["euclidean", "gower"])
def test_logarithms_are_measured_and_the_users_units_are_shown(metric):
    table = TABLE.assign(income=(TABLE["income"] ** 4).round()).dropna()
    labels = LABELS[table.index]
    plain, logged = (scored(table, labels, metric=metric, log=log) for log in (None, ["income"]))
    assert (table["income"] == 0).any()
    assert "log=['income'] (--log income)" in notes_of(plain, "findings")["skewed_columns"]
    assert "skewed_columns" not in notes_of(logged, "findings") and logged.space["log"] == ["income"]
    by_hand = scored(table.assign(income=np.log1p(table["income"])), labels, metric=metric)
    assert logged.scores["silhouette"] == by_hand.scores["silhouette"] != plain.scores["silhouette"]
    means = table["income"].groupby(labels).mean().tolist()
    assert [centre[0] for centre in logged.clusters["centre"]] == pytest.approx(means)
    assert logged.profiles.loc["income"].iloc[0].tolist() == pytest.approx([*means, table["income"].mean()])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"log": "visits"}, "negative values"),
        ({"log": "colour", "metric": "gower"}, "holds categories"),
        ({"log": "colour"}, "not a measured column"),
        ({"log": True}, "must name the columns"),
        ({"column_weights": {"income": 2}}, "needs metric='gower'"),
        ({"columns": ["colour", "income"]}, "use metric='gower'"),
    ],
)
def test_mistakes(options, message):
    with pytest.raises(cg.InputError, match=message):
        scored(TABLE, **options)


def test_the_users_models_are_scored_by_gowers_distance():
    linked = scored(TABLE, AgglomerativeClustering(3, linkage="average"), metric="gower")
    own = AgglomerativeClustering(3, linkage="average", metric="precomputed").fit_predict(naive.gower(TABLE))
    assert cg.metrics.adjusted_rand_score(linked.labels, own) == 1
    encoder = make_column_transformer((OneHotEncoder(), ["colour", "size"]))
    for model in KMeans(3), make_pipeline(encoder, KMeans(3)), cg.Leiden(metric="gower").fit(TABLE):
        assert is_as_the_twin(scored(TABLE, model, metric="gower"))
