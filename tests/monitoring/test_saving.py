"""A model's file: whole or absent, bounded, and never trusted."""

import copy
import functools
import io
import json
import operator
import os
import pickle
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
from samples import blobs, mixed
from scipy import sparse
from sklearn.cluster import DBSCAN, KMeans
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import clustergauge as cg
from clustergauge.judge import reference_sample
from clustergauge.monitoring.storage import archive

X, LABELS = blobs(240, 3, 3, noise=0.05)
posix = pytest.mark.skipif(os.name != "posix", reason="it needs a limit on the size of files")


@pytest.fixture(scope="module")
def result():
    return cg.evaluate(X, LABELS, scale="standard", scores=[])


@pytest.fixture
def path(result, tmp_path):
    result.save(tmp_path / "model.cgm")
    return tmp_path / "model.cgm"


def parts_of(path):
    with zipfile.ZipFile(path) as held:
        arrays = {name[:-4]: np.load(held.open(name)) for name in held.namelist() if name != "model.json"}
        return json.loads(held.read("model.json")), arrays


def rewrite(path, document, arrays):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as held:
        held.writestr("model.json", json.dumps(document))
        for name, array in arrays.items():
            np.save(content := io.BytesIO(), array)
            held.writestr(f"{name}.npy", content.getvalue())


def test_it_holds_only_json_and_plain_arrays_and_the_same_bytes_each_time(path):
    document, arrays = parts_of(path)
    assert document["format"] == 2 and sorted(map(tuple, arrays["rows"])) == sorted(map(tuple, X))
    rows = X.copy()
    again = cg.evaluate(rows, LABELS, scale="standard", scores=[], n_jobs=1)
    rows[:] = 0  # the result has its own copy
    pickle.loads(pickle.dumps(again)).save(path.with_name("again.cgm"))
    assert path.with_name("again.cgm").read_bytes() == path.read_bytes()
    model = cg.load(path)
    assert (model.n_rows, model.verdict, model.space) == (240, again.verdict, again.space)
    assert model.clusters.equals(again.clusters[["label", "size", "status", "description"]])


def test_the_same_labels_in_a_new_process(path):
    np.save(path.with_name("rows.npy"), later := X[::-1] * 1.1)
    code = (
        "import clustergauge as cg, numpy as np; found = cg.load('model.cgm').assign(np.load('rows.npy'))\n"
        "np.save('found.npy', [found.labels, found.confidence])"
    )
    subprocess.run([sys.executable, "-c", code], cwd=path.parent, check=True)
    found = cg.load(path).assign(later)
    assert np.array_equal(np.load(path.with_name("found.npy")), [found.labels, found.confidence])


def test_its_size_is_bounded_and_a_tiny_cluster_is_kept(monkeypatch, tmp_path):
    monkeypatch.setattr(reference_sample, "MOST_VALUES", 3 * 200)
    rows, labels = blobs(3000, 3, 3)
    rows[:6], labels[:6] = rows[:6] / 10 + 40, 7
    cg.evaluate(rows, labels, scores=[]).save(tmp_path / "a.cgm")
    assert len(parts_of(tmp_path / "a.cgm")[1]["rows"]) <= 200
    found = cg.load(tmp_path / "a.cgm").assign(rows)
    assert (found.labels[:6] == 7).all() and np.mean(found.labels == labels) > 0.97 and not found.drifted


@posix
def test_a_full_disk_leaves_the_old_file(path):
    import resource

    old, other = path.read_bytes(), cg.evaluate(X + 1, LABELS, scores=[])
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    other.save(path.with_name("warm.cgm"))  # compiling writes files too
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(old) // 2, before[1]))
    try:
        with pytest.raises(cg.InputError, match="Free some space"):
            other.save(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert path.read_bytes() == old and sorted(os.listdir(path.parent)) == ["model.cgm", "warm.cgm"]


@posix
def test_a_killed_save_leaves_the_old_file(path):
    old = path.read_bytes()
    path.with_name("result").write_bytes(pickle.dumps(cg.evaluate(X + 1, LABELS, scores=[])))
    code = (
        "import os, pickle, zipfile; write = zipfile.ZipFile.writestr\n"
        "def fatal(self, *given): write(self, *given); self.fp.flush(); os.kill(os.getpid(), 9)\n"
        "zipfile.ZipFile.writestr = fatal; pickle.load(open('result', 'rb')).save('model.cgm')"
    )
    assert subprocess.run([sys.executable, "-c", code], cwd=path.parent).returncode == -9
    assert path.read_bytes() == old and next(path.parent.glob(".partial-*")).stat().st_size > 0


@pytest.mark.parametrize(
    ("rows", "labels", "options", "advice"),
    [
        (X, make_pipeline(StandardScaler(), cg.DBSCAN(0.4)), {}, "transform new rows before assign"),
        (X[:30], LABELS[:30], {"metric": lambda a, b: abs(a - b).sum()}, "Use a named metric"),
        (abs(X[:, :1] - X[:, 0]), LABELS, {"metric": "precomputed"}, "with a named metric"),
        (X, np.full(240, -1), {}, "every row is noise"),
        (X, pd.cut(LABELS, 3), {}, r"astype\(str\)"),
    ],
)
def test_what_cannot_be_saved_says_what_to_do(rows, labels, options, advice, path):
    old, found = path.read_bytes(), cg.evaluate(rows, labels, scores=[], **options)
    with pytest.raises(cg.InputError, match=advice):
        found.save(path)
    assert path.read_bytes() == old


def test_other_files_are_refused(path):
    np.savez(path.with_name("a.npz"), X=X)
    path.with_name("a.pickle").write_bytes(pickle.dumps(X))
    path.with_name("empty").touch()
    for name in ("a.npz", "a.pickle", "empty"):
        with pytest.raises(cg.InputError, match="not a clustergauge model"):
            cg.load(path.with_name(name))
    for missing in (path.with_name("none"), path.parent):
        with pytest.raises(cg.InputError, match="Check the path"):
            cg.load(missing)


def test_a_newer_or_an_oversized_file(path, monkeypatch):
    document, arrays = parts_of(path)
    rewrite(path, document | {"format": 3}, {})
    with pytest.raises(cg.InputError, match=r"format 3, from a newer.*Upgrade"):
        cg.load(path)
    rewrite(path, document, arrays | {"rows": np.zeros((2**16, 3))})
    monkeypatch.setattr(archive, "MOST_BYTES", 2**20)
    with pytest.raises(cg.InputError, match="too large for a model"):
        cg.load(path)


def test_a_cut_or_a_changed_byte_is_refused_or_changes_nothing(path, rng):
    whole, expected, n_refused = path.read_bytes(), cg.load(path).assign(X[:9]).points, 0
    for at in rng.integers(2, len(whole), 60):
        path.write_bytes(whole[:at])
        with pytest.raises(cg.InputError, match="cut short or damaged"):
            cg.load(path)
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :])
        try:
            assert cg.load(path).assign(X[:9]).points.equals(expected)
        except cg.InputError:
            n_refused += 1
    assert n_refused > 45


@pytest.mark.parametrize("kind", ["dense", "sparse", "mixed"])
def test_arrays_that_are_inconsistent_never_reach_a_kernel(kind, path):
    if kind != "dense":
        data = (sparse.csr_array(X), LABELS) if kind == "sparse" else mixed(60)
        cg.evaluate(*data, metric="cosine" if kind == "sparse" else "gower", scores=[]).save(path)
    document, arrays = parts_of(path)
    faults = [{name: array[:0]} for name, array in arrays.items()]
    faults += [{name: array.astype(object)} for name, array in arrays.items()]  # which is pickled
    faults += [{name: arrays[name] + step} for name in ("codes", "sample_codes") for step in (9, -9)]
    faults += [{"rows": arrays["rows"] + np.inf}, {"reach": arrays["reach"] * np.nan}]
    faults += [{"indices": arrays["indices"] + 3}] if kind == "sparse" else []
    faults += [{"rows": arrays["rows"] + 50}] if kind == "mixed" else []
    for fault in faults:
        rewrite(path, document, arrays | fault)
        with pytest.raises(cg.InputError, match="damaged"):
            cg.load(path)
    for key in set(document) - {"kind", "written_by"}:
        rewrite(path, {name: part for name, part in document.items() if name != key}, arrays)
        with pytest.raises(cg.InputError, match="damaged"):
            cg.load(path)


def places_in(value, path=()):
    if path:
        yield path
    parts = (
        value.items() if isinstance(value, dict) else enumerate(value[:1]) if isinstance(value, list) else ()
    )
    for key, part in parts:
        yield from places_in(part, (*path, key))


@pytest.mark.parametrize("kind", ["gower", "minkowski"])
def test_a_document_with_any_part_missing_or_wrong_is_refused_or_works(kind, path):
    rows, labels = mixed(40) if kind == "gower" else (X[:40], DBSCAN(4, metric="minkowski", p=3))
    options = {"metric": "gower", "log": "income"} if kind == "gower" else {}
    cg.evaluate(rows, KMeans(2) if kind == "gower" else labels, scores=[], **options).save(path)
    (document, arrays), n_refused = parts_of(path), 0
    for *parents, last in places_in(document):
        for wrong in ("deleted", None, "text", -1, [[]]):
            changed = copy.deepcopy(document)
            holder = functools.reduce(operator.getitem, parents, changed)
            holder.pop(last) if wrong == "deleted" else holder.__setitem__(last, wrong)
            rewrite(path, changed, arrays)
            try:
                model = cg.load(path)
                assert "Model of" in repr(model) and "3 rows" in repr(model.assign(rows[:3]))
            except cg.InputError:
                n_refused += 1
    assert n_refused > 3 * len(list(places_in(document)))
