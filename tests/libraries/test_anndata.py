"""Each part of an AnnData comes from its place, in memory or in a file."""

import json
import pickle

import anndata
import numpy as np
import pandas as pd
import pytest
from samples import cells, every_score, notes_of
from sklearn.neighbors import kneighbors_graph

import clustergauge as cg

MARKERS = [["G0", "G1"], ["G2", "G3"], ["G4", "G5"]]
ONE_SCORE = {"scores": ["calinski_harabasz"]}


@pytest.fixture
def adata():
    axes, labels, counts, names = cells()
    obs = pd.DataFrame(
        {"leiden": pd.Categorical(labels.astype(str)), "sample": np.where(labels == 2, "s2", "s1")},
        [f"cell{row}" for row in range(300)],
    )
    obsm = {"X_pca": axes, "X_umap": axes[:, :2] * 3, "X_scvi": axes[:, :3]}
    return anndata.AnnData(counts, obs, pd.DataFrame(index=names), obsm=obsm)


def markers_of(result):
    return result.clusters["markers"].map(sorted).tolist()


def test_each_part_comes_from_its_place_and_nothing_changes(adata):
    before = pickle.dumps(adata)
    result = cg.evaluate(adata, "leiden", batch="sample", **ONE_SCORE)
    assert every_score(result) == every_score(
        cg.evaluate(adata.obsm["X_pca"], adata.obs["leiden"], **ONE_SCORE)
    )
    assert result.space["use_rep"] == "X_pca" and markers_of(result) == MARKERS
    assert result.batch["follows"] and not result.clusters["traits"].map(len).any()
    assert result.points.index.equals(adata.obs_names)
    assert (result._picture.map.points == adata.obsm["X_umap"]).all()
    assert pickle.dumps(adata) == before


def test_a_graph_is_taken_from_obsp_by_its_key(adata):
    adata.obsp["distances"] = kneighbors_graph(adata.obsm["X_pca"], 10, mode="distance")
    found = cg.search(adata, neighbors="distances", scores=[], stability=False)
    assert found.best.n_clusters == 3 and "your own" in notes_of(found.best)["neighbour_graph"]
    with pytest.raises(cg.InputError, match="It has 'distances'"):
        cg.search(adata, neighbors="distance")


def test_a_view_another_space_and_raw_counts(adata):
    adata.raw, adata.X = adata, adata.X.toarray() - 0.5
    view = adata[:200]
    result = cg.evaluate(view, "leiden", use_rep="scvi", map="pca", scores=[])
    assert view.is_view and len(result.space["columns"]) == 3 and result._picture.map.titles[0] == "X_pca 1"
    assert markers_of(result) == MARKERS and "raw_markers" in notes_of(result)
    assert result.clusters["marker_stats"][0][0]["above"] == 0
    genes = cg.evaluate(adata, "leiden", use_rep="X", columns=["G0", "G2", "G4"], scores=[])
    assert genes.space["columns"] == ["G0", "G2", "G4"]


def test_a_file_whole_or_backed(adata, run):
    adata.X = adata.X.tocsc()
    adata.write_h5ad("cells.h5ad")
    assert (
        markers_of(cg.evaluate(anndata.read_h5ad("cells.h5ad", backed="r")[::2], "leiden", scores=[]))
        == MARKERS
    )
    adata.obs["suggested"] = cg.evaluate(adata, "leiden", scores=[]).points["suggested_cluster"]
    adata.write_h5ad("again.h5ad")
    del adata.obs["suggested"]
    flags = "--labels leiden --batch sample --scores calinski_harabasz --json --out cells.csv"
    status, output, errors = run("score", "cells.h5ad", *flags.split())
    assert status == 0, errors
    assert (
        json.loads(output)["clusters"]
        == cg.evaluate(adata, "leiden", batch="sample", **ONE_SCORE).to_dict()["clusters"]
    )
    written = pd.read_csv("cells.csv")
    assert written["obs_names"].tolist() == adata.obs_names.tolist() and not written["misfiled"].any()


def test_mistakes_say_how_to_mend_them(adata, run):
    import h5py

    with pytest.raises(cg.InputError, match="It has 'X_pca', 'X_umap', 'X_scvi'"):
        cg.evaluate(adata, "leiden", use_rep="X_harmony")
    with pytest.raises(cg.InputError, match="Did you mean 'leiden'"):
        cg.evaluate(adata, "leiden_1")
    with pytest.raises(cg.InputError, match="obsm"):
        cg.metrics.silhouette_score(adata, adata.obs["leiden"])
    h5py.File("other.h5", "w").close()
    adata.write_h5ad("cut.h5ad")
    with open("cut.h5ad", "r+b") as file:
        file.truncate(5000)
    for name, wanted in (("other.h5", "no AnnData"), ("cut.h5ad", "damaged")):
        status, _, errors = run("score", name, "--labels", "leiden")
        assert status == 2 and wanted in " ".join(errors.split())


def test_later_cells_are_assigned_on_the_same_axes_or_by_gene(adata, run):
    cg.evaluate(adata[:150], "leiden", scores=[]).save("axes.cgm")
    adata[150:].copy().write_h5ad("later.h5ad")
    status, output, errors = run("assign", "axes.cgm", "later.h5ad", "--json", "--out", "cells.csv")
    assert status == 0 and "same_axes" in output, errors
    written = pd.read_csv("cells.csv")
    assert np.mean(written["cluster"] == written["leiden"]) > 0.95
    cg.evaluate(adata[:150], "leiden", use_rep="X", scores=[]).save("genes.cgm")
    model = cg.load("genes.cgm")
    assert model.assign(adata[150:, ::-1]).points.equals(model.assign(adata[150:]).points)
    with pytest.raises(cg.InputError, match="no column 'G0'"):
        model.assign(adata[150:, 1:])
