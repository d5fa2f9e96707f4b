"""Threads, forks, interrupts, closed pipes, full disks, read-only folders and degenerate data."""

import multiprocessing
import os
import signal
import subprocess
import sys
import textwrap
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
import threadpoolctl
from samples import blobs, every_score

import clustergauge as cg
from clustergauge import metrics
from clustergauge.compute import blocks

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")


def python(code, **options):
    return subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)], capture_output=True, text=True, **options
    )


def everything(seed):
    X, _ = blobs(600, 40, 3, seed=seed)
    return cg.evaluate(X, cg.DBSCAN(9), n_jobs=2).to_dict()


def test_several_python_threads_at_once():
    expected, before = [everything(seed) for seed in range(4)], threadpoolctl.threadpool_info()
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(everything, range(4))) == expected
    assert threadpoolctl.threadpool_info() == before


@posix
@pytest.mark.filterwarnings("ignore:.*fork")
def test_after_a_fork():
    expected = everything(0)
    child = multiprocessing.get_context("fork").Process(target=lambda: os._exit(everything(0) != expected))
    child.start()
    child.join(120)
    assert child.exitcode == 0


def test_inside_joblib_workers():
    data = [blobs(5000, 30, 3, seed=seed) for seed in range(2)]  # large enough to arrive as memory maps
    found = joblib.Parallel(2)(joblib.delayed(metrics.silhouette_score)(*each) for each in data)
    assert found == [metrics.silhouette_score(*each) for each in data]


def test_blocks_report_progress_and_keep_their_order():
    seen = []
    with blocks.threads(3), blocks.reporting(lambda *step: seen.append(step)):
        assert list(blocks.run(lambda i: time.sleep(0.002 * (i % 3)) or i, range(20), "work")) == list(
            range(20)
        )
    assert seen == [("work", done, 20) for done in range(1, 21)]


INTERRUPTED = """
    import faulthandler, os, signal, threading, time
    import numpy as np, clustergauge as cg
    from clustergauge import metrics

    faulthandler.dump_traceback_later(235, exit=True)  # A hang then shows where each thread stands.
    rng = np.random.default_rng(0)
    phases = {
        "silhouette": (20, lambda X, y, jobs: metrics.silhouette_score(X, y, n_jobs=jobs)),
        "DBSCAN on the tree": (20, lambda X, y, jobs: cg.DBSCAN(3, n_jobs=jobs).fit(X)),
        "DBSCAN on tiles": (130, lambda X, y, jobs: cg.DBSCAN(3, n_jobs=jobs).fit(X)),
        "DISCO on the tree": (16, lambda X, y, jobs: metrics.disco_score(X, y, n_jobs=jobs)),
        "DISCO on tiles": (40, lambda X, y, jobs: metrics.disco_score(X, y, n_jobs=jobs)),
        "DBCV": (20, lambda X, y, jobs: metrics.dbcv_score(X, y, n_jobs=jobs)),
        "Dunn": (40, lambda X, y, jobs: metrics.dunn_score(X, y, n_jobs=jobs)),
        "search": (6, lambda X, y, jobs: cg.search(X, methods=["kmeans", "dbscan"], n_jobs=jobs)),
    }
    values, y = rng.normal(size=300_000 * 130), rng.integers(2, size=300_000)
    for name, (width, call) in phases.items():
        X = values[: len(y) * width].reshape(-1, width)
        call(X[:5100], y[:5100], 1)  # This compiles, so that Ctrl-C falls in the work itself.
        for jobs in (1, 2):
            threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
            try:
                call(X, y, jobs)
            except KeyboardInterrupt:
                print(name)
            while any(thread.is_alive() for thread in threading.enumerate()[1:]):
                time.sleep(0.01)
"""


@posix
def test_ctrl_c_stops_every_long_phase_and_leaves_no_thread_running():
    # Uninterrupted, these calls take many times the time limit.
    finished = python(
        INTERRUPTED, timeout=240, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    )
    assert (finished.stderr, len(finished.stdout.splitlines())) == ("", 16)


COMPILING = """
    import os, signal, time
    from numba.core import codegen
    from clustergauge.compute.jit import kernel

    # LLVM calls this through ctypes, which prints an exception and carries on.
    original = codegen.CPUCodeLibrary._object_compiled_hook

    def press(cls, *args):
        if not pressed:
            pressed.append(True)
            os.kill(os.getpid(), signal.SIGINT)
            time.sleep(0.5)
        original(*args)

    pressed, codegen.CPUCodeLibrary._object_compiled_hook = [], classmethod(press)
    double = kernel(lambda x: 2 * x)
    try:
        double(1)
        time.sleep(5)
    except KeyboardInterrupt:
        print("stopped")
    print(double(21))
"""


@posix
def test_ctrl_c_is_heard_while_a_kernel_compiles_and_the_kernel_still_works():
    finished = python(COMPILING, timeout=240, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    assert (finished.stderr, finished.stdout.split()) == ("", ["stopped", "42"])


def test_threads_end_while_an_error_from_between_blocks_is_still_held():
    def press(*_):
        raise KeyboardInterrupt

    workers = set()
    with blocks.threads(2), blocks.reporting(press), pytest.raises(KeyboardInterrupt) as held:
        blocks.each(lambda _: workers.add(threading.current_thread()), range(100), "work")
    for worker in list(workers):
        worker.join(30)
    assert held.traceback
    assert {worker.is_alive() for worker in workers} == {False}


@posix
def test_ctrl_c_ends_the_command_quietly_and_leaves_no_scratch_files(tmp_path):
    with subprocess.Popen(
        [sys.executable, "-m", "clustergauge", "dbscan", "-", "--eps", "1"],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        # This is more than a pipe holds, so the call returns only after reading has begun.
        process.stdin.write(b"1,2\n" * 100_000)
        assert list(tmp_path.iterdir())
        process.send_signal(signal.SIGINT)
        errors = process.communicate(timeout=60)[1]
    assert (process.returncode, errors, list(tmp_path.iterdir())) == (130, b"", [])


@pytest.fixture
def command(tmp_path):
    np.save(tmp_path / "rows.npy", blobs(500, 2, 3)[0])
    return [sys.executable, "-m", "clustergauge", "dbscan", str(tmp_path / "rows.npy"), "--eps", "0.3"]


def test_a_closed_pipe_is_no_error_to_report(command):
    process = subprocess.Popen([*command, "--json"], stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    process.stdout.close()
    assert process.stderr.read() == b""
    assert process.wait() in (0, 1)


@posix
@pytest.mark.parametrize(
    ("flag", "name"), [("--report", "old.html"), ("--plot", "old.png"), ("--out", "old.csv")]
)
def test_a_full_disk_leaves_the_old_file_whole(flag, name, command, tmp_path):
    import resource

    (tmp_path / name).write_text("old")
    finished = subprocess.run(
        [*command, flag, tmp_path / name],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)),
    )
    assert finished.returncode == 2 and "Traceback" not in finished.stderr
    assert (tmp_path / name).read_text() == "old"
    assert {path.name for path in tmp_path.iterdir()} == {"rows.npy", name}


def test_very_many_identical_rows():
    X, labels = np.full((400_000, 2), 3.3), np.arange(400_000) % 2
    assert not cg.DBSCAN().fit_predict(X).any()
    result = cg.evaluate(X, labels)
    assert (result.verdict, result.scores["silhouette"].value, result.scores["disco"].value) == ("none", 0, 0)


def test_as_many_clusters_as_half_the_rows():
    X = (np.arange(8000) // 2 * 10 + np.arange(8000) % 2)[:, None]
    tracemalloc.start()
    result = cg.evaluate(X, np.arange(8000) // 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.n_clusters == 4000 and peak < 8000 * 4000 * 8 / 2
    assert result.scores["dunn"].value == 9 and result.scores["davies_bouldin"].value == pytest.approx(0.1)


@pytest.mark.parametrize("unit", [1e-150, 1e150])
@pytest.mark.parametrize("scale", ["none", "standard"])
def test_extreme_units_end_to_end(unit, scale, tmp_path):
    X, labels = blobs(200, 3, 3)
    usual, extreme = (cg.evaluate(rows, labels, scale=scale) for rows in (X, X * unit))
    assert extreme.verdict == usual.verdict
    assert every_score(extreme) == pytest.approx(every_score(usual))
    assert np.array(extreme.clusters["centre"][0]) / unit == pytest.approx(usual.clusters["centre"][0])
    extreme.to_html(tmp_path / "report.html")
    assert cg.search(X * unit, scale=scale, max_clusters=6, stability=False).best.n_clusters == 3


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        (
            "from clustergauge import metrics; metrics.silhouette_score([[0], [1], [5]], [0, 0, 1])",
            "sklearn pandas matplotlib",
        ),
        (
            "from clustergauge.cli.commands import app; app(['dbscan', '--help'], standalone_mode=False)",
            "numba numpy pandas",
        ),
        (
            "from clustergauge.cli.commands import app; app(sys.argv[1:], standalone_mode=False)",
            "sklearn matplotlib duckdb dask",
        ),
    ],
)
def test_only_what_is_used_is_imported(code, absent, command):
    probe = f"import sys; {code}; print([name for name in {absent.split()} if name in sys.modules])"
    finished = subprocess.run([sys.executable, "-c", probe, *command[3:]], capture_output=True, text=True)
    assert finished.stdout.splitlines()[-1] == "[]"
