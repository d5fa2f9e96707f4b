import os
import signal
import sys

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from clustergauge.judge.explain import trust

os.environ.setdefault("MPLBACKEND", "Agg")

# Seeded and quick. The first example may compile a kernel, so there is no deadline.
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(params=["plain", "kernels"])
def either_route(request, monkeypatch):
    """Small inputs take a route that compiles nothing. Send them down that of large ones too."""
    if request.param == "kernels":
        monkeypatch.setattr("clustergauge.geometry.space.PLAIN_ROWS", 0)
        monkeypatch.setattr("clustergauge.geometry.centroids.finding._FEW_VALUES", 0)
        monkeypatch.setattr("clustergauge.pairwise.group_means.by_rows._MOST_WORK", 0)
        monkeypatch.setattr("clustergauge.pairwise.group_means.by_rows._MOST_COLUMNS", 0)
        for module in ("data.labels.codes", "data.summaries", "metrics.chance"):
            monkeypatch.setattr(f"clustergauge.{module}.SHORT", 0)


@pytest.fixture
def soon_estimated(monkeypatch):
    """Estimate the silhouette of some thousands of rows, even if the rows are narrow."""
    monkeypatch.setattr("clustergauge.metrics.silhouette.measure.ESTIMATE_PAST", 1e7)
    monkeypatch.setattr("clustergauge.metrics.measuring._NARROW_ROW_COST", 0)


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    """Run the command line in this process and in a scratch folder. Gives the status, output and errors."""
    from clustergauge.cli.main import main

    monkeypatch.chdir(tmp_path)

    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["clustergauge", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    handler = signal.getsignal(signal.SIGINT)
    yield command
    signal.signal(signal.SIGINT, handler)


@pytest.fixture
def no_votes(monkeypatch):
    """Skip the vote on misfiled rows, for tests that read the verdict of many labelings."""
    monkeypatch.setattr(trust, "vote", lambda _, codes, *__: trust.Votes(codes * 0.0, codes * 0 - 1))
