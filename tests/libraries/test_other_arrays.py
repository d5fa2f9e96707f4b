"""Arrays of PyTorch, CuPy and JAX are taken on any device and in any float type, with labels anywhere."""

import numpy as np
import pandas as pd
import pytest
import torch
from hard_use import QUICK, reloaded, silhouette
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline

import clustergauge as cg
from clustergauge.data.containers.tensors import without_tensors

N = 300
GROUPS = np.arange(N) % 3
# Every float type holds these small whole numbers exactly.
ROWS = np.random.default_rng(0).integers(-2, 3, (N, 20)) + 5.0 * np.eye(3, 20)[GROUPS]


class OutOfReach(torch.Tensor):
    """A tensor that NumPy cannot read before ``cpu()``, like one on a GPU."""

    def __array__(self, *_, **__):
        raise TypeError("NumPy cannot read this tensor.")

    def cpu(self):
        return self.as_subclass(torch.Tensor)


def array_of(library, values, dtype=None):
    if library == "torch":
        tensor = torch.tensor(values).to(dtype and getattr(torch, dtype))
        return tensor.cuda() if torch.cuda.is_available() else tensor.as_subclass(OutOfReach)
    module = pytest.importorskip({"jax": "jax.numpy"}.get(library, library))
    return module.asarray(values).astype(dtype) if dtype else module.asarray(values)


@pytest.mark.parametrize(
    ("library", "dtype"),
    [
        *(("torch", dtype) for dtype in ("float64", "bfloat16", "float8_e4m3fn", "int8")),
        *(("cupy", dtype) for dtype in ("float64", "float16")),
        *(("jax", dtype) for dtype in ("float32", "bfloat16", "float8_e4m3fn")),
    ],
)
def test_an_array_gives_the_result_of_its_values(library, dtype):
    rows, labels = array_of(library, ROWS, dtype), array_of(library, GROUPS)
    expected = pytest.approx(cg.metrics.silhouette_score(ROWS, GROUPS), 1e-9)
    for pair in ((rows, labels), (rows, GROUPS), (ROWS, labels), (rows, array_of(library, GROUPS, dtype))):
        assert cg.metrics.silhouette_score(*pair) == expected
    assert cg.metrics.adjusted_rand_score(labels, GROUPS) == 1
    assert cg.metrics.adjusted_rand_score(pd.Series(list(labels[:30]), dtype=object), GROUPS[:30]) == 1
    assert cg.metrics.dunn_score(list(rows[:30]), list(labels[:30])) == cg.metrics.dunn_score(
        ROWS[:30], GROUPS[:30]
    )
    weights = array_of(library, np.arange(N) % 2 + 1, dtype)
    for model, options in ((cg.DBSCAN(6), {"sample_weight": weights}), (cg.Leiden(), {})):
        plain = dict.fromkeys(options, np.arange(N) % 2 + 1)
        assert np.array_equal(model.fit_predict(rows, **options), model.fit_predict(ROWS, **plain))
    sides = {
        "map": rows[:, :2],
        "describe": (rows[:, :3], list("abc")),
        "batch": array_of(library, GROUPS // 2),
    }
    result = cg.evaluate(
        rows, labels, truth=labels, sample_weight=array_of(library, np.ones(N)), **sides, **QUICK
    )
    assert silhouette(result) == expected
    assert np.array_equal(reloaded(result).assign(rows).labels, GROUPS)
    assert len(cg.evaluate_by(rows, KMeans(2), by=labels, verdicts=False, **QUICK)) == 3
    scorer = cg.metrics.cluster_scorer("silhouette")
    assert scorer(cg.DBSCAN(6), rows) == pytest.approx(scorer(cg.DBSCAN(6), ROWS), 1e-9)


def test_numpys_copy_of_a_narrow_float_type():
    rows = np.asarray(array_of("jax", ROWS, "bfloat16"))
    assert cg.metrics.silhouette_score(rows, GROUPS) == cg.metrics.silhouette_score(ROWS, GROUPS)


def test_a_view_is_copied_off_a_device_that_has_no_room_to_pack_it(monkeypatch):
    view, to_cpu = torch.arange(60.0).view(6, 10)[1::2, 3:7], torch.Tensor.cpu

    def packing(tensor):
        if not tensor.is_contiguous():
            raise torch.cuda.OutOfMemoryError("CUDA out of memory.")
        return to_cpu(tensor).clone()

    monkeypatch.setattr(torch.Tensor, "cpu", packing)
    assert without_tensors(view).tolist() == view.tolist()


def test_cupys_sparse_matrices_views_and_managed_memory():
    sparse, rows = pytest.importorskip("cupyx.scipy.sparse"), array_of("cupy", ROWS)
    expected = pytest.approx(cg.metrics.silhouette_score(ROWS, GROUPS), 1e-9)
    assert cg.metrics.silhouette_score(sparse.csr_matrix(rows), GROUPS) == expected
    assert cg.metrics.silhouette_score(rows[::-1], GROUPS[::-1]) == expected
    cupy = pytest.importorskip("cupy")
    assert cg.metrics.silhouette_score(cupy.asfortranarray(rows), GROUPS) == expected
    with cupy.cuda.using_allocator(cupy.cuda.malloc_managed):
        assert cg.metrics.silhouette_score(cupy.asarray(ROWS), GROUPS) == expected


SMALL, FEW, M = ROWS[:90, :3], GROUPS[:90], cg.metrics
ONES, TABLE = np.ones(90), np.array([[5, 1], [2, 7]])
MERGED, MASKS, SOME = FEW // 2, np.eye(3, 6, dtype=bool), np.arange(30)


def evaluated(put, labels=FEW, **options):
    return cg.evaluate(put(SMALL), put(labels), **options, **QUICK).to_dict()


def compared(put, hints):
    return cg.compare(put(SMALL), {"a": put(MERGED), "b": put(FEW)}, hints=hints, **QUICK).to_dict()


def searched(grid):
    return cg.search(SMALL, estimator=KMeans(), grid=grid, stability=False, **QUICK).to_dict()


def by_id(put, ids, values):
    return dict(zip(put(ids), values, strict=False))


OTHER_ARGUMENTS = {
    "variances": lambda put: M.silhouette_score(SMALL, FEW, metric="seuclidean", V=put(np.arange(1.0, 4))),
    "covariance": lambda put: M.silhouette_score(SMALL, FEW, metric="mahalanobis", VI=put(np.eye(3))),
    "powers' weights": lambda put: M.silhouette_score(SMALL, FEW, metric="minkowski", p=3, w=put(ONES[:3])),
    "columns' weights": lambda put: M.silhouette_score(
        put(SMALL), FEW, metric="gower", column_weights=put(ONES[:3])
    ),
    "distances": lambda put: M.silhouette_score(put(cdist(SMALL, SMALL)), put(FEW), metric="precomputed"),
    "contingency": lambda put: M.mutual_info_score(None, None, contingency=put(TABLE)),
    "labels' weights": lambda put: M.adjusted_rand_score(put(FEW), put(FEW // 2), sample_weight=put(ONES)),
    "subsample": lambda put: M.silhouette_score(put(SMALL), put(FEW), sample_size=50, random_state=0),
    "estimate": lambda put: M.silhouette_estimate(put(SMALL), put(FEW)).value,
    "scorer": lambda put: M.cluster_scorer("adjusted_rand")(cg.DBSCAN(2), put(SMALL), put(FEW)),
    "scorer of k-means": lambda put: M.cluster_scorer()(KMeans(3, random_state=0).fit(SMALL), put(SMALL)),
    "pipeline": lambda put: silhouette(cg.evaluate(put(SMALL), make_pipeline(PCA(2), cg.DBSCAN(2)), **QUICK)),
    "candidates": lambda put: cg.compare(put(SMALL), {"a": put(FEW // 2), "b": put(FEW)}, **QUICK).best.name,
    "grid": lambda put: cg.search(put(SMALL), estimator=KMeans(), grid={"n_clusters": [2, 3]}).best.name,
    "labels of a table": lambda put: silhouette(cg.evaluate(pd.DataFrame(SMALL), put(FEW), **QUICK)),
    "keys": lambda put: len(
        cg.evaluate_by(SMALL, put(FEW), by=put(np.arange(90) % 2), truth=put(FEW), **QUICK)
    ),
    "refine": lambda put: cg.refine(put(SMALL), put(MERGED), **QUICK).to_dict(),
    "previous": lambda put: evaluated(put, previous=put(MERGED)),
    "match": lambda put: cg.match(put(MERGED), put(FEW), noise_label=put(MERGED).max()).to_dict(),
    "match by id": lambda put: cg.match(by_id(put, SOME, put(FEW)), by_id(put, SOME + 9, put(FEW))).to_dict(),
    "hints": lambda put: compared(put, put(np.where(np.arange(90) < 30, FEW, -1))),
    "hints by id": lambda put: compared(put, by_id(put, SOME, put(FEW))),
    "hints in a Series": lambda put: compared(put, pd.Series(list(put(FEW[:30])), dtype=object)),
    "names": lambda put: evaluated(put, names=by_id(put, np.arange(3), "abc")),
    "noise label": lambda put: evaluated(put, noise_label=put(FEW).max()),
    "noise labels": lambda put: evaluated(put, noise_label=put(np.array([2]))),
    "columns": lambda put: evaluated(put, columns=put(np.arange(2))),
    "ignored columns": lambda put: evaluated(put, ignore=put(np.array([2]))),
    "counts": lambda put: cg.choose_k(put(SMALL), put(np.arange(2, 5)), **QUICK).to_dict(),
    "a grid's values": lambda put: searched({"n_clusters": put(np.arange(2, 4))}),
    "several grids": lambda put: searched([{"n_clusters": put(np.arange(2, 4))}]),
    "graph": lambda put: M.modularity_score(put(1.0 * (cdist(SMALL, SMALL) < 3)), put(FEW)),
    "biclusters": lambda put: M.consensus_score((put(MASKS), put(MASKS)), (MASKS, put(~MASKS | MASKS[0]))),
}


@pytest.mark.parametrize("name", OTHER_ARGUMENTS)
def test_every_other_argument_that_takes_an_array(name):
    call = OTHER_ARGUMENTS[name]
    assert call(lambda values: array_of("torch", values)) == call(np.asarray)
