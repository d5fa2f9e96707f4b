"""Slow reference versions of the kernels, written from the definitions, with no import from the package."""

import itertools
import math
from collections import Counter

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from scipy.stats import hypergeom


def distances(X, metric="euclidean", **options):
    X = np.asarray(X, np.float64)
    if metric == "haversine":
        lat, lon = X[:, :1], X[:, 1:]
        inner = np.sin((lat - lat.T) / 2) ** 2 + np.cos(lat) * np.cos(lat.T) * np.sin((lon - lon.T) / 2) ** 2
        return 2 * np.arcsin(np.sqrt(np.minimum(inner, 1)))
    if metric == "seuclidean":
        options.setdefault("V", X.var(axis=0, ddof=1))
    if metric == "mahalanobis":
        options.setdefault("VI", np.linalg.inv(np.cov(X.T)))
    D = cdist(X, X, {"manhattan": "cityblock"}.get(metric, metric), **options)
    if metric in ("cosine", "correlation"):
        D[np.isnan(D)] = 1  # a row with no direction
        D[D < 1e-15] = 0
    np.fill_diagonal(D, 0)
    return D


def rho(u, v):
    return 0.0 if u == v else (u - v) / max(u, v)


def clusters_of(labels):
    return [np.flatnonzero(labels == label) for label in np.unique(labels)]


def silhouettes(D, labels):
    groups = clusters_of(labels)
    means = np.column_stack([D[:, group].mean(axis=1) for group in groups])
    values = np.zeros(len(labels))
    for own, group in enumerate(groups):
        for i in group if len(group) > 1 else ():
            values[i] = rho(np.delete(means[i], own).min(), means[i, own] * len(group) / (len(group) - 1))
    return values


def calinski_harabasz(X, labels):
    groups = [X[group] for group in clusters_of(labels)]
    between = sum(len(rows) * ((rows.mean(axis=0) - X.mean(axis=0)) ** 2).sum() for rows in groups)
    within = sum(((rows - rows.mean(axis=0)) ** 2).sum() for rows in groups)
    return between / (len(groups) - 1) / (within / (len(X) - len(groups))) if within else 1.0


def davies_bouldin(X, labels, q=1):
    groups = [X[group] for group in clusters_of(labels)]
    centres = [rows.mean(axis=0) for rows in groups]
    radii = [np.mean(np.linalg.norm(rows - rows.mean(axis=0), axis=1) ** q) ** (1 / q) for rows in groups]
    apart = cdist(centres, centres)
    apart[apart == 0] = np.inf
    return (np.add.outer(radii, radii) / apart).max(axis=1).mean()


def dunn(D, labels):
    same = labels[:, None] == labels
    return D[~same].min() / D[same].max()


def centroid_indices(X, labels):
    """Return the classic indices that measure from centroids, by name."""
    groups, k, mean = clusters_of(labels), len(set(labels)), X.mean(axis=0)
    centres = np.array([X[group].mean(axis=0) for group in groups])
    apart, to_centres = cdist(centres, centres)[np.triu_indices(k, 1)], cdist(X, centres)
    radii = [to_centres[group, own] for own, group in enumerate(groups)]
    others = [np.delete(to_centres[group], own, axis=1).min(axis=1) for own, group in enumerate(groups)]
    inertia, varies = sum((each**2).sum() for each in radii), np.ptp(X, axis=0) > 0
    between = sum(len(group) * (centre - mean) ** 2 for group, centre in zip(groups, centres, strict=True))
    parts = [max(0, len(own) - (own / other).sum()) for own, other in zip(radii, others, strict=True)]
    return {
        "inertia": inertia,
        "ball_hall": np.mean([(each**2).mean() for each in radii]),
        "pbm": (cdist(X, [mean]).sum() / sum(map(sum, radii)) * apart.max() / k) ** 2,
        "ratkowsky_lance": math.sqrt(np.mean(between[varies] / ((X - mean) ** 2).sum(axis=0)[varies]) / k),
        "ray_turi": inertia / len(X) / apart.min() ** 2,
        "wemmert_gancarski": sum(parts) / len(X),
    }


def pair_indices(D, labels):
    """Return the classic indices that compare the distances within clusters with those between, by name."""
    first, second = np.triu_indices(len(D), 1)
    lengths, is_between = D[first, second], labels[first] != labels[second]
    within, between, rising = lengths[~is_between], lengths[is_between], np.sort(lengths)
    least, greatest = rising[: len(within)].sum(), rising[-len(within) :].sum()
    shorter, longer = (
        sum(int(order(each, between).sum()) for each in within) for order in (np.less, np.greater)
    )
    return {
        "c_index": (within.sum() - least) / (greatest - least),
        "gamma": (shorter - longer) / (shorter + longer),
        "mcclain_rao": within.mean() / between.mean(),
        "point_biserial": np.corrcoef(lengths, is_between)[0, 1],
    }


def inertia(X, labels):
    return sum(((X[group] - X[group].mean(axis=0)) ** 2).sum() for group in clusters_of(labels))


def is_hartigan_optimum(X, labels):
    """Return whether no move of one row, from a cluster that it does not empty, lowers the inertia."""
    moves = itertools.product(np.flatnonzero(np.bincount(labels)[labels] > 1), np.unique(labels))
    moved = (np.where(np.arange(len(X)) == row, other, labels) for row, other in moves)
    return (
        min((inertia(X, each) for each in moved), default=np.inf) >= inertia(X, labels) * (1 - 1e-8) - 1e-12
    )


def prediction_strength(own, predicted):
    shares = (
        np.mean([predicted[i] == predicted[j] for i, j in itertools.combinations(group, 2)])
        for group in clusters_of(own)
        if len(group) > 1
    )
    return min(shares)


def dbscan(D, eps, min_samples, weights=None):
    near = eps >= D
    core = near @ (np.ones(len(D)) if weights is None else weights) >= min_samples
    labels, number = np.full(len(D), -1), 0
    for seed in np.flatnonzero(core):
        if labels[seed] == -1:
            frontier = np.array([seed])
            labels[seed] = number
            while len(frontier):
                reached = near[frontier].any(axis=0) & (labels == -1)
                labels[reached], frontier = number, np.flatnonzero(reached & core)
            number += 1
    return labels, core


def connectivity(D, min_points):
    """Return the core distances, and the minimax mutual reachability distance between every two rows."""
    core = np.sort(D, axis=1)[:, min_points - 1]
    heaviest = np.maximum(D, np.maximum.outer(core, core))
    np.fill_diagonal(heaviest, 0)
    for via in range(len(D)):
        heaviest = np.minimum(heaviest, np.maximum.outer(heaviest[:, via], heaviest[via]))
    return core, heaviest


def disco(D, labels, min_points=5):
    core, heaviest = connectivity(D, min_points)
    noise = labels == -1
    groups = [np.flatnonzero(labels == label) for label in np.unique(labels[~noise])]
    if not groups or (len(groups) == 1 and not noise.any()):
        return np.full(len(D), len(groups) - 1.0)
    values = np.zeros(len(D))
    if len(groups) > 1:
        values[~noise] = silhouettes(heaviest[~noise][:, ~noise], labels[~noise])
    elif len(groups[0]) > 1:
        for i in groups[0]:
            values[i] = rho(heaviest[i, noise].min(), heaviest[i, groups[0]].sum() / (len(groups[0]) - 1))
    for i in np.flatnonzero(noise):
        values[i] = min(rho(u, core[g].max()) for g in groups for u in (core[i], heaviest[i, g].min()))
    return values


def prim_in_row_order(reach):
    best, parent, outside, edges = reach[0].copy(), np.zeros(len(reach), int), list(range(1, len(reach))), []
    while outside:
        row = min(outside, key=lambda i: (best[i], i))
        outside.remove(row)
        edges.append((parent[row], row))
        parent[reach[row] < best], best = row, np.minimum(best, reach[row])
    return edges


def kruskal_canonical(reach, delta, rows):
    def order(edge):
        return float(f"{reach[edge]:.11g}"), float(f"{delta[edge]:.11g}"), sorted(rank[list(edge)])

    rank = np.argsort(np.lexsort(rows.T[::-1]))
    group, edges = np.arange(len(reach)), []
    for a, b in sorted(itertools.combinations(range(len(reach)), 2), key=order):
        if group[a] != group[b]:
            group[group == group[b]] = group[a]
            edges.append((a, b))
    return edges


def dbcv(X, delta, labels, ties="canonical"):
    """Return DBCV. ``delta`` is the matrix of distances, or of their squares."""
    groups = [group for group in clusters_of(labels) if len(group) > 1 and labels[group[0]] != -1]
    core, d, sparseness, internal = np.zeros(len(X)), X.shape[1], [], []
    for group in groups:
        for i in group:
            others = delta[i, group][delta[i, group] > 0]
            if len(others):
                core[i] = others.min() * (((others.min() / others) ** d).sum() / (len(group) - 1)) ** (-1 / d)
    reach = np.maximum(delta, np.maximum.outer(core, core))
    for group in groups:
        inside = np.ix_(group, group)
        canonical = ties == "canonical"
        edges = (
            kruskal_canonical(reach[inside], delta[inside], X[group])
            if canonical
            else prim_in_row_order(reach[inside])
        )
        degree = Counter(itertools.chain(*edges))
        inner = [edge for edge in edges if degree[edge[0]] > 1 and degree[edge[1]] > 1]
        sparseness.append(max(reach[inside][edge] for edge in inner or edges))
        internal.append([row for place, row in enumerate(group) if degree[place] > 1 or len(group) == 2])
    total = 0.0
    for own, group in enumerate(groups):
        others = [row for other, rows in enumerate(internal) if other != own for row in rows]
        total += len(group) / len(X) * rho(reach[np.ix_(internal[own], others)].min(), sparseness[own])
    return total


def entropy(labels):
    return -sum(count / len(labels) * math.log(count / len(labels)) for count in Counter(labels).values())


def expected_information(a, b):
    n, total = len(a), 0.0
    for row, column in itertools.product(Counter(a).values(), Counter(b).values()):
        cell = np.arange(1, min(row, column) + 1)
        total += (cell / n * np.log(n * cell / (row * column)) * hypergeom.pmf(cell, n, row, column)).sum()
    return total


def matched_accuracy(a, b):
    table = np.zeros((max(a) + 1, max(b) + 1))
    np.add.at(table, (a, b), 1)
    return table[linear_sum_assignment(table, maximize=True)].sum() / len(a)


def bcubed(a, b):
    both, in_class, in_cluster = Counter(zip(a, b, strict=True)), Counter(a), Counter(b)
    precision = np.mean([both[pair] / in_cluster[pair[1]] for pair in zip(a, b, strict=True)])
    recall = np.mean([both[pair] / in_class[pair[0]] for pair in zip(a, b, strict=True)])
    return 2 / (1 / precision + 1 / recall)


def purity(a, b):
    members = ([true for true, own in zip(a, b, strict=True) if own == cluster] for cluster in set(b))
    return sum(max(Counter(each).values()) for each in members) / len(a)


def label_scores(a, b):
    """Return every score against other labels, for labelings that are not degenerate."""
    pairs = [(a[i] == a[j], b[i] == b[j]) for i, j in itertools.combinations(range(len(a)), 2)]
    in_a, in_b, in_both = sum(x for x, _ in pairs), sum(y for _, y in pairs), sum(x and y for x, y in pairs)
    by_chance = in_a * in_b / len(pairs)
    h_a, h_b = entropy(a), entropy(b)
    shared, expected = h_a + h_b - entropy(list(zip(a, b, strict=True))), expected_information(a, b)
    return {
        "rand": np.mean([x == y for x, y in pairs]),
        "adjusted_rand": (in_both - by_chance) / ((in_a + in_b) / 2 - by_chance),
        "fowlkes_mallows": in_both / math.sqrt(in_a * in_b),
        "mutual_info": shared,
        "normalized_mutual_info": 2 * shared / (h_a + h_b),
        "adjusted_mutual_info": (shared - expected) / ((h_a + h_b) / 2 - expected),
        "homogeneity": shared / h_a,
        "completeness": shared / h_b,
        "v_measure": 2 * shared / (h_a + h_b),
        "variation_of_information": h_a + h_b - 2 * shared,
        "purity": purity(a, b) if len(a) else 1.0,
        "bcubed": bcubed(a, b) if len(a) else 1.0,
        "matched_accuracy": matched_accuracy(a, b),
    }


def nearest_lengths(D, count):
    return np.array([np.sort(np.delete(row, i))[:count] for i, row in enumerate(D)])


def fuzzy_graph(D, count, strong_share=1 / 3, steepest=8):
    """Return the symmetric weights of the fuzzy neighbour graph, for distances with no ties."""
    one_way = np.zeros(D.shape)
    for i, row in enumerate(D):
        others = [j for j in np.argsort(row) if j != i][:count]
        beyond = (row[others] - row[others[0]]) / (row[others[-1]] - row[others[0]])
        rates = np.linspace(0, steepest, 20_001)
        totals = np.exp(-np.outer(rates, beyond)).sum(axis=1)
        one_way[i, others] = np.exp(-rates[np.abs(totals - strong_share * count).argmin()] * beyond)
    return one_way + one_way.T - one_way * one_way.T


def modularity(weights, labels, resolution):
    degrees, same = weights.sum(axis=1), labels[:, None] == labels
    return ((weights - resolution * np.outer(degrees, degrees) / degrees.sum()) * same).sum() / degrees.sum()


def neighbours_kept(D, labels, count):
    nearest = [[j for j in np.argsort(row) if j != i][:count] for i, row in enumerate(D)]
    return np.mean([labels[js] == labels[i] for i, js in enumerate(nearest) if labels[i] >= 0])


def rank_weights(D, count=30):
    """Return the weight of each row's vote for each other, from their ranks in each other's neighbours."""
    n, found = len(D), np.zeros(D.shape)
    lists = [sorted((j for j in range(n) if j != i), key=D[i].__getitem__)[:count] for i in range(n)]
    for i in range(n):
        for rank, j in enumerate(lists[i]):
            back = lists[j].index(i) + 2 if i in lists[j] else 2 * count
            found[i, j] = 1 / math.sqrt((rank + 2) * back)
    return found


def confidence(D, labels):
    """Return each row's share of votes for its own label after two rounds of neighbours' votes alone."""
    weights, trust = rank_weights(D), np.ones(len(D))
    for _ in range(2):
        support = np.array(
            [weights @ (trust * (labels == c)) / np.sum(labels == c) ** 0.3 for c in set(labels)]
        ).T
        own = support[np.arange(len(D)), [list(set(labels)).index(label) for label in labels]]
        trust = np.minimum(1, 2 * own / support.max(axis=1)) + 0.01
    return own / support.sum(axis=1)


def vote(lengths, labels, weights, is_sharp):
    """Return the winning cluster and its share of the vote, given a row's distances to the reference rows."""
    nearest, totals = np.argsort(lengths, kind="stable")[:15], np.zeros(len(weights))
    for rank, row in enumerate(nearest, 2):
        square = (lengths[row] / lengths[nearest[-1]]) ** 2
        divisor = rank**0.5 * (square + 0.01) if is_sharp else square + 1
        totals[labels[row]] += weights[labels[row]] / divisor
    return totals.argmax(), totals.max() / totals.sum()


def gower(table, weights=None):
    """Return Gower's distances between the rows of a DataFrame. Rows that share no column are 1 apart."""
    totals, shared = np.zeros((2, len(table), len(table)))
    for name, column in table.items():
        known, weight = column.notna().to_numpy(), (weights or {}).get(name, 1)
        if column.dtype.kind in "if" or getattr(column.dtype, "ordered", False):
            values = np.where(known, column if column.dtype.kind in "if" else column.cat.codes, np.nan)
            terms = np.abs(values[:, None] - values) / (np.ptp(values[known]) or 1)
        else:
            values = column.astype(str).to_numpy(object)
            terms = values[:, None] != values
        both = known[:, None] & known
        totals, shared = totals + weight * np.where(both, terms, 0), shared + weight * both
    D = np.divide(totals, shared, out=np.ones_like(shared), where=shared > 0)
    np.fill_diagonal(D, 0)
    return D


def class_beliefs(rows, is_discrete, belief, least_variances):
    """Return the responsibilities after one EM step of latent classes, with a prior worth one row."""
    odds = np.tile(belief.mean(axis=0), (len(rows), 1))
    for column, discrete, least in zip(rows.T, is_discrete, least_variances, strict=True):
        known = ~np.isnan(column)
        values = column[known] if discrete else (column[known] - column[known].mean()) / column[known].std()
        for code, weights in enumerate(belief[known].T):
            total = weights.sum() + 1
            if discrete:
                chances = [(weights[values == x].sum() + np.mean(values == x)) / total for x in values]
            else:
                mean = np.average(values, weights=weights)
                variance = (weights @ (values - mean) ** 2 + 1) / total + least
                chances = np.exp(-((values - mean) ** 2) / variance / 2) / np.sqrt(variance)
            odds[known, code] *= chances
    return odds / odds.sum(axis=1, keepdims=True)


def fingerprint(row):
    """Return the sum, over the row's nonzero values, of SplitMix64 of each value's bits and position."""
    total, wrap = 0, 2**64
    for place, value in enumerate(row, 1):
        bits = 0x7FF8 << 48 if math.isnan(value) else int(np.float64(value).view(np.uint64))
        bits = (bits + place * 0x9E3779B97F4A7C15) % wrap
        bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % wrap
        bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % wrap
        total += (bits ^ bits >> 31) * (value != 0)
    return total % wrap


def contracted(weights, parts):
    """The weight between each two parts of a graph."""
    names = range(parts.max() + 1)
    return np.array(
        [[weights[np.ix_(parts == a, parts == b)].sum() * (a != b) for b in names] for a in names]
    )


def ward(X, sizes, count):
    """Join the two clusters that add least to the sum of squares, until ``count`` are left."""
    clusters = [[row] for row in range(len(X))]

    def squares(rows):
        return sizes[rows] @ ((X[rows] - np.average(X[rows], 0, sizes[rows])) ** 2).sum(axis=1)

    while len(clusters) > count:
        pairs = [(a, b) for at, a in enumerate(clusters) for b in clusters[:at]]
        a, b = min(pairs, key=lambda pair: squares(pair[0] + pair[1]) - squares(pair[0]) - squares(pair[1]))
        clusters = [each for each in clusters if each not in (a, b)] + [a + b]
    return np.array([next(at for at, each in enumerate(clusters) if row in each) for row in range(len(X))])


def cluster_figures(X, weights, labels):
    """Each cluster's conductance, and its silhouette by mean squares against the one most linked to it."""
    between, squares, found = contracted(weights, labels), distances(X) ** 2, []
    for label in range(labels.max() + 1):
        own, other = labels == label, labels == between[label].argmax()
        a = np.sqrt(squares[np.ix_(own, own)].sum() / (own.sum() * (own.sum() - 1)))
        b = np.sqrt(squares[np.ix_(own, other)].mean())
        found.append((between[label].sum() / weights[own].sum(), (b - a) / max(a, b)))
    return np.array(found).T


def relations(before, after):
    """The relation of each (side, label) of two labelings of the same rows, with -1 for noise."""
    sizes = Counter([*(("before", a) for a in before), *(("after", b) for b in after)])
    cells = Counter(
        (("before", a), ("after", b)) for a, b in zip(before, after, strict=True) if min(a, b) >= 0
    )
    groups = {node: {node} for node in sizes if node[1] >= 0}
    for (a, b), count in cells.items():
        shares = count / sizes[a], count / sizes[b]
        if max(shares) > 0.5 or min(shares) >= 0.3:
            joined = groups[a] | groups[b]
            groups |= dict.fromkeys(joined, joined)
    found = {}
    for node, group in groups.items():
        several = [sum(side == wanted for side, _ in group) > 1 for wanted in ("before", "after")]
        found[node] = [["same", "split"], ["merged", "mixed"]][several[0]][several[1]]
        if (
            len(group) == 2
            and max(2 * cells[tuple(sorted(group))[::-1]] - sizes[each] for each in group) <= 0
        ):
            found[node] = "mixed"
        if len(group) == 1:
            is_spread = sum(count for pair, count in cells.items() if node in pair) > sizes[node] / 2
            found[node] = "mixed" if is_spread else "gone" if node[0] == "before" else "new"
    return found
