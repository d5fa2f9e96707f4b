"""Generated data of many shapes, sizes and dimensions: with groups, and with only one."""

import itertools

import numpy as np
from scipy.stats import ortho_group


def _joined(parts):
    return np.vstack(parts), np.repeat(np.arange(len(parts)), [len(part) for part in parts])


def _centres(rng, k, d, apart):
    """Random centres, packed so that the nearest are little more than ``apart`` from each other."""
    centres, side = [], apart * 0.8
    while len(centres) < k:
        trial, side = rng.uniform(0, side, d), side * 1.002
        if all(np.linalg.norm(trial - centre) >= apart for centre in centres):
            centres.append(trial)
    return centres


def _curve(rng, n, path, width):
    points = np.column_stack(path(rng.random(n)))
    return points + rng.normal(0, width, points.shape)


def _arc(radius, start, stop, x=0, y=0):
    return lambda t: (
        x + radius * np.cos(start + t * (stop - start)),
        y + radius * np.sin(start + t * (stop - start)),
    )


def blobs(rng, n, k, d, apart, uneven=False):
    shares = rng.lognormal(0, 0.7 if uneven else 0, k)
    sizes = np.maximum(15, n * shares / shares.sum()).astype(int)
    parts = []
    for size, centre in zip(sizes, _centres(rng, k, d, apart), strict=True):
        axes = (
            rng.uniform(0.35, 1.3, d)[:, None] * ortho_group.rvs(d, random_state=rng) if uneven else np.eye(d)
        )
        parts.append(centre + rng.normal(size=(size, d)) @ axes)
    return _joined(parts)


def moons(rng, n, width):
    return _joined(
        [_curve(rng, n // 2, arc, width) for arc in (_arc(1, 0, np.pi), _arc(1, np.pi, 2 * np.pi, 1, 0.5))]
    )


def rings(rng, n, k, width):
    return _joined([_curve(rng, n // k, _arc(radius, 0, 2 * np.pi), width) for radius in range(1, k + 1)])


def spirals(rng, n, k):
    def arm(phase):
        return lambda t: tuple((0.3 + t**0.6) * f(7 * t**0.6 + phase) for f in (np.cos, np.sin))

    return _joined([_curve(rng, n // k, arm(2 * np.pi * i / k), 0.015) for i in range(k)])


def links(rng, n):
    flat, upright = _arc(1, 0, 2 * np.pi), _arc(1, 0, 2 * np.pi, 1)
    paths = (lambda t: (*flat(t), 0 * t), lambda t: (upright(t)[0], 0 * t, upright(t)[1]))
    return _joined([_curve(rng, n // 2, path, 0.08) for path in paths])


def bars(rng, n, k, gap):
    return _joined([rng.random((n // k, 2)) * [1, 6] + [(1 + gap) * i, 0] for i in range(k)])


def densities(rng, n):
    shapes = (([0, 0], 0.3), ([2.2, 0], 0.3), ([9, 3], 1.8))
    return _joined([rng.normal(centre, spread, (n // 3, 2)) for centre, spread in shapes])


def target(rng, n):
    cores = [rng.normal([x, 0], 0.35, (n // 3, 2)) for x in (-1.1, 1.1)]
    return _joined([*cores, _curve(rng, n // 3, _arc(3.2, -1, 4.1), 0.12)])


def mixed(rng, n):
    arcs = [_curve(rng, n // 5, arc, 0.18) for arc in (_arc(3, 0, 4), _arc(2, 2, 7, 8, 1))]
    box, wave = (
        rng.random((n // 5, 2)) * [3, 1.5] + [2, -5],
        _curve(rng, n // 5, lambda t: (12 * t - 2, 6 + np.sin(9 * t)), 0.15),
    )
    return _joined([*arcs, box, wave, rng.normal(0, 0.5, (n // 5, 2))])


def boxes(rng, n, k, d):
    return _joined(
        [
            centre + rng.uniform(-1, 1, (n // k, d)) * rng.uniform(0.3, 1, d)
            for centre in _centres(rng, k, d, 3)
        ]
    )


def topics(rng, n, k, d):
    """Like text embeddings: unit rows, weak topics with inner variety, and much noise in every column."""
    labels = rng.integers(k, size=n)
    variety = np.einsum("ij,ijk->ik", rng.normal(size=(n, 6)), rng.normal(size=(k, 6, d))[labels]) * 0.2
    X = rng.normal(size=(k, d))[labels] * rng.uniform(0.35, 1.0, (n, 1)) + variety + rng.normal(size=(n, d))
    return X / np.linalg.norm(X, axis=1, keepdims=True), labels


def with_noise(rng, data, share):
    X, labels = data
    stray = rng.uniform(X.min(axis=0), X.max(axis=0), (int(share * len(X)), X.shape[1]))
    return np.vstack([X, stray]), np.r_[labels, np.full(len(stray), -1)]


def in_more_columns(rng, data, d, width):
    X, labels = data
    return X @ ortho_group.rvs(d, random_state=rng)[: X.shape[1]] + rng.normal(0, width, (len(X), d)), labels


def with_groups(seed=0):
    """Yield a name, rows, true labels (noise is -1), and whether anyone would see groups there."""
    rng = np.random.default_rng(seed)
    for n, k, d, apart in [
        (100, 2, 2, 6), (150, 3, 4, 6), (400, 4, 3, 5), (800, 7, 2, 5), (2000, 15, 2, 6), (2000, 15, 2, 4),
        (2000, 15, 2, 3.3), (2000, 31, 2, 4.5), (2000, 50, 2, 6), (600, 3, 2, 3.5), (300, 3, 10, 6),
        (1000, 5, 8, 4.5), (1500, 10, 20, 7), (500, 4, 50, 8), (2000, 8, 100, 9), (1000, 2, 30, 3.5),
    ]:  # fmt: skip
        for uneven in (False, True):
            name = f"{k} {'uneven' if uneven else 'round'} blobs {apart} apart, {n} × {d}"
            yield name, *blobs(rng, n, k, d, apart, uneven), apart >= 5
    shapes = {
        "moons, 200": moons(rng, 200, 0.06),
        "moons, 1,000": moons(rng, 1000, 0.1),
        "blurred moons": moons(rng, 2000, 0.15),
        "2 rings": rings(rng, 500, 2, 0.07),
        "3 rings": rings(rng, 1500, 3, 0.1),
        "2 spirals": spirals(rng, 1000, 2),
        "3 spirals": spirals(rng, 900, 3),
        "links": links(rng, 1000),
        "2 bars": bars(rng, 1000, 2, 0.3),
        "5 bars": bars(rng, 2000, 5, 0.5),
        "unlike densities": densities(rng, 600),
        "target": target(rng, 450),
        "mixed shapes": mixed(rng, 2000),
        "mixed shapes in noise": with_noise(rng, mixed(rng, 1800), 0.1),
        "rings in noise": with_noise(rng, rings(rng, 1000, 2, 0.06), 0.08),
        "blobs in much noise": with_noise(rng, blobs(rng, 1200, 6, 2, 10, True), 0.4),
        "moons in 10 columns": in_more_columns(rng, moons(rng, 800, 0.05), 10, 0.05),
        "rings in 30 columns": in_more_columns(rng, rings(rng, 1000, 2, 0.05), 30, 0.08),
        "4 boxes": boxes(rng, 800, 4, 2),
        "6 boxes in 3 columns": boxes(rng, 1500, 6, 3),
        "boxes in noise": with_noise(rng, boxes(rng, 1800, 5, 2), 0.1),
        "bars in noise": with_noise(rng, bars(rng, 1800, 4, 1.0), 0.1),
        "tight blobs in noise": with_noise(rng, blobs(rng, 1400, 3, 2, 18), 0.06),
        "few tight blobs in noise": with_noise(rng, blobs(rng, 400, 4, 3, 14), 0.1),
        "8 topics": topics(rng, 2000, 8, 200),
    }
    X, labels = blobs(rng, 900, 3, 3, 7)
    shapes |= {"rounded blobs": (np.round(X), labels), "skewed blobs": (np.exp(X / 6), labels)}
    for name, data in shapes.items():
        yield name, *data, True


def _one_group(rng, kind, n, d):
    normal = rng.normal(size=(n, d))
    if kind == "uniform":
        return rng.random((n, d))
    if kind == "tilted":
        return normal * np.geomspace(1, rng.choice([0.2, 0.01]), d) @ ortho_group.rvs(d, random_state=rng)
    if kind == "skewed":
        return np.exp(normal) if rng.random() < 0.5 else rng.exponential(size=(n, d))
    if kind == "heavy-tailed":
        return normal / np.sqrt(rng.chisquare(2, (n, 1))) if rng.random() < 0.5 else rng.standard_t(2, (n, d))
    if kind == "curved":
        t = normal[:, 0]
        band = np.column_stack([t, t * t / 2]) if rng.random() < 0.5 else _curve(rng, n, _arc(2, 0, np.pi), 0)
        return in_more_columns(rng, (band, None), d, rng.choice([0.1, 0.3]))[0]
    if kind == "rounded":
        return (
            np.round(normal * rng.choice([1, 3])) if rng.random() < 0.6 else rng.integers(1, 8, (n, d)) * 1.0
        )
    return normal


def with_one_group(seed=0, sizes=(100, 400, 1500, 5000), widths=(2, 3, 5, 12, 50)):
    """Yield a name and rows, for 7 kinds of each size and width."""
    rng = np.random.default_rng(seed)
    kinds = "uniform", "Gaussian", "tilted", "skewed", "heavy-tailed", "curved", "rounded"
    for kind, n, d in itertools.product(kinds, sizes, widths):
        yield f"{kind}, {n} × {d}", _one_group(rng, kind, n, d)


def _ratings(rng, n, d, choices=5, middle=None, spread=1.0):
    middle = (choices + 1) / 2 if middle is None else middle
    return np.clip(np.round(rng.normal(middle, spread, (n, d))), 1, choices)


def _standardised(X):
    return (X - X.mean(axis=0)) / np.where(X.std(axis=0) > 0, X.std(axis=0), 1)


def _in_uneven_steps(rng, X):
    """Each column's values in the same order, with steps of which one can be three times another."""
    columns = []
    for column in X.T:
        ranks = np.unique(column, return_inverse=True)[1]
        columns.append(np.cumsum(rng.uniform(1, 3, ranks.max() + 1))[ranks])
    return np.column_stack(columns)


def codings(rng):
    """Ways to write down the same whole numbers, by name."""
    return {
        "plain": lambda X: X,
        "standardised": _standardised,
        "logged": np.log1p,
        "rooted": np.sqrt,
        "cubed": lambda X: X**3,
        "in uneven steps": lambda X: _in_uneven_steps(rng, X),
        "in another unit": lambda X: (0.37 * X + 1000).astype(np.float32),
        "with dust of 1e-9": lambda X: X + rng.normal(0, 1e-9, X.shape),
        "logged, with dust of 1e-7": lambda X: np.log1p(X) * rng.normal(1, 1e-7, X.shape),
        "printed to 4 decimals": lambda X: np.round(_standardised(X), 4),
    }


def coded_one_group(seed=0):
    """Yield a name and rows: counts, ratings and flags with one peak, in each coding."""
    rng = np.random.default_rng(seed)
    kinds = {
        "counts": lambda n, d: rng.poisson(2, (n, d)),
        "large counts": lambda n, d: rng.poisson(25, (n, d)),
        "rare counts": lambda n, d: rng.poisson(0.1, (n, d)),
        "long-tailed counts": lambda n, d: np.floor(rng.lognormal(1.5, 1, (n, d))),
        "rare flags": lambda n, d: rng.random((n, d)) < 0.05,
        "3-point ratings": lambda n, d: _ratings(rng, n, d, 3, spread=0.7),
        "5-point ratings": lambda n, d: _ratings(rng, n, d, middle=3 + rng.normal(0, 0.6, (n, 1))),
        "even ratings": lambda n, d: rng.integers(1, 8, (n, d)),
    }
    shapes = itertools.cycle(
        [(1000, 1, 0), (300, 2, 0), (1000, 1, 1), (2000, 3, 0), (600, 2, 2), (1500, 2, 0), (500, 6, 0)]
    )
    for (kind, draw), (coding, code) in itertools.product(kinds.items(), codings(rng).items()):
        n, d, continuous = next(shapes)
        X = np.column_stack([code(draw(n, d) * 1.0), rng.normal(size=(n, continuous))])
        yield f"{kind} {coding}, {n} × {d} and {continuous} continuous", X


def coded_groups(seed=0):
    """Yield a name, rows and true labels: whole numbers with real groups, in each coding."""
    rng = np.random.default_rng(seed)
    for coding, code in codings(rng).items():
        for d in (1, 2):
            X, labels = _joined([rng.poisson(mean, (500, d)) * 1.0 for mean in (2, 16)])
            yield f"counts with two peaks {coding}, {d} columns", code(X), labels
            X, labels = _joined([_ratings(rng, 500, d, 7, middle, 0.7) for middle in (1.5, 6.5)])
            yield f"polarised ratings {coding}, {d} columns", code(X), labels
            X = code(rng.integers(0, rng.integers(2, 7), (400, d)) * 1.0)
            yield f"a far copy of ratings {coding}, {d} columns", *_joined([X, X + 10 * np.ptp(X, axis=0)])
        X, labels = blobs(rng, 900, 3, 2, 7)
        yield f"rounded blobs {coding}", code(np.round(X - X.min())), labels


def small_groups(rng, k, sizes, d, apart=100):
    """``k`` groups with a spread of 1: in two columns on a shaken grid, and else at random."""
    if d == 2:
        centres = np.column_stack(np.divmod(np.arange(k), int(k**0.5) + 1)) + rng.uniform(-0.1, 0.1, (k, 2))
    else:
        centres = rng.normal(size=(k, d)) * (k ** (1 / d) / d**0.5)
    labels = rng.permutation(np.repeat(np.arange(k), sizes))
    return apart * centres[labels] + rng.normal(size=(len(labels), d)), labels


def many_groups(seed=0):
    """Yield a name, rows and true labels: groups that are many and small, or are repeated rows."""
    rng = np.random.default_rng(seed)
    for k, size, d, apart in [
        (15, 3, 2, 100), (300, 3, 2, 30), (500, 4, 20, 30), (200, 10, 2, 15), (5000, 3, 2, 100),
        (3000, 4, 50, 25), (5000, 10, 5, 100), (4000, 25, 2, 15), (30_000, 4, 2, 100), (2000, 2, 3, 100),
        (400, 5, 1, 100_000),
    ]:  # fmt: skip
        yield f"{k} groups of {size}, {apart} apart in {d} columns", *small_groups(rng, k, size, d, apart)
    yield "groups of 1 to 12", *small_groups(rng, 2000, rng.integers(1, 13, 2000), 2)
    yield "3 large groups among small ones", *small_groups(rng, 1003, [2000] * 3 + [4] * 1000, 2)
    X, labels = small_groups(rng, 1000, 5, 2)
    yield "small groups, rounded", np.round(X), labels
    repeats = (3, 50, 2), (30, 40, 1), (30, 40, 5), (60, 5, 2), (60, 100, 30), (500, 3, 3), (500, 40, 2)
    for k, copies, d in repeats:
        labels = np.repeat(np.arange(k), copies)
        yield f"{k} points × {copies} in {d} columns", 100 * rng.normal(size=(k, d))[labels], labels
    labels = np.repeat(np.arange(60), 20)
    yield "60 points of whole numbers × 20", rng.integers(0, 100, (60, 3))[labels] * 1.0, labels


def sliced_masses(seed=0):
    """Yield a name, the rows of one group, and a count of clusters for k-means to cut it into."""
    rng = np.random.default_rng(seed)
    for kind, d, (n, k) in itertools.product(
        ("uniform", "Gaussian", "heavy-tailed"), (1, 2, 20), ((60, 15), (900, 300), (2500, 200))
    ):
        yield f"{kind}, {n} × {d}, in {k}", _one_group(rng, kind, n, d), k
    for copies, d, k in itertools.product((2, 3), (1, 2, 10), (3, 40, 200)):
        X = np.repeat(rng.normal(size=(600, d)), copies, axis=0)
        yield f"each row × {copies}, {d} columns, in {k}", X, k
    yield "ratings, in a cluster for each cell", rng.integers(1, 6, (400, 2)) * 1.0, 25
    yield "a 20 × 20 grid, in a cluster for each cell", rng.integers(0, 20, (4000, 2)) * 0.1, 400


def halves(seed=0):
    """Yield a name, rows, and labels that cut them into two far-apart families of evident groups."""
    rng = np.random.default_rng(seed)
    for k, size, d, apart in [
        (3, 200, 2, 8), (12, 60, 2, 8), (30, 40, 2, 9), (6, 100, 5, 8), (20, 50, 10, 8), (40, 30, 20, 10),
        (15, 60, 50, 10), (30, 40, 100, 14),
    ]:  # fmt: skip
        for uneven in (False, True):
            X, labels = _joined([blobs(rng, k * size, k, d, apart, uneven)[0] for _ in range(2)])
            X[:, 0] += 3 * np.ptp(X[:, 0]) * labels
            yield f"twice {k} {'uneven' if uneven else 'round'} blobs, {len(X)} × {d}", X, labels
    for k in (5, 20, 40):
        X, labels = _joined([topics(rng, 1400, k, 200)[0] + rng.normal(0, 0.08, 200) for _ in range(2)])
        yield f"twice {k} topics", X, labels
