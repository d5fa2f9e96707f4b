"""On a real cluster of worker processes, results equal the local ones."""

import json
import os
import platform

import dask
import dask.array as da
import duckdb
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from samples import blobs, every_score, model_of

import clustergauge as cg
from clustergauge import InputError, metrics
from clustergauge.data.labels.codes import Labels
from clustergauge.metrics.registry import AGAINST_TRUTH, SCORES

CENTROID_INDICES = [name for name, info in SCORES.items() if info.needs == "centroids" and info.on_request]
X, LABELS = blobs(6000, 4, 5, spread=2, noise=0.05)


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard": False}}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MALLOC_TOP_PAD_", str(2**26))  # as docs/large-data.md advises
        cluster = LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **options)
    with cluster, Client(cluster) as client:
        yield client


def chunked(rows=X, labels=LABELS):
    return da.from_array(rows, (len(rows) // 3 + 100, 3)), da.from_array(labels, len(rows) // 4 - 50)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("silhouette_score", {}),
        ("silhouette_score", {"noise": "singletons"}),
        ("silhouette_score", {"metric": "cosine", "noise": "exclude"}),
        ("silhouette_score", {"metric": "manhattan"}),
        ("silhouette_samples", {"noise": "exclude"}),
        ("calinski_harabasz_score", {"noise": "exclude"}),
        ("davies_bouldin_score", {}),
        *((f"{name}_score", {"noise": "exclude"}) for name in CENTROID_INDICES),
        ("wemmert_gancarski_score", {"noise": "singletons"}),
    ],
)
def test_scores_of_rows(name, options, client):
    score = getattr(metrics, name)
    np.testing.assert_allclose(
        score(*chunked(X + 1e6), **options), score(X + 1e6, LABELS, **options), rtol=1e-9, atol=1e-9
    )


@pytest.mark.parametrize("noise", ["cluster", "exclude", "singletons"])
def test_chunks_that_a_filter_has_emptied(noise):
    rows, labels, sizes = X[:300], LABELS[:300], (0, 100, 0, 200, 0)
    remote = da.from_array(rows, (sizes, 4)), da.from_array(labels, (sizes,))
    for score in metrics.silhouette_score, metrics.davies_bouldin_score:
        assert score(*remote, noise=noise) == pytest.approx(score(rows, labels, noise=noise), abs=1e-9)


def test_the_estimate_draws_the_same_rows(client):
    rows, labels = blobs(60_000, 4, 5, spread=2)
    local, remote = (metrics.silhouette_estimate(*data) for data in ((rows, labels), chunked(rows, labels)))
    assert (
        remote.interval == pytest.approx(local.interval, abs=1e-9) and remote.interval[0] < remote.interval[1]
    )


def test_scores_against_other_labels(client):
    names = np.array(["a", "bb", "ccc"])[np.sort(LABELS) % 3]  # each chunk sees different names
    for name in AGAINST_TRUTH:
        score = getattr(metrics, SCORES[name].public.name)
        assert score(da.from_array(names, 1100), chunked()[1]) == pytest.approx(
            score(names, LABELS), abs=1e-9
        )
    assert metrics.rand_score(names, chunked()[1]) == metrics.rand_score(names, LABELS)


def test_what_needs_one_machine_says_so(client):
    with pytest.raises(InputError, match="one machine"):
        metrics.disco_score(*chunked())
    result = cg.evaluate(*chunked(), truth=LABELS)
    assert "one machine" in result.scores["dbcv"].reason
    assert result.clusters["size"].tolist() == np.bincount(LABELS + 1)[1:].tolist()


def test_bad_values_are_located(client):
    with pytest.raises(InputError, match="NaN at row 4001, column 0"):
        metrics.davies_bouldin_score(*chunked(np.where(np.arange(6000)[:, None] >= 4001, np.nan, X)))


@pytest.mark.parametrize(("data", "labels"), [("rows.npy", "labels.npy"), ("rows.parquet", "kind")])
def test_the_command_on_a_scheduler(data, labels, client, run):
    np.save("rows.npy", X)
    np.save("labels.npy", LABELS)
    table = pd.DataFrame(X, columns=list("abcd")).assign(kind=LABELS.astype(str))
    table.loc[77, "a"] = np.nan
    duckdb.from_df(table).write_parquet("rows.parquet")
    command = "score", data, "--labels", labels, "--scale", "standard", "--json"
    local, remote = (
        json.loads(run(*command, *more)[1]) for more in ((), ("--scheduler", client.scheduler.address))
    )
    names = "silhouette", "calinski_harabasz", "davies_bouldin"
    assert every_score(remote, names) == pytest.approx(every_score(local, names), rel=1e-9)


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="the variable is glibc's")
def test_the_documented_variable_lets_a_worker_reuse_freed_memory(client):
    def faults():
        import resource

        before = resource.getrusage(resource.RUSAGE_THREAD).ru_minflt
        for _ in range(20):
            np.ones(2**18)
        return resource.getrusage(resource.RUSAGE_THREAD).ru_minflt - before

    assert client.submit(faults).result() < 2000  # each array has 512 pages


def test_a_worker_killed_in_mid_run_changes_nothing(client, tmp_path):
    def fatal_once(chunk, block_id):
        if block_id[0] == 1 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os._exit(1)
        return chunk

    rows, labels = chunked()
    rows = rows.rechunk({1: -1}).map_blocks(fatal_once, meta=X[:0])
    assert metrics.silhouette_score(rows, labels) == pytest.approx(
        metrics.silhouette_score(X, LABELS), abs=1e-9
    )
    assert (tmp_path / "killed").exists()


def test_a_sample_of_labels_is_fetched_once():
    fetched = []
    codes = da.from_array(LABELS, 3000).map_blocks(lambda part: fetched.append(1) or part, meta=LABELS[:0])
    labels = Labels(np.arange(5), codes, np.ones(5))
    with dask.config.set(scheduler="synchronous"):
        for rows in (np.arange(0, 6000, 7), np.array([700, 14, 14])):
            assert np.array_equal(labels.codes_at(rows), LABELS[rows])
        assert len(fetched) == 2
        assert np.array_equal(labels.codes_at(np.array([1, 7])), LABELS[[1, 7]])


def test_assigned_rows_stay_on_their_workers(client):
    model = model_of(X[:1000][LABELS[:1000] > 0], LABELS[:1000][LABELS[:1000] > 0])
    local, remote = model.assign(X), model.assign(chunked()[0].persist())
    assert isinstance(remote.labels, da.Array) and isinstance(remote.confidence, da.Array)
    assert np.array_equal(dask.compute(remote.labels, remote.confidence), [local.labels, local.confidence])
    assert remote.drifted and remote.to_dict() == local.to_dict()
