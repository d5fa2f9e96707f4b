"""Three laws of `assign`, in every kind of space. SEED=N in the environment draws other rows."""

import os
import zlib

import numpy as np
import pandas as pd
import pytest
from samples import blobs, mixed, model_of
from scipy import sparse

from clustergauge.geometry.distances.table import KINDS

SPACES = {
    **{name: {"metric": name} for name, kind in KINDS.items() if not (kind.is_precomputed or kind.on_earth)},
    "standard": {"scale": "standard"},
    "robust": {"scale": "robust"},
    "logged": {"log": ["2021"]},
    "places": {"lat": "lat", "lon": "lon"},
    "wide": {"metric": "cosine"},
    "sparse": {},
    "sparse cosine": {"metric": "cosine"},
    "ratings": {},
}
FIRST = 120


def rows_for(name, seed):
    """Clusters that overlap, with noise and wrong labels, which a vote alone would not give back."""
    rng, has_flags = np.random.default_rng(seed), name in KINDS and KINDS[name].counts_every_flag
    width = 2 if name == "places" else 40 if has_flags or name in ("wide", "sparse", "sparse cosine") else 4
    rows, labels = blobs(FIRST + 60, width, 3, spread=4 if width < 40 else 14, noise=0.1, seed=seed)
    labels[:8] = rng.integers(3, size=8)
    if name == "gower":
        return mixed(len(rows), missing=0.03, seed=seed)[0].dropna(how="all"), labels
    if name == "ratings":
        rows = np.round(rows / 8)
        return pd.DataFrame(rows, columns=list("abcd")), (rows.sum(axis=1) > 0) + 1 * (rows[:, 0] > 0)
    rows = rows > 0 if has_flags else np.maximum(rows, 0) if name.startswith("sparse") else rows + 40
    return pd.DataFrame(
        rows, columns=["lat", "lon"] if name == "places" else map(str, range(2021, 2021 + width))
    ), labels


def rounded(table, rng):
    """As if each row had been computed again, in float32."""
    numbers = [key for key in table if table[key].dtype == float and (table[key].dropna() % 1).any()]
    return table.assign(**{key: table[key] * (1 + rng.uniform(-1e-7, 1e-7, len(table))) for key in numbers})


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", SPACES)
def test_the_laws(name):
    seed = zlib.crc32(name.encode()) + int(os.environ.get("SEED", "0"))
    count = 16 if name in ("euclidean", "wide", "places", "gower", "ratings") else 3
    (table, labels), rng = rows_for(name, seed), np.random.default_rng(seed)
    first, later, labels = table[:FIRST], table[FIRST:], labels[:FIRST]
    form = (
        (lambda rows: sparse.csr_array(rows.to_numpy())) if name.startswith("sparse") else lambda rows: rows
    )
    model = model_of(form(first), labels, **SPACES[name])
    expected = model.assign(form(later))

    if not name.startswith("sparse"):
        assert model.assign(later[rng.permutation(later.columns)]).points.equals(expected.points)

    for rows in (first, rounded(first, rng)):
        own = model.assign(form(rows))
        assert np.array_equal(own.labels, labels) and not own.drifted

    for change in (lambda rows: rows, lambda rows: rounded(rows, rng)):
        often, each = np.repeat(np.arange(len(later)), count), np.repeat(np.arange(FIRST), count)
        found = model.assign(form(change(later.iloc[often])))
        assert np.array_equal(found.labels, expected.labels[often]) and found.drifted == expected.drifted
        repeated = model_of(form(change(first.iloc[each])), labels[each], **SPACES[name])
        assert np.array_equal(repeated.assign(form(later)).labels, expected.labels)


def test_a_model_knows_its_rows_on_a_processor_whose_logarithms_differ(monkeypatch):
    """NumPy's last digit depends on the processor. Most of these rows are not kept, and a vote is chance."""
    rng, exact = np.random.default_rng(0), np.log1p
    rows, labels = rng.lognormal(size=(12_000, 2)), rng.integers(3, size=12_000)
    model = model_of(rows, labels, log=[0])
    monkeypatch.setattr(np, "log1p", lambda values: np.nextafter(exact(values), np.inf))
    assert np.array_equal(model.assign(rows).labels, labels)
