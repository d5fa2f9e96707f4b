"""Generated data for examples, tests and benchmarks."""

import numpy as np

from ._base.errors import borrowing, check_count
from ._base.types import Array

__all__ = ["make_lanes"]

_CENTRES = np.array([[-4.0, 0.0], [0.5, 42.0], [4.0, -18.0]])
_SPREADS = np.array([[0.30, 2.4], [0.26, 2.8], [0.34, 2.0]])
_NOISE_CORNERS = np.array([[-8.0, -50.0], [8.0, 75.0]])
_NOISE_SHARE = 0.06


def make_lanes(n: int, rng: int | np.random.Generator | None = None) -> tuple[Array, Array]:
    """Three dense groups in 6% scattered noise, like the pixel embeddings of a lane detector.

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
    check_count("n", n)
    with borrowing("rng is no seed: "):
        generator = np.random.default_rng(rng)
    n_noise = round(n * _NOISE_SHARE)
    lanes = np.arange(n - n_noise) % len(_CENTRES)
    in_lanes = generator.normal(_CENTRES[lanes], _SPREADS[lanes])
    scattered = generator.uniform(_NOISE_CORNERS[0], _NOISE_CORNERS[1], size=(n_noise, 2))
    order = generator.permutation(n)
    return np.concatenate([in_lanes, scattered])[order], np.concatenate([lanes, np.full(n_noise, -1)])[order]
