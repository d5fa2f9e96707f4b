"""Draws come from named streams, and their sizes from the data alone."""

import numpy as np
import pytest
from samples import blobs

import clustergauge as cg
from clustergauge.geometry.distances import base
from clustergauge.neighbors import reference_rows
from clustergauge.sampling import Stream, generator, some_of_each, stratified


def test_no_two_streams_repeat_each_other_or_the_users_own_generator():
    generators = [generator(7, stream, *repeat) for stream in Stream for repeat in ((), (0,), (1,))]
    firsts = [each.integers(2**62) for each in (*generators, np.random.default_rng(7))]
    assert len(set(firsts)) == len(firsts)


def test_a_stratified_draw_takes_each_share_whatever_the_blocks_and_can_be_widened(rng):
    codes, shares = rng.integers(-1, 3, 40_000), np.array([0.1, 0.5, 1.0])

    def draw(codes, shares, **more):
        return stratified(3, Stream.REFERENCE_ROWS, codes, shares, **more)

    rows = draw(codes, shares)
    assert np.bincount(codes[rows] + 1) / np.bincount(codes + 1) == pytest.approx([0, *shares], abs=0.02)
    assert np.array_equal(rows[rows >= 999], 999 + draw(codes[999:], shares, first_row=999))
    assert sorted([*draw(codes, shares / 2), *draw(codes, shares, drawn=shares / 2)]) == rows.tolist()


def test_some_of_each_gives_exact_counts(rng):
    codes = np.repeat([0, 1, -1], [50, 3, 20])
    rows = some_of_each(rng, np.arange(73), codes, np.array([7, 7, 2]))
    assert np.bincount(codes[np.unique(rows)] + 1).tolist() == [2, 7, 3]


def test_faster_hardware_would_draw_the_same_samples(monkeypatch):
    monkeypatch.setattr(reference_rows, "_USUAL_WORK", 2e7)
    monkeypatch.setattr(reference_rows, "_WANTED_ROWS", (300, 300))
    X, labels = blobs(1200, 3, 4, spread=3)
    slow = cg.evaluate(X, labels, scores=[])
    monkeypatch.setattr(base, "OPERATIONS_PER_NANOSECOND", 32_000)
    fast = cg.evaluate(X, labels, scores=[])
    assert "sampled_neighbours" in [note.code for note in slow.decisions]
    assert fast.to_dict() == slow.to_dict() and fast.points.equals(slow.points)
