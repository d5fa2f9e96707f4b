"""`evaluate`, `refine`, `compare`, `search` and `choose_k`."""

from collections.abc import Iterable, Mapping
from typing import Any, Unpack

from .._base import alerts
from .._base.errors import InputError
from .._base.types import Estimator, Labeling
from ..compute import blocks
from ..judge import refining
from ..judge.assessment import assess
from ..judge.choose.comparing import Comparison
from ..judge.choose.counts.counting import Counting
from ..judge.choose.counts.opening import CountOptions, checked_counts, open_counts
from ..judge.choose.grid import open_search
from ..judge.choose.recommending import recommend
from ..judge.choose.searching import Search
from ..judge.inheriting import with_inherited_ids
from ..judge.opening import open_study
from ..judge.options import Options, SearchOptions
from .calls import call_of, labeling_name, shown, taking
from .keywords import EvaluateKeywords, HintedKeywords, SearchKeywords
from .lineage import with_previous
from .results import Evaluation, Ranking, evaluation_of, ranking_of


@taking(Options, without=("hints",))
def evaluate(X: Any, labels: Labeling, **options: Unpack[EvaluateKeywords]) -> Evaluation:
    """Say which clusters to trust, what is in each, and which rows are in the wrong one.

    Parameters
    ----------
    X : array, sparse matrix, table, AnnData or Dask array
        Of a table from pandas, Polars, Arrow or xarray, the measurements are used. Rows that miss one, or
        have a masked value, are skipped, except under Gower's distance.
        An AnnData's labels and batch are named in its ``obs``.
    labels : vector, column name, or scikit-learn clusterer or pipeline
        -1 is noise, and a row with no label is skipped. A Series is matched to the rows by its index, as are
        the other arguments that have an entry for each row. A model that was fitted to these rows is judged
        by the labels that it has; any other is copied and fitted in the chosen space. A pipeline is
        scored on the output of its last transformer.
    truth : vector or column name, optional
        True labels to score against.
    metric : str or callable
        Any distance that `metrics.silhouette_score` takes. "gower" also measures categories and keeps rows
        with missing values. It is the default for a table with categories and no numbers.
    scale : {"none", "standard", "robust"}
        Divide each centred column by nothing, its standard deviation, or its interquartile range.
    noise : {"exclude", "cluster", "singletons"}
        How the classic scores treat noise. DISCO and DBCV have their own rules for it.
    noise_label : label or list of labels, optional
        What else marks noise in the given labels and the truth, such as 0 from R. Results show it as -1.
    scores : list of str or "all", optional
        Compute these, whatever they cost. By default, those of the usual scores that are affordable.
    rng : int or numpy.random.Generator
        The seed of every sample, and of a clusterer that has none.
    n_jobs : int, optional
        Threads to use; by default, all that the process is allowed. Results do not depend on it.
    columns, ignore : list, optional
        The columns to use, and to leave out: names for a DataFrame, numbers for an array.
    lat, lon : column, optional
        Use only these coordinates, in degrees, with great-circle distance.
    exact : bool
        Never estimate the silhouette or Gamma, however long it takes.
    stability : bool
        Also recluster resamples to see which clusters survive. Needs a clusterer.
    describe : texts, table, column names, AnnData or (matrix, names), optional
        One entry for each row, which is never measured. Free text gives keywords and examples, and named
        numbers give markers. A table's unmeasured columns, and an AnnData's genes, are used by default.
    batch : vector or column name, optional
        The sample, site or source of each row, which the clusters should not follow.
    map : array of two columns, two column names, or a key of ``obsm``, optional
        Your own coordinates for the picture. An AnnData's ``X_umap`` is the default.
    use_rep : str, optional
        The key of an AnnData's ``obsm`` to measure, or "X". By default, the space in which its
        ``uns["neighbors"]`` were found, and else ``X_pca`` if it is there.
    column_weights : dict, optional
        Under Gower's distance, a weight by column name. The others have 1.
    log : list, optional
        The columns to measure as log(1 + x). Profiles stay in your units.
    sample_weight : vector or column name, optional
        How much each row counts. A whole weight is that many copies of the row in scores, shares and
        profiles. The verdict counts each row once.
    neighbors : sparse matrix, or a key of an AnnData's ``obsp``, optional
        Your own graph of the distances from each row to its neighbours. The hierarchy of groups is then
        found in it, and so are the statuses, ratings and Leiden's candidates. Of the scores, only
        modularity and conductance use it.
    names : dict or Series, optional
        Your own title for each label that should have one. It reaches every output, and a saved model.
    previous : Model, Evaluation, labels or column name, optional
        An earlier clustering, in any form that `match` takes. A cluster that carries on keeps its id and its
        name, and any other gets an id that was never used. ``names`` then refers to those ids, and the
        result's ``lineage`` says what changed.

    Examples
    --------
    >>> import clustergauge as cg
    >>> X, truth = cg.datasets.make_lanes(7283, rng=0)
    >>> result = cg.evaluate(X, cg.DBSCAN(eps=0.35, min_samples=600), scale="standard")
    >>> result.n_clusters, result.verdict, round(result.scores["silhouette"].value, 2)
    (3, 'clear', 0.92)
    """
    settings = Options(**options)
    name = labeling_name(labels, settings)
    with blocks.threads(settings.n_jobs), alerts.collecting() as warnings:
        study, [candidate] = open_study(X, {name: labels}, settings, warnings)
        candidate = with_inherited_ids(with_previous(study, X), candidate.fitted())
        result = assess(study, candidate, candidate.stability(study.seed) if settings.stability else None)
    return evaluation_of(result, call_of("evaluate", f"X, {shown(labels, 'labels')}", settings))


@taking(Options)
def refine(X: Any, labels: Labeling, **options: Unpack[HintedKeywords]) -> Evaluation:
    """Mend a clustering: merge, split and dissolve clusters, and move misfiled rows, until nothing helps.

    A step is taken only if it brings the clusters nearer to the data's own groups. A cluster that is left
    alone keeps its label, as does the largest side of a split. The result evaluates the new labels.
    Its ``changes`` says what was done, and its ``points`` has each row's ``cluster_before``.

    Parameters
    ----------
    X : array, sparse matrix, table or AnnData
    labels : vector, column name, or scikit-learn clusterer or pipeline
    truth, metric, scale, noise, noise_label, scores, rng, n_jobs, columns, ignore, lat, lon, exact
        As in `evaluate`. The truth is reported but plays no part in the mending.
    describe, batch, map, use_rep, column_weights, log, sample_weight, neighbors, names, previous
        As in `evaluate`.
    hints
        As in `search`. Clusters are also merged and split to follow them.
    stability : bool
        This must be False, since no clusterer gives the new labels.

    Examples
    --------
    >>> import clustergauge as cg
    >>> X, lanes = cg.datasets.make_lanes(2000, rng=0)
    >>> better = cg.refine(X, lanes.clip(max=1), scale="standard")
    >>> better.n_clusters, better.changes["action"].tolist()
    (3, ['split'])
    """
    settings = Options(**options)
    if settings.stability:
        raise InputError(
            "Stability comes from clustering again, but no clusterer gives refined labels. Omit it."
        )
    name = labeling_name(labels, settings)
    with blocks.threads(settings.n_jobs), alerts.collecting() as warnings:
        study, [candidate] = open_study(X, {name: labels}, settings, warnings)
        result = refining.refine(with_previous(study, X), candidate.fitted())
    return evaluation_of(result, call_of("refine", f"X, {shown(labels, 'labels')}", settings))


@taking(Options)
def compare(X: Any, candidates: Mapping[Any, Labeling], **options: Unpack[HintedKeywords]) -> Ranking:
    """Recommend one of several clusterings of the same data, and say why.

    Parameters
    ----------
    X : array, sparse matrix, table or AnnData
    candidates : dict
        A name for each vector of labels, column name, clusterer or pipeline.
    truth, metric, scale, noise, noise_label, scores, rng, n_jobs, columns, ignore, lat, lon, exact, stability
        As in `evaluate`. The truth is reported but plays no part in the choice.
    describe, batch, map, use_rep, column_weights, log, sample_weight, neighbors, names, previous
        As in `evaluate`.
    hints
        As in `search`. They weigh in the choice, and change no candidate.

    Examples
    --------
    >>> import clustergauge as cg
    >>> X, lanes = cg.datasets.make_lanes(2000, rng=0)
    >>> one_lost = lanes.clip(max=1) - 2 * (lanes == 2)
    >>> cg.compare(X, {"one lost": one_lost, "three": lanes}, scale="standard").best.name
    'three'
    """
    settings = Options(**options)
    if not isinstance(candidates, Mapping) or not candidates:
        raise InputError("candidates must be a dict that gives each labeling or clusterer a name.")
    specs = {str(name): spec for name, spec in candidates.items()}
    if len(specs) < len(candidates):
        raise InputError("Two candidates' names are the same as text. Give each its own name.")
    with blocks.threads(settings.n_jobs), alerts.collecting() as warnings:
        study, opened = open_study(X, specs, settings, warnings)
        found = recommend(Comparison(with_previous(study, X), opened))
    arguments = ", ".join(f"{name!r}: {shown(spec, 'labels')}" for name, spec in specs.items())
    return ranking_of(found, call_of("compare", f"X, {{{arguments}}}", settings))


@taking(SearchOptions)
def search(X: Any, **options: Unpack[SearchKeywords]) -> Ranking:
    """Try many clusterings, recommend one, and say whether the data has clusters at all.

    Parameters
    ----------
    X : array, sparse matrix, table or AnnData
    truth, metric, scale, noise, noise_label, scores, rng, n_jobs, columns, ignore, lat, lon, exact, stability
        As in `evaluate`. The truth is reported but plays no part in the choice.
    describe, batch, map, use_rep, column_weights, log, sample_weight, neighbors, names, previous
        As in `evaluate`.
    hints : vector, column name, or Series or mapping by row id, optional
        The classes of a few rows. A blank or -1 means unknown. They need not cover every class, and some
        may be wrong. They weigh in the rating, and name the clusters where they are plain. Unless you give
        ``methods`` or an ``estimator``, the best candidates are also merged and split to follow them.
    methods : list of {"dbscan", "hdbscan", "kmeans", "ward", "gmm", "leiden", "consensus", "latent_classes"}
        By default all that can win on such data, or none if there is an ``estimator``.
    min_clusters, max_clusters : int
        The range of cluster counts. There is no upper limit by default.
    min_eps, max_eps : float or str, optional
        The range of DBSCAN's ``eps``.
    min_coverage : float
        The least share of rows that must be in clusters.
    min_cluster_size : int
        The fewest rows that any cluster may have.
    estimator, grid : scikit-learn clusterer and dict, optional
        Your own clusterer or pipeline, and the values to try for each of its parameters.

    Examples
    --------
    >>> import clustergauge as cg
    >>> ranking = cg.search(cg.datasets.make_lanes(600, rng=0)[0], scale="standard")
    >>> ranking.verdict, ranking.best.n_clusters
    ('clear', 3)
    """
    settings = SearchOptions(**options)
    with blocks.threads(settings.n_jobs), alerts.collecting() as warnings:
        study, own = open_search(X, settings, warnings)
        found = recommend(Search(with_previous(study, X), settings, own))
    return ranking_of(found, call_of("search", "X", settings))


@taking(Options)
def choose_k(
    X: Any,
    counts: Iterable[int] | None = None,
    estimator: Estimator | None = None,
    **options: Unpack[HintedKeywords],
) -> Ranking:
    """Choose the number of clusters for k-means or your own estimator, beside what the classic rules say.

    The result's ``votes`` has our count and then each rule's, ``by_k`` has their curves, and `plot` draws
    them. If the data shows no separate groups and ``counts`` starts at 1 or 2, our count is 1.

    Parameters
    ----------
    X : array, sparse matrix, table or AnnData
    counts : iterable of int
        Up to 500 numbers of clusters to try. By default, 1 to 20.
    estimator : scikit-learn clusterer or pipeline, optional
        Any that has ``n_clusters`` or ``n_components``. By default, k-means with three starts.
    truth, metric, scale, noise, noise_label, scores, rng, n_jobs, columns, ignore, lat, lon, exact, stability
        As in `evaluate`. Each of ``scores`` gets a curve in ``by_k``, and a vote unless it needs the truth.
    describe, batch, map, use_rep, column_weights, log, sample_weight, neighbors, names, previous
        As in `evaluate`.
    hints
        As in `search`. They weigh in our choice, and change no candidate.

    Examples
    --------
    >>> import clustergauge as cg
    >>> ranking = cg.choose_k(cg.datasets.make_lanes(600, rng=0)[0], range(1, 8), scale="standard")
    >>> ranking.best.n_clusters, ranking.votes["elbow"], len(ranking.by_k)
    (3, 3, 7)
    """
    settings, wanted = CountOptions(**options, estimator=estimator), checked_counts(counts)
    with blocks.threads(settings.n_jobs), alerts.collecting() as warnings:
        study, own = open_counts(X, wanted, settings, warnings)
        found = recommend(Counting(with_previous(study, X), settings, wanted, own))
    typed = repr(counts) if isinstance(counts, range) else shown(wanted, "counts")
    return ranking_of(found, call_of("choose_k", "X" if counts is None else f"X, {typed}", settings))
