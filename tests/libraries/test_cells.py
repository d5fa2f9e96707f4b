"""Cells as Scanpy and converters leave them: genes by name, the recorded space, axes and markers."""

import anndata
import numpy as np
import pandas as pd
import pytest
from hard_use import (
    GROUPS,
    QUICK,
    REFUSED,
    N,
    corners,
    reloaded,
    score,
    share_right,
    silhouette,
)
from samples import model_of, notes_of
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.metrics import silhouette_score

import clustergauge as cg


def three_types(genes=12, names=None, seed=0):
    """Each of three groups is high in two of the first six genes."""
    counts = np.random.default_rng(seed).poisson(0.3, (N, genes)).astype(np.float64)
    for group in range(3):
        counts[group == GROUPS, 2 * group : 2 * group + 2] += 30
    obs = pd.DataFrame({"label": GROUPS}, [f"cell{row}" for row in range(N)])
    return anndata.AnnData(counts, obs, pd.DataFrame(index=names or [f"G{at}" for at in range(genes)]))


def with_genes_moved(adata):
    return adata[:, np.r_[2:6, 0:2, 6 : adata.n_vars]].copy()


def logged_cells(seed, n=450, genes=120):
    """Three types of cell. Type t is high in the six genes from 6t on."""
    rng = np.random.default_rng(seed)
    types = rng.integers(3, size=n)
    means = np.where(np.arange(genes) // 6 == types[:, None], 8, 0.5)
    values = np.log1p(rng.poisson(means)).astype(np.float32)
    obs = pd.DataFrame({"leiden": pd.Categorical(types.astype(str))}, [f"cell{i}" for i in range(n)])
    var = pd.DataFrame(index=[f"GN{i}A" for i in range(genes)])
    return anndata.AnnData(sparse.csr_matrix(values), obs=obs, var=var), types


def with_axes(data, key="X_pca"):
    data.obsm[key] = PCA(20, random_state=0).fit_transform(data.X.toarray())
    return data


def test_genes_with_numeric_ids_are_assigned_by_name():
    """Entrez ids are names, so the same cells with their genes in another order keep their labels."""
    adata = three_types(names=[str(7000 + at) for at in range(12)])
    model = model_of(adata, "label")
    assert share_right(model.assign(with_genes_moved(adata)).labels) > 0.95


@pytest.mark.parametrize("markers_from", ["layer", "raw"])
def test_thousands_of_genes_are_assigned_by_name_wherever_the_markers_came_from(markers_from):
    """A model of 4,200 genes keeps their names when a layer or a wider raw describes the clusters."""
    adata, options = three_types(4300), {}
    if markers_from == "raw":
        adata.raw = adata
    adata = adata[:, :4200].copy()
    if markers_from == "raw":
        adata.X = adata.X - 0.5
    else:
        adata.X = sparse.csr_matrix(adata.X)
        options["describe"] = (adata.X, adata.var_names)
    model = model_of(adata, "label", **options)
    assert share_right(model.assign(with_genes_moved(adata)).labels) > 0.95


def test_a_wide_model_with_an_ignored_gene_takes_its_own_cells():
    """The cells that a model was saved from can be assigned to it, though one of 4,200 genes was ignored."""
    adata = three_types(4200)
    adata.X = sparse.csr_matrix(adata.X)
    model = model_of(adata, "label", ignore=["G100"])
    assert share_right(model.assign(adata).labels) > 0.95


def test_repeated_gene_names_are_not_all_read_from_the_last_copy():
    """One more gene at the end must not make two genes of one name read the same column."""
    names = [*(f"G{at}" for at in range(10)), "G0", "G1"]
    later = three_types(13, [*names, "extra"])
    model = model_of(three_types(12, names), "label")
    assert share_right(model.assign(later).labels) > 0.95
    with pytest.raises(cg.InputError, match="Several columns are named 'G0', 'G1'"):
        model.assign(later[:, ::-1])


def test_a_repeated_gene_name_is_not_read_from_the_wrong_column():
    """Three symbols occur twice, and the later cells have one more gene at the end."""
    first, _ = logged_cells(0)
    names = list(first.var_names)
    names[100:103] = names[0], names[6], names[12]
    first.var_names = names
    model = reloaded(cg.evaluate(first, "leiden"))
    later, _ = logged_cells(1, genes=121)
    later.var_names = [*names, "REPORTER"]
    expected = np.asarray(model.assign(later[:, :120].copy()).labels)
    assert np.array_equal(model.assign(later).labels, expected)


def test_cells_with_their_own_principal_axes_are_not_mislabelled():
    """Their loadings or their scores show it. Cells that were projected on the first axes are taken."""

    def with_axes(adata):
        projection = PCA(4, random_state=0).fit(adata.X)
        adata.obsm["X_pca"], adata.varm["PCs"] = projection.transform(adata.X), projection.components_.T
        return adata

    first, later = with_axes(three_types()), with_axes(three_types(seed=2))
    model = model_of(first, "label")
    bare = anndata.AnnData(obs=later.obs, obsm=dict(later.obsm))
    for cells in (later, later[:100], bare, later.obsm["X_pca"]):
        with pytest.raises(cg.InputError, match="principal axes of its own"):
            model.assign(cells)
    later.obsm["X_pca"], later.varm["PCs"] = (
        (later.X - first.X.mean(axis=0)) @ first.varm["PCs"],
        first.varm["PCs"],
    )
    assert share_right(model.assign(later).labels) > 0.95 and share_right(model.assign(first).labels) == 1
    assert share_right(model_of(first[:100], "label").assign(first).labels) > 0.95


@pytest.mark.parametrize("mark", ["-999", "nan"])
def test_missing_marks_apply_to_the_matrix_of_an_h5ad_file(tmp_path, mark):
    """--missing skips the marked cells, as it does in every other format."""
    adata = three_types()
    adata.X[:5, 0] = float(mark)
    adata.write_h5ad(tmp_path / "cells.h5ad")
    found = silhouette(score(tmp_path, "cells.h5ad", f"--missing={mark}"))
    assert found == pytest.approx(silhouette_score(adata.X[5:], GROUPS[5:]))


@pytest.mark.parametrize("column", [3, 2_000_000_000])
def test_an_h5ad_file_with_a_sparse_index_out_of_range_is_refused(tmp_path, column):
    """A damaged sparse matrix ends with status 2, as in a .npz file, and not with a crash."""
    import h5py

    adata = three_types()[:, :3].copy()
    adata.X = sparse.csr_matrix(corners())
    adata.write_h5ad(tmp_path / "cells.h5ad")
    with h5py.File(tmp_path / "cells.h5ad", "r+") as file:
        file["X/indices"][5] = column
    assert score(tmp_path, "cells.h5ad").returncode == REFUSED


def test_a_backed_anndata_with_no_x_is_scored_on_its_axes(tmp_path):
    """A file of embeddings alone gives the same score backed as it does in memory."""
    anndata.AnnData(obs=three_types().obs, obsm={"X_pca": corners()}).write_h5ad(tmp_path / "axes.h5ad")
    backed = anndata.read_h5ad(tmp_path / "axes.h5ad", backed="r")
    assert silhouette(cg.evaluate(backed, "label", **QUICK)) == pytest.approx(
        silhouette_score(corners(), GROUPS)
    )


def test_a_backed_file_with_an_embedding_and_no_matrix_is_scored(tmp_path):
    """The same file is scored when it is read whole."""
    data, types = logged_cells(0)
    axes = with_axes(data).obsm["X_pca"]
    anndata.AnnData(obs=data.obs, var=data.var, obsm={"X_pca": axes}).write_h5ad(tmp_path / "cells.h5ad")
    backed = anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r")
    result = cg.evaluate(backed, "leiden")
    assert result.scores["silhouette"].value == pytest.approx(silhouette_score(axes, types), abs=1e-4)


def test_a_lazily_read_anndata_is_scored(tmp_path):
    """read_lazy gives an AnnData that is backed by its file, whose obs is no DataFrame."""
    adata = three_types()
    adata.obsm["X_pca"] = corners()
    adata.write_h5ad(tmp_path / "cells.h5ad")
    lazy = anndata.experimental.read_lazy(tmp_path / "cells.h5ad")
    assert silhouette(cg.evaluate(lazy, "label", **QUICK)) == pytest.approx(
        silhouette_score(corners(), GROUPS)
    )


def test_integrated_cells_are_judged_in_the_space_that_their_graph_records():
    """The neighbours came from X_pca_harmony, and X_pca still holds the batches."""
    data, types = logged_cells(0)
    with_axes(data, "X_pca_harmony")
    samples = np.random.default_rng(7).integers(3, size=data.n_obs)
    data.obs["sample"] = pd.Categorical(samples.astype(str))
    data.obsm["X_pca"] = data.obsm["X_pca_harmony"] + 12 * np.eye(20)[samples + 3]
    data.uns["neighbors"] = {"params": {"n_neighbors": 15, "metric": "euclidean", "use_rep": "X_pca_harmony"}}
    result = cg.evaluate(data, "leiden", batch="sample")
    assert result.status_counts["split"] == 0 and "X_pca_harmony" in notes_of(result)["representation"]
    assert silhouette(result) == pytest.approx(silhouette_score(data.obsm["X_pca_harmony"], types), abs=1e-4)
    data.uns["neighbors"]["params"] |= {"metric": "cosine", "n_pcs": 5}
    axes = data.obsm["X_pca_harmony"][:, :5]
    for options, rows, metric in [
        ({}, axes, "cosine"),
        ({"metric": "euclidean"}, axes, "euclidean"),
        ({"use_rep": "X_pca"}, data.obsm["X_pca"], "euclidean"),
    ]:
        expected = silhouette_score(rows, types, metric=metric)
        assert silhouette(cg.evaluate(data, "leiden", **QUICK, **options)) == pytest.approx(
            expected, abs=1e-4
        )
    assert model_of(data[:300], "leiden").assign(data[300:]).coverage > 0.9
    del data.obsm["X_pca_harmony"]
    with pytest.raises(cg.InputError, match=r"no longer holds.*use_rep"):
        cg.evaluate(data, "leiden")


def test_markers_of_a_converted_object_are_genes_and_not_positions():
    """A converter left raw's genes numbered, with their names in its column _index; var_names are right."""
    data, _ = logged_cells(0)
    raw, values = with_axes(data).copy(), data.X.toarray()
    raw.var["_index"] = raw.var_names
    raw.var_names = [str(i) for i in range(raw.n_vars)]
    data.raw, data.X = raw, (values - values.mean(axis=0)) / values.std(axis=0)
    markers = cg.evaluate(data, "leiden").clusters["markers"][0]
    assert set(markers) == set(data.var_names[:6])


def test_a_deeper_cluster_does_not_get_housekeeping_genes_as_markers_in_silence():
    """X holds raw counts, and one type has four times the reads, with the same share of each RPL gene."""
    rng = np.random.default_rng(0)
    types, names = rng.integers(3, size=600), [f"GN{i}A" for i in range(280)] + [f"RPL{i}" for i in range(20)]
    means = np.r_[rng.gamma(0.5, 1, 280), np.full(20, 60)] + 3 * (np.arange(300) // 5 == types[:, None])
    counts = rng.poisson(means * (np.where(types == 0, 4, 1) * rng.lognormal(0, 0.2, 600))[:, None])
    obs = pd.DataFrame({"leiden": types.astype(str)}, [f"cell{i}" for i in range(600)])
    data = anndata.AnnData(
        sparse.csr_matrix(counts.astype(np.float32)), obs=obs, var=pd.DataFrame(index=names)
    )
    data.obsm["X_pca"] = PCA(20, random_state=0).fit_transform(
        np.log1p(counts / counts.sum(1)[:, None] * 1e4)
    )
    result = cg.evaluate(data, "leiden")
    markers = result.clusters["markers"][0]
    assert set(markers[:5]) == set(names[:5]) and "normalised_markers" in notes_of(result)


def test_the_columns_of_a_table_in_obsm_are_found_by_name():
    adata = three_types()
    adata.obsm["protein"] = pd.DataFrame(corners(), adata.obs_names, ["CD3", "CD4", "CD8"])
    model, later = model_of(adata, "label", use_rep="protein"), adata.copy()
    later.obsm["protein"] = later.obsm["protein"].iloc[:, ::-1] + 0.1
    assert share_right(model.assign(later).labels) > 0.95
    later.obsm["protein"] = later.obsm["protein"].rename(columns={"CD4": "CD19"})
    with pytest.raises(cg.InputError, match="no column 'CD4'"):
        model.assign(later)


def test_labels_and_genes_in_another_order_of_cells_are_aligned():
    adata = three_types()
    adata.obsm["X_pca"] = corners()
    result = cg.evaluate(adata, adata.obs["label"][::-1], describe=adata[::-1], ignore=["G1"], **QUICK)
    assert share_right(result.labels) == 1
    assert result.clusters["markers"].map(sorted).tolist() == [["G0"], ["G2", "G3"], ["G4", "G5"]]


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix, sparse.csc_matrix])
def test_the_genes_of_a_lazy_or_backed_anndata_are_measured_and_assigned(layout, tmp_path):
    adata = three_types()
    adata.X, adata.obsm["X_umap"] = layout(adata.X), corners(2)
    adata.write_h5ad(path := tmp_path / "cells.h5ad")
    expected = cg.evaluate(adata, "label", **QUICK)
    for held in (anndata.experimental.read_lazy(path), anndata.read_h5ad(path, backed="r")):
        result = cg.evaluate(held, "label", **QUICK)
        assert silhouette(result) == pytest.approx(silhouette(expected))
        assert result.clusters["markers"].equals(expected.clusters["markers"])
        assert share_right(reloaded(result).assign(held).labels) == 1


def test_damaged_genes_beside_the_axes_are_refused():
    adata = three_types()
    adata.X, adata.obsm["X_pca"] = sparse.csr_matrix(adata.X), corners()
    adata.X.indices[-1] = 2_000_000_000
    with pytest.raises(cg.InputError, match="damaged"):
        cg.evaluate(adata, "label")
