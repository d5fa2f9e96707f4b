"""Generated data for examples, tests and benchmarks."""

from typing import TYPE_CHECKING

import numpy as np

from ._base.errors import as_input_error, check_count
from ._base.types import Array

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["make_customers", "make_lanes"]

_CENTRES = np.array([[-4.0, 0.0], [0.5, 42.0], [4.0, -18.0]])
_SPREADS = np.array([[0.30, 2.4], [0.26, 2.8], [0.34, 2.0]])
_NOISE_CORNERS = np.array([[-8.0, -50.0], [8.0, 75.0]])
_NOISE_SHARE = 0.06

# Each of these arrays has an entry for each kind of customer.
_KINDS = np.array(["student", "family", "professional", "lapsed"])
_KIND_SHARES = (0.22, 0.34, 0.26, 0.18)
_AGES, _ORDERS = np.array([23, 42, 36, 55]), np.array([8, 16, 30, 1])
_BASKETS, _DAYS = np.array([20, 70, 120, 45]), np.array([14, 9, 4, 170])
_PLANS = [[0.88, 0.1, 0.02], [0.12, 0.8, 0.08], [0.02, 0.1, 0.88], [0.8, 0.17, 0.03]]
_CHANNELS = [[0.88, 0.1, 0.02], [0.1, 0.2, 0.7], [0.2, 0.76, 0.04], [0.03, 0.3, 0.67]]
_SUBSCRIBED = np.array([0.25, 0.85, 0.6, 0.05])
_MISSING_SHARE = 0.05


def make_lanes(n: int, rng: int | np.random.Generator | None = None) -> tuple[Array, Array]:
    """Generate three dense groups in 6% scattered noise, like the pixel embeddings of a lane detector.

    The second column's scale is about eight times the first's, so standardise before clustering.

    Parameters
    ----------
    n : int
        The number of rows.
    rng : int or numpy.random.Generator, optional
        The seed.

    Returns
    -------
    X : ndarray of shape (n, 2)
    labels : ndarray of shape (n,)
        The lane that made each row, or -1 for noise.

    Examples
    --------
    >>> X, truth = make_lanes(1000, rng=0)
    >>> X.shape, int((truth == -1).sum())
    ((1000, 2), 60)
    """
    generator = _generator_for(n, rng)
    n_noise = round(n * _NOISE_SHARE)
    lanes = np.arange(n - n_noise) % len(_CENTRES)
    in_lanes = generator.normal(_CENTRES[lanes], _SPREADS[lanes])
    scattered = generator.uniform(_NOISE_CORNERS[0], _NOISE_CORNERS[1], size=(n_noise, 2))
    order = generator.permutation(n)
    return np.concatenate([in_lanes, scattered])[order], np.concatenate([lanes, np.full(n_noise, -1)])[order]


def make_customers(n: int, rng: int | np.random.Generator | None = None) -> "tuple[pd.DataFrame, Array]":
    """Generate four kinds of customer, with an id, a date, skewed amounts, categories and missing values.

    Parameters
    ----------
    n, rng
        As in `make_lanes`.

    Returns
    -------
    table : DataFrame of n rows
        ``region`` has nothing to do with the kinds.
    kinds : ndarray of shape (n,)

    Examples
    --------
    >>> table, kinds = make_customers(500, rng=0)
    >>> list(table)[2:]
    ['age', 'orders', 'spend', 'days_since_order', 'plan', 'channel', 'region', 'newsletter']
    """
    import pandas as pd

    generator = _generator_for(n, rng)
    kinds = generator.choice(len(_KINDS), n, p=_KIND_SHARES)

    def one_of(levels: list[str], chances: list[list[float]]) -> Array:
        draws = generator.random((n, 1)) > np.cumsum(chances, axis=1)[kinds, :-1]
        return np.array(levels)[draws.sum(axis=1)]

    orders = generator.poisson(_ORDERS[kinds] * generator.gamma(8, 1 / 8, n))
    columns = {
        "customer_id": np.arange(n) + 10_001,
        "joined": np.datetime64("2019-01-01") + generator.integers(2000, size=n),
        "age": np.round(_AGES[kinds] * generator.lognormal(0, 0.14, n)).clip(18, 90),
        "orders": orders,
        "spend": np.round(orders * _BASKETS[kinds] * generator.lognormal(0, 0.45, n), 2),
        "days_since_order": np.round(_DAYS[kinds] * generator.lognormal(0, 0.6, n)),
        "plan": one_of(["Free", "Plus", "Pro"], _PLANS),
        "channel": one_of(["app", "web", "shop"], _CHANNELS),
        "region": generator.choice(["north", "south", "east", "west"], n),
        "newsletter": generator.random(n) < _SUBSCRIBED[kinds],
    }
    table = pd.DataFrame(columns)
    for name in ("age", "channel"):
        table[name] = table[name].mask(generator.random(n) < _MISSING_SHARE)
    return table, _KINDS[kinds]


def _generator_for(n: int, rng: int | np.random.Generator | None) -> np.random.Generator:
    check_count("n", n)
    with as_input_error("rng is not a valid seed: "):
        return np.random.default_rng(rng)
