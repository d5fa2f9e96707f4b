"""Gaussian mixtures, from scikit-learn."""

import math

from sklearn.mixture import GaussianMixture

from ...geometry.axes import MOST_AXES
from ..borrowed import Borrowed
from ..brief import Brief
from ..method import Method

_FULL_COVARIANCE_COLUMNS = 32  # past this a full matrix has more entries than a cluster has rows
_GROWTH, _HURRY = 0.1, (10, 0.45)  # the dearest method, so from ten components on it takes long steps
_FLOOR_DIGITS = 6  # scikit-learn's floor on variances is 1e-6, which suits a variance of 1


def _with_count(brief: Brief, count: int) -> Borrowed:
    space = brief.sample
    variance = space.keep("variance", lambda: float(space.distance.embed(space.data).var(axis=0).mean()))
    floor = float(f"1e{math.floor(math.log10(variance or 1.0) + 0.5) - _FLOOR_DIGITS}")
    axes = brief.axes(MOST_AXES)
    shape = "full" if (axes or space.n_columns) <= _FULL_COVARIANCE_COLUMNS else "diag"
    mixture = GaussianMixture(count, covariance_type=shape, reg_covar=floor)
    return Borrowed(mixture, "n_components", f"GaussianMixture(n_components={count})", axes=axes)


def _propose(brief: Brief) -> list[Borrowed]:
    return [_with_count(brief, count) for count in brief.counts_growing_by(_GROWTH, _HURRY)]


METHOD = Method(
    "Gaussian mixture", 50, "dense rows", _propose, takes_count=True, with_count=_with_count, needs_gaps=True
)
