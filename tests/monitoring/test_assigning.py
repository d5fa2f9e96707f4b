"""Labels for later rows: in the saved space, by the columns' names, and whatever else is in the batch."""

import naive
import numpy as np
import pandas as pd
import pytest
from samples import blobs, mixed, model_of, notes_of, rays
from scipy import sparse

import clustergauge as cg

X, LABELS = blobs(600, 4, 3, spread=2.5)
TABLE = pd.DataFrame(X * [1, 1, 1000, 1], columns=["bill", "wing", "mass", "tail"])
NAMES = np.array(["tern", "auk", "gull"])[LABELS]


@pytest.fixture(scope="module")
def model():
    return model_of(TABLE[:300], NAMES[:300], scale="standard")


@pytest.fixture(scope="module")
def customers():
    table, labels = mixed(500, missing=0.05)
    return model_of(table[:300], labels[:300], metric="gower", log="income"), table[300:]


def check_votes(found, D, labels):
    """``D`` holds the distances from later rows to original ones. The vote may be sharp or flat."""
    votes = [np.array([naive.vote(row, labels, np.ones(9), sharp) for row in D]) for sharp in (True, False)]
    ordinary = ~found.points["novel"].to_numpy()
    ours = np.column_stack([found.labels, found.confidence])[ordinary]
    assert ordinary.mean() > 0.9 and ours[:, 1].min() < 0.9
    assert any(np.allclose(ours, each[ordinary], atol=1e-4) for each in votes)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "canberra", "mahalanobis"])
def test_the_vote_is_in_the_saved_space(metric):
    rows, labels = blobs(300, 3, 3, spread=6)
    rows = np.exp(rows / 8) * [1, 50, 1]
    found = model_of(rows[:200], labels[:200], metric=metric, scale="standard", log=[1]).assign(rows[200:])
    rows[:, 1] = np.log1p(rows[:, 1])
    scaled = (rows - rows[:200].mean(axis=0)) / rows[:200].std(axis=0)
    options = {"VI": np.linalg.inv(np.cov(scaled[:200].T))} if metric == "mahalanobis" else {}
    check_votes(found, naive.distances(scaled, metric, **options)[200:, :200], labels[:200])


def test_gowers_ranges_and_weights_are_the_saved_ones():
    table, labels = mixed(400, missing=0.02)
    first, weights = table[:300].dropna(), {"colour": 3}
    later = table[300:].copy()
    for name in ("income", "visits"):  # so that naive.gower finds the same ranges
        later[name] = later[name].clip(first[name].min(), first[name].max())
    D = naive.gower(pd.concat([first, later]), weights)[len(first) :, : len(first)]
    distinct = later["income"].notna().to_numpy()  # without it, distances tie
    found = model_of(first, labels[first.index], metric="gower", column_weights=weights).assign(
        later[distinct]
    )
    check_votes(found, D[distinct], labels[first.index])


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_under_cosine_distance_length_is_ignored_and_a_zero_vector_is_novel(form):
    rows, labels = rays(240)
    model = model_of(form(rows[:120]), labels[:120], metric="cosine")
    for later in (rows[120:] * 1e3, sparse.coo_matrix(rows[120:])):
        assert np.mean(model.assign(later).labels == labels[120:]) > 0.95
    assert model.assign([[0, 0, 0], [-1, -1, -1], [0, 5, 0]]).labels.tolist() == [-1, -1, 1]


def test_coordinates_join_across_the_date_line(rng):
    places = pd.DataFrame(rng.normal(0, 0.3, (100, 2)) + [[0, 179], [50, 0]] * 50, columns=["lat", "lon"])
    model = model_of(places.clip(upper=180), [0, 1] * 50, lat="lat", lon="lon")
    assert model.assign(pd.DataFrame({"lon": [179, 0, 90], "lat": [0, 50, 0]})).labels.tolist() == [0, 1, -1]
    moved = model_of(places.assign(lon=(places["lon"] + 181) % 360 - 180), [0, 1] * 50, lat="lat", lon="lon")
    assert moved.assign(pd.DataFrame({"lat": 0, "lon": [179.9, -179.9]})).labels.tolist() == [0, 0]
    with pytest.raises(cg.InputError, match="Latitudes lie between"):
        model.assign(places * 9)


def test_a_label_depends_on_its_row_alone(model):
    whole = model.assign(TABLE[300:]).points
    assert np.mean(whole["cluster"] == NAMES[300:]) > 0.95 and whole.index.equals(TABLE.index[300:])
    for part in (TABLE[300:][NAMES[300:] == "auk"], TABLE[333:334], TABLE[:299:-1]):
        found = model.assign(part, n_jobs=1, rng=5).points
        assert found[["cluster", "confidence"]].equals(whole.loc[part.index, ["cluster", "confidence"]])


def test_columns_are_found_by_name(model):
    expected = model.assign(TABLE).points
    shuffled = TABLE.iloc[:, ::-1].rename(columns={"mass": " Mass"}).assign(extra=X[:, 0] * 99, note="a")
    assert model.assign(shuffled).points.equals(expected)
    bare = model.assign(TABLE.to_numpy())
    assert bare.points.equals(expected) and "'bill', 'wing'" in notes_of(bare)["columns_by_position"]


@pytest.mark.parametrize(
    ("later", "message"),
    [
        (TABLE.rename(columns={"mass": "weight"}), "no column 'mass'.*other columns are 'weight'"),
        (X[:, :3], "has 3 columns, and the model measures 4"),
        (X[0], r"Pass \[row\]"),
        (TABLE[:0], "no rows"),
        (TABLE.assign(wing=np.inf), "'wing' is infinite in row 0"),
        (TABLE.assign(wing=np.nan), "No row can be assigned.*'wing'"),
        (TABLE.assign(wing="long"), "'wing'"),
        (pd.concat([TABLE, TABLE["wing"]], axis=1), "'wing'"),
    ],
)
def test_mistakes(later, message, model):
    with pytest.raises(cg.InputError, match=message):
        model.assign(later)


def test_novel_rows_and_rows_with_missing_values(model):
    later = TABLE[300:304].copy()
    later.loc[300, "tail"], later.loc[301, "bill"], later.loc[302, "mass"] = np.nan, 200, 1e300
    found = model.assign(later)
    assert pd.isna(found.labels[0]) and list(found.labels[1:]) == ["-1", "-1", NAMES[303]]
    assert found.points["novel"].tolist() == [False, True, True, False]
    assert found.points["suggested_cluster"].notna().tolist() == [False, True, True, False]
    assert np.isnan(found.confidence[0]) and found.confidence[1] == 0
    assert (found.n_rows, found.n_skipped, found.coverage) == (3, 1, 0.25)
    assert "'tail'" in notes_of(found)["skipped_rows"] and "few_rows" in notes_of(found, "findings")


def test_rows_like_the_saved_noise_are_not_novel():
    (first, _), (later, lanes) = (cg.datasets.make_lanes(1500, rng=seed) for seed in (0, 1))
    found = model_of(first, cg.DBSCAN(0.35, min_samples=60), scale="standard").assign(later)
    assert np.mean(found.labels[lanes < 0] == -1) > 0.8 and found.novel["share"] < 0.03
    assert found.noise["size"] == np.sum((found.labels == -1) & ~found.points["novel"]) > 40


@pytest.mark.parametrize(
    "names",
    [
        np.array([2**60, 2**60 + 1, 5]),
        np.array([2**63, 2**63 + 1, 5], np.uint64),
        np.array([200, 7, 5], np.uint8),
        np.array(["a", 1, "-1x"], object),
        pd.date_range("2020", periods=3),
    ],
)
def test_labels_come_back_as_they_were(names):
    rows, labels = blobs(60, 2, 3, spread=0.1)
    found = model_of(rows, names[labels]).assign(np.vstack([rows, [99, 99]]))
    assert list(found.labels) == [*names[labels], -1]


def test_categories_match_by_value(customers):
    model, later = customers
    respelt = later.assign(
        colour=later["colour"].str.upper().astype("category"),
        size=later["size"].astype(object),
        member=later["member"].map({True: "true", False: "FALSE"}, na_action="ignore"),
    )
    found = model.assign(respelt)
    assert found.points.equals(model.assign(later).points) and not found.findings and not found.n_skipped


def test_a_new_category_is_reported(customers):
    model, later = customers
    later = later.dropna().astype({"size": object})[:30]
    found = model.assign(later.assign(colour=["pink"] * 4 + ["red"] * 26, size=["XXL"] + ["S"] * 29))
    colour, size = (note.message for note in found.findings if note.code == "new_category")
    assert "4 rows: 'pink'. They count as unlike every" in colour and "'XXL'. They count as missing" in size
    as_missing = model.assign(later.assign(size=None)).points
    assert model.assign(later.assign(size="XXL")).points.equals(as_missing)


def test_a_column_that_goes_empty_is_reported(customers):
    model, later = customers
    found = notes_of(model.assign(later.assign(visits=np.nan)), "findings")
    assert "'visits' from" in found["more_gaps"] and "to 100%" in found["more_gaps"]


def test_a_negative_amount_mirrors_a_positive_one():
    model = model_of(np.repeat([[0.0], [0.1], [900], [950]], 5, axis=0), [0] * 10 + [1] * 10, log=[0])
    assert model.assign([[-0.05], [-920], [920]]).labels.tolist() == [0, -1, 1]


def test_a_flag_in_other_words_a_refund_and_a_blank_row(customers):
    model, later = customers
    worded = later.assign(member=later["member"].map({True: "Yes", False: "n"}, na_action="ignore"))
    assert model.assign(worded).points.equals(model.assign(later).points)
    odd = later[:20].copy()
    odd.iloc[0, 0], odd.iloc[1:4] = -5000, None
    found = model.assign(odd)
    assert pd.isna(found.labels).tolist() == [0, 1, 1, 1] + [0] * 16
    assert "15% of the rows were skipped" in notes_of(found, "findings")["many_skipped"]
