import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from samples import TOPIC_WORDS, blobs, cells, notes_of, tickets
from scipy import sparse

import clustergauge as cg
from clustergauge.data.columns.names import are_anonymous

X, TOPICS, TEXTS = tickets(180)


def described(X, labels, metadata=None, **options):
    return cg.evaluate(X, labels, describe=metadata, scores=[], **options).clusters


@pytest.mark.parametrize(
    "holder",
    [list, np.array, pl.Series, pa.array, lambda texts: {"body": texts, "day": pd.Timestamp("2020-01-01")}],
)
def test_planted_keywords_are_found_and_common_words_are_not(holder):
    assert described(X, TOPICS, holder(TEXTS))["keywords"].tolist() == [[word] for word in TOPIC_WORDS]


def test_a_tables_own_text_describes_it_and_stays_with_its_rows_when_some_are_skipped():
    table = pd.DataFrame({"emb": list(X), "body": TEXTS, "topic": TOPICS}, index=np.arange(180) + 1000)
    table.loc[1000:1009, "topic"], table.loc[1020, "body"] = None, None
    clusters = cg.evaluate(table, "topic", scores=["silhouette"]).clusters
    assert clusters["description"].tolist() == TOPIC_WORDS
    for texts, rows in (("examples", "typical_rows"), ("borderline_examples", "doubtful_rows")):
        assert clusters[texts].tolist() == [table["body"][each].dropna().tolist() for each in clusters[rows]]


@pytest.mark.parametrize(
    ("words", "frame"),
    [(["退款", "密码重置", "物流"], "{}{}{}"), (["धनवापसी", "contraseña", "доставка"], "{} {} {}")],
)
def test_keywords_in_other_scripts(words, frame, rng):
    X, labels = blobs(120, 2, 3)
    letters = list("我你他的了是在有和请问谢")
    texts = [frame.format(rng.choice(letters), words[label].upper(), rng.choice(letters)) for label in labels]
    assert [found[0] for found in described(X, labels, texts)["keywords"]] == words


def test_a_category_that_is_given_does_not_displace_the_text():
    site = np.where(TOPICS == 0, "North East England", "South West Wales")
    clusters = described(pd.DataFrame({"emb": list(X), "body": TEXTS}), TOPICS, pd.DataFrame({"site": site}))
    assert clusters["description"][0] == "refund; site North East England (100%)"


def test_the_evidence_names_what_tells_two_sides_apart():
    X, labels, texts = tickets()
    evidence = described(X, np.maximum(labels, 1), texts)["evidence"][0]
    assert "(refund)" in evidence and "(password)" in evidence


def test_shuffled_texts_and_genes_describe_nothing(rng):
    assert not described(X, TOPICS, rng.permutation(TEXTS))["keywords"].map(len).any()
    axes, labels, counts, names = cells()
    assert not described(axes, labels, (counts[rng.permutation(300)], names))["markers"].map(len).any()


@pytest.mark.parametrize("form", ["sparse", "coordinates", "sparse table", "table", "measured"])
def test_planted_markers_are_found_with_their_figures(form):
    axes, labels, counts, names = cells()
    table = pd.DataFrame(counts.toarray(), columns=names)
    X, metadata = {
        "sparse": (axes, (counts, names)),
        "coordinates": (axes, (counts.tocoo(), names)),
        "sparse table": (axes, pd.DataFrame.sparse.from_spmatrix(counts, columns=names)),
        "table": (axes, table),
        "measured": (table, None),
    }[form]
    clusters = described(X, labels, metadata)
    assert clusters["markers"].map(sorted).tolist() == [["G0", "G1"], ["G2", "G3"], ["G4", "G5"]]
    found = clusters["marker_stats"][1][0]
    inside, outside = (table[found["name"]].to_numpy(float)[rows] for rows in (labels == 1, labels != 1))
    assert found == {
        "name": found["name"],
        "effect_size": pytest.approx(
            (inside.mean() - outside.mean()) / np.sqrt((inside.var() + outside.var()) / 2)
        ),
        "share_inside": np.mean(inside > 0),
        "share_outside": np.mean(outside > 0),
        "above": 0,
    }


def test_sparse_features_stay_sparse():
    axes, labels, counts, names = cells(1500)
    wide = sparse.hstack([counts, sparse.csr_matrix((1500, 100_000))], format="csr")  # 1.2 GB if dense
    metadata = wide, [*names, *(f"H{j}" for j in range(100_000))]
    described(axes[:50], labels[:50])  # so that imports are not counted
    tracemalloc.start()
    markers, peak = described(axes, labels, metadata)["markers"], tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert sorted(markers[0]) == ["G0", "G1"] and peak < 1e8


def test_a_table_of_metadata_gives_amounts_in_their_units_and_is_never_measured(rng):
    age = 1e9 + np.where(TOPICS == 0, 20, 50) + rng.normal(size=180)
    metadata = pd.DataFrame({"id": range(180), "age": age, "plan": np.where(TOPICS == 1, "pro", "free")})
    metadata.loc[::7, "age"] = np.nan
    with_metadata, without = (
        cg.evaluate(X, TOPICS, describe=each, scores=["silhouette"]) for each in (metadata, None)
    )
    [trait] = with_metadata.clusters["traits"][0]
    assert trait["column"] == "age" and trait["mean"] == pytest.approx(
        metadata["age"][TOPICS == 0].mean(), abs=1e-4
    )
    assert "plan pro (100%)" in with_metadata.clusters["description"][1]
    typed = metadata.assign(age=metadata["age"].astype(object).fillna("#REF!"))
    assert described(X, TOPICS, typed)["traits"][0] == [pytest.approx(trait)] and typed["age"][0] == "#REF!"
    pd.testing.assert_frame_equal(with_metadata.points, without.points)


def test_an_embedding_describes_nothing_and_the_summary_says_what_would():
    result = cg.evaluate(pd.DataFrame(X).add_prefix("emb_"), TOPICS, scores=[])
    assert not result.clusters[["traits", "markers", "description"]].map(len).any(axis=None)
    assert "describe=" in repr(result) and result.plot("profiles").axes


@pytest.mark.parametrize(
    ("pattern", "count", "wanted"),
    [
        *((pattern, 20, True) for pattern in ("{}", "x{}", "feature_{}", "text.{}", "truncatedsvd{}")),
        *((pattern, 20, False) for pattern in ("q{}", "month_{}", "CD{}")),
        *(("PC{}", 3, True), ("{}", 4, False), ("minilm{}", 60, True), ("gene_{}", 60, False)),
        ("20{:02}", 20, False),
    ],
)
def test_which_names_are_anonymous(pattern, count, wanted):
    found = are_anonymous(["age", *map(pattern.format, range(count))], signed=True)
    assert found.tolist() == [False] + [wanted] * count


def test_metadata_columns_are_not_measured_unless_they_are_listed(rng):
    table = pd.DataFrame(rng.normal(size=(180, 6)), columns=["a", "b", "u", "v", "age", "site"]).round(
        {"site": 0}
    )
    result = cg.evaluate(table, TOPICS, describe="age", batch="site", map=["u", "v"], scores=[])
    assert (
        result.space["columns"] == ["a", "b"]
        and "'age', 'u', 'v', 'site'" in notes_of(result)["beside_columns"]
    )
    drawn = np.vstack([each.get_offsets() for each in result.plot("map").axes[0].collections])
    assert sorted(map(tuple, drawn)) == sorted(map(tuple, table[["u", "v"]].to_numpy()))
    for options in ({"X": table, "columns": ["u", "v"]}, {"X": table[["u", "v"]]}):
        assert cg.evaluate(labels=TOPICS, map=("u", "v"), scores=[], **options).space["columns"] == ["u", "v"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"describe": TEXTS[1:]}, "179 entries but the data has 180"),
        ({"describe": X}, "have no names"),
        ({"describe": (X, ["a"])}, "40 columns and 1 names"),
        ({"describe": (pd.DataFrame(X), None)}, "40 columns and 0 names"),
        ({"describe": ["CD3D", "LYZ"]}, "none names a column"),
        ({"describe": "body"}, "no named columns"),
        ({"describe": pd.DataFrame(X)}, "numbered columns of an embedding"),
        ({"describe": [text.split() for text in TEXTS]}, "Join the words"),
        ({"batch": "site"}, "not a table"),
        ({"batch": TOPICS[1:]}, "batch has 179 entries"),
        ({"map": X}, "exactly two columns"),
        ({"map": X[1:, :2]}, "179 entries"),
        ({"map": X[:, :2] * np.nan}, "both coordinates"),
        ({"use_rep": "X_pca"}, "the data is not one"),
    ],
)
def test_mistakes_say_how_to_fix_them(options, message):
    with pytest.raises(cg.InputError, match=message):
        cg.evaluate(X, TOPICS, scores=[], **options)
