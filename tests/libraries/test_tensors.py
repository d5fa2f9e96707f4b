"""PyTorch's tensors are taken wherever arrays are, in any float type and with or without gradients."""

import numpy as np
import pandas as pd
import pytest
import torch
from hard_use import (
    GROUPS,
    QUICK,
    N,
    corners,
    reloaded,
    share_right,
    silhouette,
)
from sklearn.cluster import (
    KMeans,
)
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import clustergauge as cg


def test_a_column_of_scalar_tensors_is_labels_by_value():
    """Tensors hash by identity, yet equal ones are one label, as scikit-learn takes them."""
    labels = pd.Series(list(torch.tensor(GROUPS)))
    assert cg.metrics.adjusted_rand_score(GROUPS, labels) == adjusted_rand_score(GROUPS, labels) == 1


@pytest.mark.parametrize("kind", ["bfloat16", "requires_grad"])
def test_a_column_of_model_outputs_is_measured(kind):
    """Embeddings straight from a network are vectors, and are neither left out as text nor a crash."""
    vectors = torch.tensor(corners(32), dtype=torch.float32)
    vectors = vectors.bfloat16() if kind == "bfloat16" else vectors.requires_grad_()
    column = np.empty(N, object)
    for row in range(N):
        column[row] = vectors[row]
    rows = pd.DataFrame({"price": np.random.default_rng(1).normal(size=N), "emb": column})
    wanted = silhouette_score(vectors.detach().double().numpy(), GROUPS)
    assert silhouette(cg.evaluate(rows, GROUPS, **QUICK)) == pytest.approx(wanted)


@pytest.mark.parametrize(
    "dtype", [torch.float64, torch.float32, torch.float16, torch.bfloat16, torch.float8_e5m2]
)
def test_a_tensor_of_any_float_type_gives_the_result_of_its_values(dtype):
    rows, labels = torch.tensor(corners()).to(dtype).requires_grad_(), torch.tensor(GROUPS)
    plain = rows.detach().double().numpy()
    expected = silhouette_score(plain, GROUPS)
    assert cg.metrics.silhouette_score(rows, labels) == pytest.approx(expected)
    assert cg.metrics.silhouette_score(list(rows), list(labels)) == pytest.approx(expected)
    assert np.array_equal(cg.DBSCAN(1.5).fit_predict(rows), cg.DBSCAN(1.5).fit_predict(plain))
    assert np.array_equal(cg.Leiden().fit_predict(rows), cg.Leiden().fit_predict(plain))
    weights, sides = (
        torch.ones(N, dtype=dtype, requires_grad=True),
        {"map": rows[:, :2], "describe": (rows, list("abc"))},
    )
    result = cg.evaluate(rows, labels.to(dtype), truth=labels, sample_weight=weights, **sides, **QUICK)
    assert silhouette(result) == pytest.approx(expected)
    assert share_right(reloaded(result).assign(rows).labels) == 1
    assert cg.evaluate(rows, labels, metric="gower", **QUICK).n_clusters == 3
    assert cg.evaluate(rows, make_pipeline(StandardScaler(), KMeans(3)), **QUICK).n_clusters == 3
    assert len(cg.evaluate_by(rows, KMeans(2), by=labels, **QUICK)) == 3
    assert cg.metrics.cluster_scorer("silhouette")(cg.DBSCAN(2), rows) > 0


def test_a_sparse_tensor_and_a_tensor_of_distances():
    rows = torch.tensor(corners())
    expected = pytest.approx(silhouette_score(corners(), GROUPS))
    assert cg.metrics.silhouette_score(rows.to_sparse(), GROUPS) == expected
    distances = torch.cdist(rows.requires_grad_(), rows, compute_mode="donot_use_mm_for_euclid_dist")
    assert cg.metrics.silhouette_score(distances, GROUPS, metric="precomputed") == expected
    assert silhouette(cg.evaluate(distances, GROUPS, metric="precomputed", **QUICK)) == expected
