"""Tables as people have them: only measurements are measured, and whatever is doubtful is named."""

import naive
import numpy as np
import pandas as pd
import pytest
from samples import blobs, notes_of
from scipy import sparse

import clustergauge as cg
from clustergauge import InputError, metrics
from clustergauge.data.columns.choosing import choose_columns

X, LABELS = blobs(90, 2, 3)
RNG = np.random.default_rng(0)
WIDE = (RNG.normal(size=(90, 64)) + np.eye(64)[LABELS]).round(5)
FLAGS = RNG.random((90, 12)) < np.where(np.arange(12) % 3 == LABELS[:, None], 0.8, 0.1)
pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::FutureWarning")


def table(**more):
    return pd.DataFrame(X, columns=["x", "y"]).assign(**more)


def judged(data, labels=LABELS, **options):
    return cg.evaluate(data, labels, scores=["silhouette"], **options)


def assert_measures(result, rows, metric="euclidean"):
    expected = naive.silhouettes(naive.distances(rows, metric), LABELS).mean()
    assert result.scores["silhouette"].value == pytest.approx(expected)


CELLS = {
    "array": lambda row: row,
    "tuple": tuple,
    "row of a matrix": lambda row: row[None],
    "Python": lambda row: str(row.tolist()),
    "NumPy, over several lines": str,
    "NumPy's repr": repr,
    "NumPy's scalars": lambda row: str(list(row)),
    "PyTorch": lambda row: f"tensor({row.tolist()}, dtype=torch.float64)",
    "PostgreSQL": lambda row: "{" + ",".join(map(str, row)) + "}",
    "R": lambda row: f"c{tuple(row.tolist())}",
    "bare": lambda row: " ".join(map(str, row)),
}


@pytest.mark.parametrize("cell", CELLS.values(), ids=CELLS)
def test_an_embedding_in_one_column(cell):
    choice = choose_columns(pd.DataFrame({"text": "a ticket", "emb": [cell(row) for row in WIDE]}))
    np.testing.assert_array_equal(choice.values, WIDE)


@pytest.mark.parametrize("cell", ["Python", "NumPy, over several lines"])
@pytest.mark.parametrize("copies", [1, 3])  # the second makes a long file
def test_an_embedding_in_a_csv_file(cell, copies, run):
    rows = pd.DataFrame({"emb": map(CELLS[cell], WIDE), "cluster": LABELS})
    pd.concat([rows] * copies).to_csv("texts.csv", index=False)
    run("score", "texts.csv", "--labels", "cluster", "--scores", "silhouette", "--out", "out.csv")
    expected = naive.silhouettes(naive.distances(np.tile(WIDE, (copies, 1))), np.tile(LABELS, copies))
    np.testing.assert_allclose(pd.read_csv("out.csv")["silhouette"], expected, atol=1e-9)


def test_an_embedding_that_numpy_cut_short_is_refused():
    with pytest.raises(InputError, match="cut short"):
        judged(table(emb=[str(row) for row in np.tile(WIDE, 20)]))


@pytest.mark.parametrize("cells", [["1,5"], ["2020 1 15"], ["[1]", "[2, 7]", "[3, 4, 5]"], ["(030) 1234"]])
def test_other_text_with_numbers_is_no_embedding(cells):
    assert choose_columns(table(note=cells * (90 // len(cells)))).used == ["x", "y"]


def test_a_lone_number_beside_an_embedding():
    stars = RNG.integers(1, 6, 90)
    frame = pd.DataFrame({"emb": list(WIDE), "stars": stars})
    alone = judged(frame)
    assert_measures(alone, WIDE)
    assert "'stars'" in notes_of(alone)["embedding_only"]
    assert_measures(judged(frame, columns=["emb", "stars"]), np.c_[WIDE, stars])
    with pytest.warns(UserWarning, match="'stars' is measured beside the 64 values of 'e0 to e63'"):
        assert_measures(judged(pd.DataFrame(WIDE).add_prefix("e").assign(stars=stars)), np.c_[WIDE, stars])


def test_the_column_that_the_labels_came_from_is_not_measured():
    frame = table(level=7 * LABELS)
    assert_measures(judged(frame, frame["level"]), X)
    assert_measures(judged(frame, truth=frame["level"].to_numpy()), X)


def test_another_labeling_under_any_name_is_pointed_out():
    assert "'run_b'" in notes_of(judged(table(run_b=(LABELS + 1) % 3)), "findings")["labels_in_column"]
    assert "labels_in_column" not in notes_of(judged(table(rooms=RNG.integers(3, size=90))), "findings")


@pytest.mark.parametrize(
    ("name", "values", "message"),
    [
        ("kunde", RNG.choice(np.arange(10_000, 100_000), 90, replace=False), "keys"),
        ("order_ref", RNG.integers(50_000, size=90), "keys"),
        ("species", RNG.integers(4, size=90), "codes for categories"),
    ],
)
def test_numbers_that_may_be_no_amounts_are_measured_with_a_warning(name, values, message):
    frame = table(**{name: values})
    with pytest.warns(UserWarning, match=f"'{name}' are measured, but look like {message}"):
        judged(frame)
    assert_measures(judged(frame, columns=list(frame)), frame.to_numpy())


def test_a_column_that_is_half_numbers_is_not_left_out_in_silence():
    balance = [f"{abs(value):.2f}{'-' * int(value < 0)}" for value in RNG.normal(size=90)]
    with pytest.warns(UserWarning, match=r"'balance' is left out, since it holds such text as '[\d.]+-'"):
        assert_measures(judged(table(balance=balance)), X)


def test_a_header_among_the_rows_is_named():
    with pytest.raises(InputError, match="repeats the header"):
        judged(table(z=[*map(str, X[1:, 0]), "z"]))


def test_labels_may_be_a_level_of_the_index():
    assert_measures(judged(table(kind=LABELS).set_index("kind", append=True), "kind"), X)


def test_labels_that_are_all_missing_are_blamed():
    with pytest.raises(InputError, match="Every one of the labels is missing"):
        judged(table(kind=None), "kind")


def test_whole_amounts_raise_no_doubt():
    frame = table(income=RNG.lognormal(10.5, 0.6, 90).round(), age=RNG.integers(18, 90, 90))
    assert_measures(judged(frame), frame.to_numpy())


@pytest.mark.parametrize("mark", [-999, 9999, -9999.9, 1e20, 9.96921e36, -1e34, 99_999_999])
@pytest.mark.parametrize("holder", [np.asarray, pd.DataFrame, sparse.csr_array])
def test_a_mark_for_no_value_is_named(mark, holder):
    rows = X.copy()
    rows[[5, 50], 1] = mark
    with pytest.warns(UserWarning, match="appears in 2 cells of column '1'") as caught:
        judged(holder(rows))
    assert float(str(caught[0].message).rpartition("--missing=")[2][:-2]) == mark


def test_a_mark_in_float32_is_named_as_it_was_typed():
    with pytest.warns(UserWarning, match=r"--missing=-999\.9\)"):
        judged(np.vstack([X[1:], [-999.9, 1]]).astype(np.float32))


def test_such_a_number_among_its_like_is_a_value():
    prices = np.r_[999, RNG.uniform(100, 990, 89)]
    assert_measures(judged(table(price=prices)), np.c_[X, prices])


@pytest.mark.parametrize("metric", ["jaccard", "hamming", "russellrao", "euclidean"])
@pytest.mark.parametrize("dtype", [bool, "boolean", str])
def test_flags_are_data(metric, dtype):
    flags = np.c_[FLAGS, np.ones(90, bool)]  # one that never changes still counts in a share
    assert_measures(
        judged(pd.DataFrame(flags).add_prefix("has_").astype(dtype), metric=metric), flags, metric
    )


def test_a_distance_for_flags_never_sees_other_values_in_silence(run):
    with pytest.raises(InputError, match="scale"):
        judged(FLAGS, metric="dice", scale="standard")
    for metric in ("jaccard", "hamming"):
        with pytest.warns(UserWarning, match="Pass flags"):
            metrics.silhouette_score(X, LABELS, metric=metric)
    np.save("flags.npy", FLAGS)
    run("dbscan", "flags.npy", "--metric", "rogerstanimoto", "--eps", 0.3, "--out", "found.npy")
    expected = cg.DBSCAN(0.3, metric="rogerstanimoto").fit_predict(FLAGS)
    assert np.load("found.npy").tolist() == expected.tolist() and len(set(expected)) > 1


def test_a_zero_does_not_hide_a_long_tail():
    spending = np.r_[0, RNG.lognormal(0, 1.5, 89)]
    assert "skewed_columns" in notes_of(judged(table(spending=spending), scale="standard"), "findings")


@pytest.mark.parametrize(
    ("data", "labels", "advice"),
    [
        (X[:, 0], LABELS, r"reshape\(-1, 1\)"),
        (X[:, :, None], LABELS, r"reshape\(len\(X\), -1\)"),
        (LABELS, X, "swapped"),
        (X.T, LABELS, r"X\.T"),
        (X, np.eye(3)[LABELS], "argmax"),
        (X, cg.DBSCAN(), "labels_"),
        (["a ticket"] * 90, LABELS, "embedded first"),
        ("rows.csv", LABELS, "Read the file"),
        ({"x": X[:, 0]}, LABELS, r"DataFrame\(X\)"),
        (table().to_dict("records"), LABELS, r"DataFrame\(X\)"),
        (np.vstack([X[1:], [pd.NA, 1]]), LABELS, r"DataFrame\(X\)"),
        (np.vstack([X[1:], [-1.7e308, 1]]), LABELS, "fill value"),
        (table(day=pd.Timestamp(0)), LABELS, "column 'day'"),
    ],
)
def test_advice_fits_the_mistake(data, labels, advice):
    with pytest.raises(InputError, match=advice):
        metrics.silhouette_score(data, labels)
