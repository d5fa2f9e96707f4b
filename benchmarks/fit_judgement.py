"""Fit the rule for sound clusters and the quality: fit_judgement.py CACHE FOLDER [FOLDER ...].

It prints ``SOUND`` for ``separation/tuned.py`` and ``FITTED`` for ``diagnosis/quality.py``, fitted to all the
tasks of ``judged_tasks.py``. Each fold is also scored by a fit to the other folds. If ``fit_hierarchy.py``
has used the same CACHE, the hierarchy's coefficients have not seen a set's family either. CACHE keeps each
task's figures, so delete its folder ``judged`` when those change.
"""

import multiprocessing
import pickle
import sys
import warnings
import zlib
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from broad_tasks import FOLDS, family_of
from judged_tasks import REAL, judged_tasks, labelings_of
from scipy import sparse
from scipy.stats import spearmanr
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

import clustergauge as cg
from clustergauge.compute import blocks
from clustergauge.data.labels.codes import encode
from clustergauge.diagnosis.quality import Calibration, estimate, spreads
from clustergauge.diagnosis.status import cluster_figures
from clustergauge.hierarchy import coefficients
from clustergauge.hierarchy.agreement import match
from clustergauge.hierarchy.majority import one_hot
from clustergauge.judge.judging import judged_of
from clustergauge.judge.opening import open_study
from clustergauge.judge.options import Options
from clustergauge.judge.refining import mended
from clustergauge.neighbors.graph import graph_of
from clustergauge.separation.tuned import OfCluster

WEIGHTS = {"whole": 3, "drawn": 1}  # A generated set weighs 0.5.
GOOD_WEIGHT = 1.3  # To doubt a good cluster is this much worse than to trust a bad one.
FEWEST_ROWS = 20  # of a cluster whose status is scored
GOOD, BAD = (
    0.75,
    0.6,
)  # A good cluster and its class share more than the first, and a bad one under the second.
OWN, OWN_WEIGHT = ("own groups", "refined"), 3  # Users see the quality of such labelings most often.
DBCV_ROWS = 3000
OUTSIDE = 0.1  # the share of the truths on each side of the interval


def study_of(task):
    return open_study(task.X, {"none": np.zeros(len(task.X), int)}, Options(**task.space), [])[0]


def against_classes(task, clusters):
    """Return the adjusted Rand index, each cluster's purity, and the part that it holds of its main class."""
    if task.y is None:
        return 0.0, 1.0, 0.0
    y = task.y.astype(int)
    y[y < 0] = y.max() + 1 + np.arange(np.sum(y < 0))
    known = (task.y >= 0) | (task.kind in REAL)  # A generated set's background may fairly be in any cluster.
    table = sparse.csr_array(one_hot(clusters.codes[known], clusters.n_clusters).T @ one_hot(y[known]))
    most = np.ravel(table.max(axis=1).toarray())
    part = most / np.bincount(y)[np.ravel(table.argmax(axis=1))]
    return max(match(y[known], clusters.codes[known]), 0), most / table.sum(axis=1).clip(1), part


def peers_of(task, study, clusters):
    """The scores that people use today to say how good a clustering is."""
    graph, members = graph_of(study.space), one_hot(clusters.codes)
    shares = members.T @ graph.sum(axis=1) / graph.sum()
    X, metric = study.space.distance.embed.scaled(task.X), task.space["metric"]
    rows = np.random.default_rng(0).permutation(len(X))[:DBCV_ROWS]
    return {
        "silhouette": cg.metrics.silhouette_score(X, clusters.codes, metric=metric),
        "modularity": (members.T @ graph @ members).trace() / graph.sum() - shares @ shares,
        "DBCV": cg.metrics.dbcv_score(X[rows], clusters.codes[rows], metric=metric),
    }


def tables_of(fold, task, pool):
    """Return a task's figures and truths: a line for each labeling, and a line for each cluster."""
    study, lines, tables = study_of(task), [], []
    labelings = labelings_of(task, study.space) | pool
    # A search or a mending ends near the data's own groups, which must not flatter their quality.
    start = encode(labelings["kmeans_few"]).partition("exclude")
    examined = judged_of(study, start).examined
    if len(examined.rows) == len(task.X):
        labelings["own groups"] = examined.structure.groups
    if task.kind in REAL:
        labelings["refined"] = mended(study, start)[1].ids
    for name, labels in labelings.items():
        if (clusters := encode(labels).partition("exclude")).n_clusters < 2:
            continue
        judged, (ari, purity, part) = judged_of(study, clusters), against_classes(task, clusters)
        about = {"task": task.name, "kind": task.kind, "fold": fold, "labeling": name}
        about["has_groups"] = judged.comparison.structure.has_groups
        peers = peers_of(task, study, clusters) if task.kind == "whole" else {}
        found = {"ari": ari, "verdict": judged.judgement.verdict, "sound_share": judged.judgement.sound_share}
        found |= {
            "agreement": judged.comparison.agreement,
            "persistence": judged.comparison.structure.persistence,
        }
        lines.append(about | found | peers)
        figures = OfCluster(*cluster_figures(judged.comparison).T)._asdict()
        truths = {"size": clusters.sizes, "purity": purity, "part": part}
        tables.append(
            pd.DataFrame(about | figures | truths | {"status": [d.status for d in judged.diagnoses]})
        )
    return pd.DataFrame(lines), pd.concat(tables)


def cached_tables(job):
    cache, fold, task, pool = job
    path = cache / "judged" / f"{zlib.crc32(task.name.encode()):08x}.pickle"
    if not path.exists():
        unseen = pickle.loads(fits.read_bytes()) if (fits := cache / "families.pickle").exists() else {}
        with mock.patch.object(coefficients, "FITTED", unseen.get(family_of(task), coefficients.FITTED)):
            path.write_bytes(pickle.dumps(tables_of(fold, task, pool)))
    return pickle.loads(path.read_bytes())


def in_parallel(work, jobs):
    """Return the joined tables of all jobs. Most are small, so processes share them better than threads."""
    with threadpool_limits(1), blocks.threads(1), multiprocessing.get_context("fork").Pool() as pool:
        return [pd.concat(part, ignore_index=True) for part in zip(*pool.imap(work, jobs), strict=True)]


def for_fitting(table):
    """Leave out what no user has, which is the true classes of a real set, and what needs no fit."""
    is_unseen = table["kind"].isin(REAL) & table["labeling"].isin(["classes", "planted"])
    is_trivial = table["kind"].str.contains("no groups|small groups") | (table["labeling"] == "shuffled")
    return table[table["has_groups"] & ~is_unseen & ~is_trivial].copy()


def weights_of(table, *within):
    return table["kind"].map(WEIGHTS).fillna(0.5) / table.groupby(["task", *within])["kind"].transform("size")


def with_truth(clusters):
    least = clusters[["purity", "part"]].min(axis=1)
    tests = clusters["purity"] < 0.5, clusters["part"] < 0.5, least >= GOOD, least < BAD
    truth = np.select(tests, ["mixed", "piece", "good", "half"], "")
    return clusters.assign(truth=truth, is_good=truth == "good")[
        (truth != "") & (clusters["size"] >= FEWEST_ROWS)
    ]


def fit_sound(clusters):
    weights = weights_of(clusters, "is_good") * np.where(clusters["is_good"], GOOD_WEIGHT, 1)
    model = LogisticRegression(C=10, fit_intercept=False, solver="newton-cholesky")
    model.fit(clusters[list(OfCluster._fields)].to_numpy(), clusters["is_good"], weights / weights.mean())
    return OfCluster(*model.coef_[0].round(2).tolist())


def quality_weights(lines):
    return weights_of(lines) * np.where(lines["labeling"].isin(OWN), OWN_WEIGHT, 1)


def fit_discount(lines):
    """By least squares, in which the estimate is linear."""
    doubt, excess = lines["agreement"] * (1 - lines["persistence"]), lines["agreement"] - lines["ari"]
    weights = quality_weights(lines) * doubt
    return round(float(weights @ excess / (weights @ doubt)), 2)


def held_out(table, fit, predict, fields):
    found = pd.Series(np.nan, table.index)
    for fold in range(FOLDS):
        own = table["fold"] == fold
        found[own] = predict(table.loc[own, list(fields)].to_numpy(), fit(table[~own]))
    return found


def report_statuses(clusters):
    clusters = with_truth(for_fitting(clusters)).query("labeling != 'damaged'")
    clusters["sound"] = held_out(clusters, fit_sound, np.dot, OfCluster._fields) > 0
    k_means = clusters[clusters["labeling"].isin(["kmeans_few", "kmeans_true_k", "kmeans_many"])]
    shares = k_means.groupby(["kind", "truth", "task"])["sound"].mean().groupby(["kind", "truth"]).mean()
    print("The share of k-means' clusters that are sound, on families that the fit did not see:")
    print(shares.unstack().round(2).to_string(), f"\nSOUND = {fit_sound(clusters)}\n")


def report_quality(lines):
    lines = for_fitting(lines)
    fields = "agreement", "persistence"
    lines["quality"] = quality = held_out(lines, fit_discount, lambda own, fit: estimate(*own.T, fit), fields)
    is_real, scales = lines["kind"].isin(REAL), np.array(spreads(quality)).clip(1e-9) * [[-1], [1]]
    errors, weights = (
        ((lines["ari"] - quality).to_numpy() / scales)[:, is_real],
        quality_weights(lines)[is_real],
    )
    reach = [np.quantile(each, 1 - OUTSIDE, weights=weights, method="inverted_cdf") for each in errors]
    ends = [(quality + far * scale).clip(0, 1) for far, scale in zip(reach, scales, strict=True)]
    lines = lines.assign(bias=lines["quality"] - lines["ari"], inside=lines["ari"].between(*ends))
    lines = lines.assign(
        error=lines["bias"].abs(), width=ends[1] - ends[0], range=(quality * 5).clip(0, 4).astype(int) / 5
    )
    print("The quality, on families that the fit did not see:")
    for by, some in (
        ("kind", lines),
        ("labeling", lines[lines["kind"] == "whole"]),
        ("range", lines[is_real]),
    ):
        table = some.groupby(by)[["bias", "error", "inside", "width"]].mean()
        table["rank correlation"] = some.groupby(by).apply(
            lambda each: spearmanr(each["ari"], each["quality"])[0]
        )
        print(table.round(3).to_string())
    whole = lines.loc[lines["kind"] == "whole", ["ari", "quality", "silhouette", "modularity", "DBCV"]]
    print(f"Rank correlations with the truth, over {len(whole)} labelings of the whole sets:")
    print(whole.corr("spearman")["ari"][1:].round(2).to_string())
    print(f"FITTED = {Calibration(fit_discount(lines), *np.round(reach, 2).tolist())}\n")


def verdict_figures(lines):
    """How often the verdict is right, by the constants in use."""
    is_null, is_real = lines["kind"].str.startswith("no groups"), lines["kind"].isin(REAL)
    found = lines[~lines["labeling"].isin(["classes", "planted", "damaged"])]
    cases = {
        "no groups: not none": lines[is_null]["verdict"] != "none",
        "shuffled: not none": lines[lines["labeling"] == "shuffled"]["verdict"] != "none",
        "real, ARI from 0.35: none": found[is_real & (found["ari"] >= 0.35)]["verdict"] == "none",
        "real, ARI from 0.85: clear": found[is_real & (found["ari"] >= 0.85)]["verdict"] == "clear",
        "real, ARI under 0.35: clear": found[is_real & (found["ari"] < 0.35)]["verdict"] == "clear",
    }
    for kind, own in lines[~is_null & ~is_real & (lines["labeling"] == "classes")].groupby("kind"):
        cases[f"{kind}: classes clear"] = own["verdict"] == "clear"
    return pd.Series({name: each.mean() for name, each in cases.items()})


def main(cache, *folders):
    warnings.simplefilter("ignore")
    (cache := Path(cache)).joinpath("judged").mkdir(parents=True, exist_ok=True)
    lines, clusters = in_parallel(cached_tables, ((cache, *each) for each in judged_tasks(folders)))
    report_statuses(clusters)
    report_quality(lines)
    print("The share of labelings with each verdict:", verdict_figures(lines).round(3).to_string(), sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) > 2 else sys.exit(__doc__)
