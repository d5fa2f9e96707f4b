"""Valleys, Gaussian components, gaps and agreement, each by itself."""

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.metrics import adjusted_rand_score

from clustergauge.geometry.space import Space
from clustergauge.hierarchy.agreement import Ensemble, match
from clustergauge.hierarchy.density_groups import density_groups, without_tiny_clusters
from clustergauge.separation.gaussian_components import GaussianComponents, Line
from clustergauge.separation.multimodality import multimodality_of
from clustergauge.separation.tuned import SURE
from clustergauge.separation.valleys import find_valleys, is_lopsided

RNG = np.random.default_rng(0)
GROUPS = np.repeat([0, 1, 2], 200)
APART = RNG.normal(size=(600, 2)) + np.array([[0, 0], [14, 0], [0, 14]])[GROUPS]
FLAT = RNG.random((600, 2))
HALVED = np.where((GROUPS == 0) & (APART[:, 0] > 0), 3, GROUPS)


@pytest.fixture(scope="module")
def three():
    return multimodality_of(Space.of(APART), 0)


def valleys_of(points, neighbours=10):
    return find_valleys(Space.of(points), neighbours)


def test_the_peaks_between_valleys_are_the_groups():
    peaks = valleys_of(APART).peaks(SURE)
    assert np.mean(peaks >= 0) > 0.95
    assert adjusted_rand_score(GROUPS[peaks >= 0], peaks[peaks >= 0]) == 1


@pytest.mark.parametrize(
    "points", [FLAT, APART[:200], np.exp(2 * APART[:200])], ids=["flat", "Gaussian", "skewed"]
)
def test_one_group_has_no_valley(points):
    assert valleys_of(points).strengths.max(initial=0) < 1


def test_a_valley_deepens_as_groups_separate_and_ignores_the_unit():
    def strength(gap, unit=1.0):
        points = APART[:400] - np.outer(GROUPS[:400], [14 - gap, 0])
        return valleys_of(points * unit).strengths.max(initial=0)

    assert strength(2) < 1 < strength(6) < strength(12)
    assert strength(6, 2.0**-20) == strength(6)


@pytest.mark.parametrize(
    ("few", "many", "n_rows", "lopsided"),
    [
        (29, 971, 1000, True),
        (30, 970, 1000, False),
        (5, 95, 100, False),
        (4, 96, 100, True),
        (4, 500, 1000, False),
    ],
)
def test_a_few_rows_off_the_bulk_are_no_split(few, many, n_rows, lopsided):
    assert is_lopsided(few, many, n_rows) == lopsided


def test_components_have_their_clusters_moments_and_leave_out_noise():
    components = GaussianComponents.of(APART, np.where(np.arange(600) % 10, GROUPS, -1))
    own = APART[(GROUPS == 1) & (np.arange(600) % 10 > 0)]
    assert components.sizes.tolist() == [180] * 3
    np.testing.assert_allclose(components.means[1], own.mean(axis=0))
    np.testing.assert_allclose(components.covariances[1], np.cov(own.T, bias=True), atol=0.01)


def test_the_true_components_fit_best():
    true, merged, halved = (
        GaussianComponents.of(APART, codes).icl() for codes in (GROUPS, GROUPS // 2, HALVED)
    )
    assert true > halved > merged


def test_slices_of_one_shape_are_not_distinct_gaussians():
    assert GaussianComponents.of(APART, GROUPS).are_distinct(np.ones(3, bool))
    assert not GaussianComponents.of(FLAT, (FLAT[:, 0] * 3).astype(int)).are_distinct(np.ones(3, bool))
    assert not GaussianComponents.of(APART, HALVED).are_distinct(np.array([True, False, False, True]))


def test_a_dip_counts_the_rows_at_the_centres_and_between():
    errors, ratio = Line(np.r_[[0.0] * 20, 4.5], np.r_[[10.0] * 20, 5.5]).dip()
    assert ratio == pytest.approx(2.375 / 20.375)
    assert errors == pytest.approx(np.sqrt(2 * 20.375) - np.sqrt(2 * 2.375))


def test_agreement_is_the_rand_index_with_the_groups_that_valleys_mark(three):
    candidates = [GROUPS, GROUPS // 2, HALVED, RNG.permutation(GROUPS)]
    found = density_groups(three, [HALVED])
    assert three.strength > SURE and (found.count, found.by_gaussians) == (3, False)
    assert [found.ensemble.credits(codes[found.judged]).sum() for codes in candidates] == pytest.approx(
        [adjusted_rand_score(GROUPS, codes) for codes in candidates], abs=0.01
    )


def test_gaussians_tell_apart_groups_that_no_valley_separates():
    flowers, species = load_iris(return_X_y=True)
    multimodality = multimodality_of(Space.of(flowers), 0)
    species = species[multimodality.rows]
    found = density_groups(multimodality, [np.minimum(species, 1), species])
    assert (found.by_gaussians, found.count) == (True, 3)
    assert found.ensemble.credits(species[found.judged]).sum() == pytest.approx(1)


def test_an_ensemble_gives_the_weighted_mean_of_its_matches(rng):
    members, weights = [GROUPS, HALVED, rng.integers(7, size=600), np.zeros(600, int)], [3, 1, 0.5, 2]
    ensemble = Ensemble(list(zip(members, weights, strict=True)))
    for codes in (GROUPS, np.where(rng.random(600) < 0.3, -1, HALVED), np.full(600, -1), np.arange(600)):
        alone = np.where(codes < 0, 600 + np.arange(600), codes)
        expected = np.average([adjusted_rand_score(each, alone) for each in members], weights=weights)
        assert ensemble.credits(codes).sum() == pytest.approx(expected, abs=1e-12)


def test_a_match_counts_each_noise_row_alone():
    half = np.where(np.arange(600) % 2, GROUPS, -1)
    assert match(GROUPS, half) == pytest.approx(
        adjusted_rand_score(GROUPS, np.where(half < 0, 9 + np.arange(600), half))
    )


def test_tiny_clusters_become_noise():
    codes = without_tiny_clusters(np.repeat([0, 1, 2, -1], [4, 5, 6, 1]))
    assert codes.tolist() == [-1] * 4 + [0] * 5 + [1] * 6 + [-1]


def test_a_dip_beside_a_tight_cluster_is_found_at_their_border_and_not_midway(rng):
    line = Line(rng.normal(0, 0.3, 2000), rng.normal(3, 0.7, 2000))
    assert line.border() == pytest.approx(0.3, abs=0.02)
    assert line.dip(line.border())[1] < line.dip()[1]
