"""The levels, mixtures and density groups that labelings are rated against."""

import numpy as np
import pytest
from samples import blobs, topics
from sklearn.datasets import make_circles
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

from clustergauge.geometry.space import Space
from clustergauge.hierarchy.consensus import consensus_of
from clustergauge.hierarchy.mixtures import free_mixture, tied_mixture
from clustergauge.hierarchy.sample_levels import sample_levels
from clustergauge.separation.multimodality import multimodality_of


def consensus(X):
    space = Space.of(X)
    return consensus_of(space, multimodality_of(space, 0), 0)


def test_a_mixture_finds_what_scikit_learns_does(rng):
    truth = np.arange(900) % 3
    X = rng.normal(size=(900, 2)) * np.array([[0.3, 2], [2, 0.3], [1, 1]])[truth] + 4 * np.eye(3, 2)[truth]
    theirs = GaussianMixture(3, n_init=3, random_state=0).fit_predict(X)
    assert adjusted_rand_score(theirs, free_mixture(X, 3, 0)) > 0.97


def test_a_tied_mixture_straightens_a_ragged_border(rng):
    truth = np.arange(600) % 2
    X = rng.normal(size=(600, 2)) * [1, 8] + np.outer(truth, [7, 0])
    ragged = np.where(rng.random(600) < 0.2, 1 - truth, truth)
    assert adjusted_rand_score(truth, tied_mixture(X, ragged)) > 0.98


def test_methods_agree_on_real_groups_and_not_on_slices_of_one(rng):
    X, truth = topics(500, 6, 60)
    heaviest = max(sample_levels(Space.of(X), 0), key=lambda level: level.weight)
    assert heaviest.support > 0.9 and adjusted_rand_score(truth, heaviest.communities) > 0.9
    assert max(level.support for level in sample_levels(Space.of(rng.normal(size=(500, 60))), 0)) < 0.4


@pytest.mark.parametrize("n_columns", [2, 384])
def test_density_decides_for_rings_in_any_number_of_columns(n_columns, rng):
    rings, truth = make_circles(600, noise=0.04, factor=0.4, random_state=0)
    X = rings @ np.linalg.qr(rng.normal(size=(n_columns, 2)))[0].T + rng.normal(0, 0.003, (600, n_columns))
    found = consensus(X)
    assert found.gap_weight > 0.8
    assert found.credits(truth).sum() > 0.9 > 0.2 > found.credits((rings[:, 0] > 0).astype(int)).sum()


def test_density_has_no_weight_where_three_axes_mix_the_groups():
    X, truth = blobs(600, 12, 30, spread=3)
    found = consensus(X)
    assert found.gap_weight == 0 and found.credits(truth).sum() > 0.7
