"""Every limit on threads is obeyed, unless n_jobs says otherwise."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import joblib
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from clustergauge.compute import blas, blocks, cores
from clustergauge.files.formats import sql


@pytest.fixture(autouse=True)
def _eight_cores(monkeypatch):
    for name in ("OMP_NUM_THREADS", "OMP_THREAD_LIMIT", "NUMBA_NUM_THREADS"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(joblib, "cpu_count", lambda: 8)
    cores._quota.cache_clear()
    with threadpool_limits(2):
        yield
    cores._quota.cache_clear()


def threads_used():
    return len(set(blocks.run(lambda _: time.sleep(0.005) or threading.get_ident(), range(12))))


@pytest.mark.parametrize(
    ("name", "value", "count"),
    [
        ("OMP_NUM_THREADS", "1", 1),
        ("OMP_NUM_THREADS", " 1,4", 1),
        ("OMP_THREAD_LIMIT", "1", 1),
        ("NUMBA_NUM_THREADS", "1", 1),
        ("OMP_NUM_THREADS", "many", 2),
    ],
)
def test_the_environment(name, value, count, monkeypatch):
    monkeypatch.setattr(blas, "users_limits", lambda: [2])
    monkeypatch.setenv(name, value)
    assert threads_used() == count


def test_a_containers_quota(monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 1)  # which reads the control group's files
    assert threads_used() == 1


def test_threadpoolctl_binds_us_and_duckdb():
    with threadpool_limits(1):
        assert threads_used() == 1
        with sql.connect() as connection:
            assert connection.sql("SELECT current_setting('threads')").fetchall() == [(1,)]
        with blocks.threads(2):
            assert threads_used() == 2


def test_our_own_limit_on_blas_is_not_taken_for_the_users():
    before = cores.allowed()
    with blas.one_thread():
        assert cores.allowed() == before


def test_any_thread_can_hold_blas_to_one_and_another_can_let_it_go():
    def counts():
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    before, hold = counts(), blas.one_thread()
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        first.submit(hold.__enter__).result()
        assert first.submit(counts).result() == {1}
        second.submit(hold.__exit__, None, None, None).result()
    assert counts() == before
