import naive
import numpy as np
from numpy.testing import assert_allclose
from samples import mixed

from clustergauge.cluster.latent_classes import Table
from clustergauge.cluster.methods.latent_classes import LatentClasses
from clustergauge.geometry.space import Space
from clustergauge.hierarchy.agreement import match

TABLE, LABELS = mixed(240, missing=0.1)


def test_an_em_iteration_follows_the_definition(rng):
    space = Space.of(TABLE.assign(income=np.log(TABLE["income"])), "gower")
    table, shares = Table(space.gower.coding, space.data), rng.dirichlet(np.ones(3), 240)
    found = table.terms.m_step(table.values, shares).e_step(table.values).shares
    expected = naive.class_beliefs(
        space.data, [False, False, True, True, True], shares, [*table.terms.added_variance, 0, 0, 0]
    )
    assert_allclose(found, expected, rtol=1e-7)


def test_it_finds_the_classes_in_any_order_of_the_rows(rng):
    order = rng.permutation(240)
    plain, shuffled = (
        LatentClasses(3).fit(Space.of(each, "gower")).labels for each in (TABLE, TABLE.iloc[order])
    )
    assert match(plain, LABELS) > 0.75
    assert shuffled.tolist() == plain[order].tolist()


def test_weights_move_the_classes():
    heavy = LABELS == 0
    found = LatentClasses(3).fit(Space.of(TABLE, "gower", weights=np.where(heavy, 1000, 1))).labels
    assert np.bincount(found[heavy]).max() < 0.9 * heavy.sum()  # The heavily weighted class is split.
