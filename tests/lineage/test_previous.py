import shlex

import numpy as np
import pandas as pd
import pytest
from samples import blobs, mixed, model_of, notes_of
from sklearn.cluster import KMeans

import clustergauge as cg

X, Y = blobs(1200, 4, 4)
IDS = np.array([40, 7, 23, 11])
NAMES = {40: "Refunds", 7: "Logins"}
QUICK = {"scores": []}


@pytest.fixture(scope="module")
def march():
    return model_of(X[:600], IDS[Y[:600]], names=NAMES)


def saved_and_loaded(result, folder):
    result.save(folder / "model.cgm")
    return cg.load(folder / "model.cgm")


@pytest.mark.parametrize("call", ["evaluate", "refine", "compare", "search"])
def test_clusters_keep_their_ids_and_names(call, march):
    rows, labels = X[600:], Y[600:]
    given = {
        "evaluate": [labels],
        "refine": [labels.clip(max=2)],
        "compare": [{"a": labels, "b": labels // 2}],
    }
    options = {"methods": ["kmeans"], "max_clusters": 5} if call == "search" else {}
    found = getattr(cg, call)(rows, *given.get(call, []), previous=march, **options, **QUICK)
    result = getattr(found, "best", found)
    assert (result.labels == IDS[labels]).all() and (result.points["cluster"] == result.labels).all()
    assert (found.lineage.labels == result.labels).all() and found.lineage.counts["same"] == 4
    assert result.clusters["label"].tolist() == [7, 11, 23, 40] == result.lineage.table["after"].tolist()
    assert dict(result.clusters.loc[result.clusters["named"], ["label", "title"]].to_numpy()) == NAMES
    assert "Of 4 earlier clusters, 4 are the same" in repr(found)
    assert result.to_dict()["lineage"]["counts"]["same"] == 4
    if call == "evaluate":
        assert result.clusters["given_label"].tolist() == [1, 3, 2, 0]
    if call == "refine":
        assert result.changes["into"].tolist() in ([[11]], [[23]])
    if call == "compare":
        assert set(found.alternatives[0].labels) < set(IDS)
        assert "40 and 7" in (text := notes_of(found, "findings")["candidates_differ"]) or "7 and 40" in text


def test_stability_and_the_saved_predictor_follow_the_new_order(march, tmp_path):
    plain, kept = (
        cg.evaluate(X[600:], KMeans(6, n_init=1, random_state=0), stability=True, **more, **QUICK)
        for more in ({}, {"previous": march})
    )
    stability = kept.clusters.set_index("given_label")["stability"].sort_index()
    assert stability.tolist() == plain.clusters["stability"].tolist() and stability.nunique() > 1
    renamed = dict(kept.clusters[["given_label", "label"]].to_numpy()) | {-1: -1}
    models = [saved_and_loaded(each, tmp_path) for each in (plain, kept)]
    assert models[1]._reference.predictors
    assert [renamed[each] for each in models[0].assign(X[:600]).labels] == models[1].assign(
        X[:600]
    ).labels.tolist()


def test_previous_labels_come_as_a_column_a_vector_or_by_id():
    table = pd.DataFrame(X, columns=list("abcd")).assign(ticket_id=np.arange(1200) + 1)
    table.loc[5, "a"] = np.nan
    old = pd.Series(IDS[Y], table["ticket_id"])
    expected = [pd.NA if row == 5 else label for row, label in enumerate(IDS[Y])]
    for data, previous in (
        (table.assign(old=IDS[Y]), "old"),
        (table, IDS[Y]),
        (table, old[100:].sample(frac=1, random_state=0)),
        (table, old[100:].to_dict()),
        (table.set_index("ticket_id"), old[::-1]),
        (table, cg.evaluate(table[::-1].reset_index(drop=True), IDS[Y][::-1], **QUICK)),
    ):
        result = cg.evaluate(data, Y, previous=previous, names=NAMES, **QUICK)
        assert result.labels.tolist() == expected and result.space["columns"] == list("abcd")
        assert result.lineage.n_moved == 0 and result.clusters["named"].sum() == 2
    part = table[table["b"] > 0]
    assert (cg.evaluate(part, Y[part.index], previous=pd.Series(IDS[Y]), **QUICK).lineage.n_moved) == 0


def test_a_column_that_is_constant_this_month_still_matches():
    table = pd.DataFrame(X, columns=list("abcd")).assign(e=np.r_[np.linspace(0, 0.1, 600), np.zeros(600)])
    result = cg.evaluate(table[600:], Y[600:], previous=model_of(table[:600], IDS[Y[:600]]), **QUICK)
    assert (result.labels == IDS[Y[600:]]).all() and "e" not in result.space["columns"]


def test_a_dask_array_keeps_ids(march):
    import dask.array as da

    result = cg.evaluate(da.from_array(X[600:], 200), da.from_array(Y[600:], 200), previous=march, **QUICK)
    assert (result.labels.compute() == IDS[Y[600:]]).all()


def test_the_highest_id_does_not_return_after_it_is_gone(march, tmp_path):
    april = cg.evaluate(X[Y != 0], Y[Y != 0], previous=march, **QUICK)
    for previous in april, saved_and_loaded(april, tmp_path):
        may = cg.evaluate(X, Y, previous=previous, **QUICK)
        assert set(may.labels[Y == 0]) == {41} and "Refunds" not in may.clusters["title"].tolist()


def test_evaluate_by_and_evaluate_refuse_what_they_cannot_use(march):
    with pytest.raises(TypeError, match="previous"):
        cg.evaluate_by(X, Y, by=Y, previous=march)
    with pytest.raises(TypeError, match="hints"):
        cg.evaluate(X, Y, hints=Y)


@pytest.mark.parametrize("kind", ["array", "gower", "places", "vectors"])
def test_a_models_options_repeat_its_space(kind):
    data, labels, options = {
        "array": (X[:200], Y[:200], {"columns": [0, 2], "scale": "robust", "metric": "manhattan"}),
        "gower": (*mixed(200), {"metric": "gower", "log": ["income"], "column_weights": {"visits": 3}}),
        "places": (pd.DataFrame(X[:200], columns=list("abcd")), Y[:200], {"lat": "c", "lon": "a"}),
        "vectors": (pd.DataFrame({"emb": list(X[:200]), "n": X[:200, 0]}), Y[:200], {"ignore": "n"}),
    }[kind]
    model = model_of(data, labels, **options)
    assert cg.evaluate(data, labels, **model.options, **QUICK).space == model.space


def month(number, classes, n_rows=400):
    """Fresh rows of some of twenty classes. Gives the table and the classes."""
    rng = np.random.default_rng(number)
    y = rng.choice(classes, n_rows)
    rows = np.random.default_rng(99).uniform(-20, 20, (20, 4))[y] + rng.normal(size=(n_rows, 4))
    table = pd.DataFrame(rows, columns=list("abcd")).assign(labels=rng.permutation(20)[y])
    return table.assign(ticket_id=np.arange(n_rows) + number * n_rows), y


def test_twelve_months_keep_their_ids_and_never_reuse_one(run):
    classes, ids, used = [0, 1, 2, 3], {}, set()
    for number in range(12):
        # In turn, a class arrives, and the one with the highest id leaves.
        classes = [*classes, 4 + number] if number % 2 else classes[:4]
        table, y = month(number, classes)
        table.to_csv("rows.csv", index=False)
        previous = ["--previous", f"{number - 1}.cgm"] if number else []
        arguments = "--save", f"{number}.cgm", "--out", "out.npy", "--scores", "davies_bouldin"
        assert run("score", "rows.csv", "--labels", "labels", *previous, *arguments)[0] == 0
        now = dict(set(zip(y.tolist(), np.load("out.npy").tolist(), strict=True)))
        assert all(now[each] == ids[each] if each in ids else now[each] not in used for each in classes)
        ids, used = now, used | set(now.values())
    assert len(used) == 10
    assert "4 are the same. 1 cluster is new" in run("match", "0.cgm", "11.cgm")[1]


def test_the_advice_on_a_new_group_adopts_it(run):
    (before, _), (after, y) = month(0, [0, 1, 2]), month(1, [0, 1, 2, 3])
    before.to_csv("march.csv", index=False)
    after.drop(columns="labels").assign(extra=np.sin(np.arange(400))).to_csv(
        "april rows.csv", index=False, sep=";"
    )
    run("score", "march.csv", "--labels", "labels", "--scale", "standard", "--save", "march.cgm")
    model = cg.load("march.cgm")
    printed = run("assign", "march.cgm", "april rows.csv", "--separator", ";", "--json")[1]
    [advice] = [line for line in printed.splitlines() if "run: " in line]
    assert run(*shlex.split(advice.rstrip('",').partition("run: clustergauge")[2]))[0] == 0
    assignment = model.assign(after)
    call = notes_of(assignment, "findings")["new_group"].partition("run: ")[2]
    eval(
        call,
        {"evaluate": cg.evaluate, "X": after, "assignment": assignment, "model": model, "path": "py.cgm"},
    )
    old = model.clusters["label"].tolist()
    for adopted in map(cg.load, ("march-adopted.cgm", "py.cgm")):
        assert adopted.clusters["label"].tolist() == [*old, max(old) + 1] and adopted.space == model.space
        assert np.mean(adopted.assign(after).labels[y == 3] == max(old) + 1) > 0.95


@pytest.fixture
def files(run):
    """Two months that share most tickets. In the second, class 0 is gone and class 4 is new."""
    table, y = month(0, [0, 1, 2, 3, 4], 500)
    table.assign(labels=y + 10)[y != 4].to_csv("march.csv", index=False)
    table[y != 0].sample(frac=1, random_state=0).to_csv("april.csv", index=False)
    return pd.Series(y + 10, table["ticket_id"])


@pytest.mark.parametrize("command", ["match", "match by key", "match a model", "previous", "previous by key"])
def test_files_are_matched_by_their_ids(command, files, run):
    key = ["--key", "ticket_id"] * command.endswith("key")
    if command == "match a model":
        run("score", "march.csv", "--labels", "labels", "--save", "march.model")
    if command.startswith("match"):
        arguments = "match", "march.model" if "model" in command else "march.csv", "april.csv"
    else:
        arguments = "score", "april.csv", "--labels", "labels", "--previous", "march.csv"
    status, printed, _ = run(*arguments, *key, "--out", "out.csv", "--report", "page.html")
    assert status == 0 and "3 are the same and 1 is gone. 1 cluster is new" in printed
    out = pd.read_csv("out.csv")
    assert out["cluster"].tolist() == files[out["ticket_id"]].tolist()
    assert cg.evaluate(out, "cluster", **QUICK).space["columns"] == list("abcd")


def test_match_takes_plain_lists_and_conditions(run):
    np.save("a.npy", [0, 0, 0, 1, 1, 2])
    pd.DataFrame({"topic": list("xxxyyy")}).to_csv("b.csv", index=False)
    assert (
        run("match", "a.npy", "b.csv", "--require", "gone=0", "--out", "out.npy", "--plot", "flow.png")[0]
        == 0
    )
    assert np.load("out.npy").tolist() == [0, 0, 0, 1, 1, 1]
    status, _, errors = run("match", "a.npy", "b.csv", "--require", "merged=0")
    assert status == 3 and "it is 2" in errors


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("match march.csv nothing.csv", "no labels file"),
        ("match march.csv april.csv --key name", "Cannot match march.csv by --key"),
        ("match march.csv april.csv:ticket_id", "as ids do"),
        ("match march.csv m.cgm", "Give two models"),
        ("match m.cgm m.cgm --out o.csv", "a model has none"),
        ("match march.csv april.csv --out april.csv", "overwrite"),
        ("score april.csv --labels labels --previous m.cgm --save m.cgm", "overwrite"),
        ("score april.csv --labels labels --previous lost.cgm", "Cannot load lost.cgm"),
        ("score april.csv --labels labels --previous m.cgm --by labels", "Omit one"),
    ],
)
def test_mistakes_on_the_command_line(arguments, message, files, run, march):
    cg.evaluate(X[:90], Y[:90], **QUICK).save("m.cgm")
    status, _, errors = run(*arguments.split())
    assert status == 2 and message in errors


def test_beside_an_array_the_labels_index_gives_the_ids(rng):
    ids = rng.permutation(1200)
    for previous in pd.Series(IDS[Y], ids), pd.Series(IDS[Y], ids)[100:].sort_index():
        assert (cg.evaluate(X, pd.Series(Y, ids), previous=previous, **QUICK).labels == IDS[Y]).all()
    assert (cg.evaluate(X, Y, previous=pd.Series(IDS[Y], ids), **QUICK).labels == IDS[Y]).all()


@pytest.mark.parametrize("form", ["numbers", "texts", "parquet", "repeated"])
def test_match_never_pairs_files_by_position_against_their_ids(form, run):
    ids = (
        pd.Index(range(200))
        if form in ("numbers", "parquet")
        else pd.Index([f"c{row}" for row in range(200)])
    )
    ids = ids.where(ids != "c1", "c0").rename("id") if form == "repeated" else ids
    before = pd.DataFrame({"cluster": IDS[Y[:200]]}, ids)
    after = pd.DataFrame({"cluster": Y[:200]}, ids).sample(frac=1, random_state=0)
    for name, table in ("a", before[:-1] if form == "texts" else before), ("b", after):
        table.to_parquet(name, index=True) if form == "parquet" else table.to_csv(name)
    status, printed, errors = run("match", "a", "b")
    assert status == 2 and "have the id 'c0'" in errors if form == "repeated" else "None of the" in printed
