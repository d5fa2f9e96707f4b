"""The comparison's figures against their definitions, pair by pair."""

import ast
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from clustergauge.diagnosis.comparison import Comparison
from clustergauge.diagnosis.sides import sides_of
from clustergauge.diagnosis.structure import Structure
from clustergauge.geometry.space import Space
from clustergauge.separation import tuned

N, WEIGHTS = 240, (0.5, 0.3, 0.2)


def compared(rng, members, codes, weights=WEIGHTS):
    space, nowhere = Space.of(rng.normal(size=(N, 3))), np.zeros(N, bool)
    structure = Structure(
        list(zip(members, weights, strict=True)), members[0], nowhere, space, space, 1.0, False
    )
    return Comparison(structure, codes, np.bincount(codes + 1)[1:], nowhere)


@pytest.fixture
def case(rng):
    groups = np.arange(N) % 6
    members = [groups, groups // 3, np.where(rng.random(N) < 0.3, 6, groups)]
    codes = np.where(rng.random(N) < 0.2, rng.integers(-1, 4, N), np.array([0, 0, 1, 2, 3, 3])[groups])
    together = sum(weight * (each[:, None] == each) for each, weight in zip(members, WEIGHTS, strict=True))
    np.fill_diagonal(together, 0)
    return compared(rng, members, codes), members, codes, together


def test_each_clusters_figures(case):
    found, members, codes, together = case
    graph = found.structure.graph.toarray()
    for code in range(4):
        own, size = codes == code, np.sum(codes == code)
        best = [
            max((own & (each == g)).sum() / (own | (each == g)).sum() for g in set(each)) for each in members
        ]
        assert found.overlap[code] == pytest.approx(np.dot(best, WEIGHTS))
        assert found.together[code] == pytest.approx(together[own][:, own].sum() / size / (size - 1))
        assert found.inside[code] == pytest.approx(graph[own][:, own].sum() / graph[own].sum())
    between = found.together_with(np.array([0, 2]), np.array([1, 3]))
    assert between == pytest.approx([together[codes == a][:, codes == b].mean() for a, b in ((0, 1), (2, 3))])


def test_the_merit_sums_over_the_pairs_in_one_cluster(case):
    found, _, codes, together = case
    same = (codes[:, None] == codes) & (codes >= 0) & ~np.eye(N, dtype=bool)
    assert found.merit == pytest.approx((together[same] - tuned.SAME_GROUP).sum())


def test_against_one_labeling_the_agreement_is_the_adjusted_rand_index(case, rng):
    _, members, codes, _ = case
    expected = adjusted_rand_score(members[0], np.where(codes < 0, 9 + np.arange(N), codes))
    assert compared(rng, members[:1], codes, [1.0]).agreement == pytest.approx(expected)


def test_a_clusters_sides_are_the_groups_that_it_holds_much_of(case):
    found, [groups, *_], codes, together = case
    sides = sides_of(found, np.ones(4, bool))
    for code, held in ((0, [0, 1]), (3, [4, 5])):
        rows = [np.flatnonzero((codes == code) & (sides.parts == part)) for part in (0, 1)]
        assert sorted(groups[each].tolist()[0] for each in rows) == held and len(rows[0]) >= len(rows[1])
        assert sides.together[code] == pytest.approx(together[rows[0]][:, rows[1]].mean())
    assert (sides.parts[np.isin(codes, (-1, 1, 2))] == -1).all() and sides.together[1] == 1


def test_the_verdict_and_statuses_have_at_most_forty_constants():
    numbers = [
        node.value
        for node in ast.walk(ast.parse(Path(tuned.__file__).read_text("utf-8")))
        if isinstance(node, ast.Constant) and isinstance(node.value, int | float)
    ]
    assert 20 < len(numbers) <= 40
