import os
import platform
import subprocess
import sys

import numba
import numpy as np
import pytest

from clustergauge import InputError
from clustergauge.compute import jit
from clustergauge.compute.simd import WIDTH, load, other_root, store
from clustergauge.metrics import calinski_harabasz_score


@numba.njit
def roots(squares):
    found = np.empty_like(squares)
    for start in range(0, len(squares), WIDTH):
        store(found, (start,), other_root(load(squares, (start,))))
    return found


def test_the_other_square_root_is_within_one_step_and_exact_for_squares(rng):
    squares = 10.0 ** rng.uniform(-300, 300, 2**16)
    np.testing.assert_array_max_ulp(roots(squares), np.sqrt(squares), 1)
    assert np.array_equal(roots(np.arange(2.0**20) ** 2), np.arange(2.0**20))


@pytest.mark.parametrize(("value", "message"), [(np.nan, "NaN"), (-np.inf, "infinity"), (-1e301, "limit")])
def test_a_bad_value_in_a_large_array_is_found(value, message):
    X = np.ones((50_000, 3))
    X[43_210, 2] = value
    with pytest.raises(
        InputError, match=message if np.isfinite(value) else f"{message} at row 43210, column 2"
    ):
        calinski_harabasz_score(X, np.arange(50_000) % 2)


def test_numba_switched_off_is_named(monkeypatch):
    monkeypatch.setattr(numba.config, "DISABLE_JIT", 1)
    with pytest.raises(InputError, match="NUMBA_DISABLE_JIT"):
        jit.kernel(lambda: 1)()


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only there do processors get different code")
def test_the_code_for_processors_without_avx512():
    code = (
        "import naive, numpy, samples; from clustergauge import metrics; X, y = samples.blobs(1100, 50, 2)\n"
        "from clustergauge.geometry import space; "
        "from clustergauge.pairwise.group_means import by_rows\n"
        "space.PLAIN_ROWS = by_rows._MOST_WORK = 0\n"
        "for rows in X, X[:, :2]:\n"
        "    expected = naive.silhouettes(naive.distances(rows), y)\n"
        "    numpy.testing.assert_allclose(metrics.silhouette_samples(rows, y), expected, atol=1e-12)"
    )
    settings = {"NUMBA_CPU_NAME": "generic", "PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, "-c", code], env=os.environ | settings, check=True)
