"""A first call on a few rows compiles next to nothing, and `clustergauge compile` leaves nothing."""

import itertools
import subprocess
import sys
import textwrap

import numpy as np
import pytest
from samples import blobs

from clustergauge import metrics
from clustergauge.compute import kernel_cache
from clustergauge.pairwise.group_means import by_rows


def python(code):
    done = subprocess.run([sys.executable, "-c", textwrap.dedent(code)], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.splitlines()


def test_scikit_learns_metrics_on_5000_rows_need_at_most_one_small_kernel():
    code = """
        import inspect, numpy as np
        from clustergauge import metrics
        from clustergauge.compute.jit import KERNELS
        rng = np.random.default_rng(0)
        labels, other = rng.integers(40, size=(2, 5000))
        for X in rng.normal(size=(5000, 2)), rng.normal(size=(5000, 40)):
            for groups in labels, labels % 3:
                metrics.calinski_harabasz_score(X, groups), metrics.davies_bouldin_score(X, groups)
                metrics.silhouette_score(X, groups, metric="cosine")
            metrics.silhouette_score(X, labels), metrics.silhouette_samples(X, labels % 3)
        print([kernel.__name__ for kernel in KERNELS if kernel.signatures])
        for name in metrics.__all__:
            if "labels_true" in inspect.signature(getattr(metrics, name)).parameters:
                getattr(metrics, name)(labels, other)
        print([kernel.__name__ for kernel in KERNELS if kernel.signatures])
    """
    assert python(code) == ["[]", "['_count']"]


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev"])
@pytest.mark.parametrize(("n", "d", "k"), [(3, 1, 2), (203, 2, 3), (1201, 16, 7), (1100, 3, 600)])
def test_the_first_calls_and_later_ones_give_the_same_bits(n, d, k, metric, monkeypatch):
    X, labels = blobs(n, d, k)
    found = []
    for earlier_calls in (0, 99):
        monkeypatch.setattr(by_rows, "_calls", itertools.count(earlier_calls))
        found.append(metrics.silhouette_samples(X, labels, metric=metric))
    assert np.array_equal(*found)


def test_compile_reaches_every_kernel_and_later_jobs_need_no_other():
    code = """
        import importlib, pkgutil, numpy as np, clustergauge as cg
        from clustergauge.cli.commands import app
        from clustergauge.compute.jit import KERNELS
        app(["compile"], standalone_mode=False)
        for module in pkgutil.walk_packages(cg.__path__, "clustergauge."):
            if "__main__" not in module.name:
                importlib.import_module(module.name)
        counts = [len(kernel.signatures) for kernel in KERNELS]
        print([kernel.__name__ for kernel, count in zip(KERNELS, counts) if not count])
        X, _ = cg.datasets.make_lanes(600, rng=0)
        cg.search(X.astype(np.float32), methods=["dbscan", "leiden"], metric="manhattan")
        cg.evaluate(*cg.datasets.make_customers(200, rng=0), metric="gower")
        print([kernel.__name__ for kernel, count in zip(KERNELS, counts) if len(kernel.signatures) > count])
    """
    said, never_reached, compiled_later = python(code)
    assert "kernels are compiled, and kept under" in said
    assert (never_reached, compiled_later) == ("[]", "[]")


def test_compile_says_so_if_it_can_keep_nothing(run, monkeypatch):
    monkeypatch.setattr(kernel_cache, "folder_of", lambda kernel: None)
    status, _, errors = run("compile")
    assert status == 2
    assert "NUMBA_CACHE_DIR" in errors
