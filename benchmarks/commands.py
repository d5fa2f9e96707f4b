"""Whole commands, each in a process of its own: commands.py [start] [growth] [interrupt] [large].

Memory is the peak of the process's own pages, without mapped files, so this needs Linux.
"large" writes 2 GB to the temporary folder.
"""

import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
from timing import THREADS, hardware, memory_field, seconds

import clustergauge as cg


def launch(arguments, **options):
    return subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL, **options)


def command(words):
    return ["-m", "clustergauge", *words.split(), "--jobs", str(THREADS)]


def measure(arguments, repeats=1, **options):
    """The best time and the peak memory, as text."""
    times, peak = [], 0
    for _ in range(repeats):
        start, process = time.perf_counter(), launch(arguments, stderr=subprocess.PIPE, **options)
        while process.poll() is None:
            peak = max(peak, memory_field("RssAnon", process.pid))
            time.sleep(0.005)
        times.append(time.perf_counter() - start)
        if process.returncode:
            raise RuntimeError(process.stderr.read().decode())
    return f"{seconds(min(times))}, {peak / 1e6:,.0f} MB"


def row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def save_lanes(n):
    """Returns the main job for that many rows."""
    X, truth = cg.datasets.make_lanes(n, rng=0)
    np.save("lanes.npy", X)
    table = pd.DataFrame({"x": X[:, 0], "y": X[:, 1], "lane": truth, "two": truth.clip(max=1)})
    table.to_csv("lanes.csv", index=False)
    np.save("truth.npy", truth)
    return f"dbscan lanes.npy --eps 0.35 --min-samples {600 * n // 7283}"


def start():
    job = save_lanes(7283) + " --plot lanes.png --out labels.npy"
    row("`clustergauge --help`", measure(["-m", "clustergauge", "--help"], 5))
    row("`import sklearn.metrics`", measure(["-c", "import sklearn.metrics"], 5))
    for name, words in (("The main job", job), ("`search`", "search lanes.npy")):
        with tempfile.TemporaryDirectory() as cache:
            for run in ("first run, which compiles", "second run"):
                row(f"{name}, {run}", measure(command(words), env=os.environ | {"NUMBA_CACHE_DIR": cache}))


def growth():
    sizes, cells = (10_000, 100_000, 1_000_000), {}
    for n in sizes:
        for name, words in {
            "`dbscan`": save_lanes(n),
            "`compare`, two labelings": "compare lanes.csv --labels lane --labels two",
            "`search`": "search lanes.npy",
            "`score` of a CSV file, with `--out` and `--report`": (
                "score lanes.csv --labels lane --ignore two --out scored.csv --report lanes.html"
            ),
        }.items():
            cells.setdefault(name, []).append(measure(command(words), 2 if n == sizes[0] else 1))
        cells.setdefault("That report's size", []).append(f"{Path('lanes.html').stat().st_size / 1e6:.2f} MB")
    row("Rows", *(f"{n:,}" for n in sizes))
    for name, found in cells.items():
        row(name, *found)


def interrupt():
    """From Ctrl-C to the end of the process, at several moments of each command."""
    job = save_lanes(1_000_000)
    for words in (job, "score lanes.csv --labels lane --exact", "search lanes.npy"):
        waits = []
        for moment in np.arange(1.0, 12):
            process = launch(command(words), preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
            time.sleep(moment)
            if process.poll() is not None:
                break
            process.send_signal(signal.SIGINT)
            sent = time.perf_counter()
            process.wait()
            waits.append(time.perf_counter() - sent)
        row(f"Ctrl-C in `{words}`", f"median {seconds(np.median(waits))}, longest {seconds(max(waits))}")


def large(n=30_000_000):
    from distributed import LocalCluster

    rng = np.random.default_rng(0)
    centres, labels = rng.uniform(-10, 10, (10, 16)), rng.integers(10, size=n, dtype=np.int32)
    rows = np.lib.format.open_memmap("large.npy", "w+", np.float32, (n, 16))
    for part, own in zip(np.array_split(rows, 100), np.array_split(labels, 100), strict=True):
        part[:] = centres[own] + 2 * rng.standard_normal(part.shape, np.float32)
    rows.flush()
    np.save("labels.npy", labels)
    job = "score large.npy --labels labels.npy"
    row(f"`score`, {n:,} × 16 float32", measure(command(job), 2))
    for workers in (1, 2):
        with LocalCluster(
            n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster:
            on_workers = command(f"{job} --scheduler {cluster.scheduler_address}")
            row(f"The same on {workers} Dask worker{'s' * (workers > 1)}", measure(on_workers, 2))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (start, growth, interrupt, large)}
    print(hardware())
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            print()
            parts[name]()
