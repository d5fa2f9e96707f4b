"""Whole commands, each in a process of its own: commands.py [PART ...].

The parts are metrics, start, growth, doubling, interrupt and large.
Memory is the peak of the process's own pages, without mapped files, so this needs Linux.
"large" writes 2 GB to the temporary folder.
"""

import itertools
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.datasets import make_blobs
from timing import THREADS, hardware, memory_field, seconds

import clustergauge as cg

LABEL_METRICS = (
    "adjusted_mutual_info_score",
    "adjusted_rand_score",
    "completeness_score",
    "fowlkes_mallows_score",
    "homogeneity_completeness_v_measure",
    "homogeneity_score",
    "mutual_info_score",
    "normalized_mutual_info_score",
    "pair_confusion_matrix",
    "rand_score",
    "v_measure_score",
)


def launch(arguments, stdout=subprocess.DEVNULL, **options):
    return subprocess.Popen([sys.executable, *arguments], stdout=stdout, **options)


def command(words):
    return ["-m", "clustergauge", *words.split(), "--jobs", str(THREADS)]


class Run(NamedTuple):
    seconds: float
    peak: int
    output: str

    def __str__(self):
        return f"{seconds(self.seconds)}, {self.peak / 1e6:,.0f} MB"


def measure(arguments, repeats=1, *, cold=False, **options):
    """The quickest run. A cold one has an empty cache of kernels."""
    runs = []
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as cache, tempfile.TemporaryFile("w+") as output:
            options |= {"env": os.environ | {"NUMBA_CACHE_DIR": cache}} if cold else {}
            start, peak = time.perf_counter(), 0
            process = launch(arguments, stdout=output, stderr=output, **options)
            while process.poll() is None:
                peak = max(peak, memory_field("RssAnon", process.pid))
                time.sleep(0.005)
            elapsed = time.perf_counter() - start
            output.seek(0)
            runs.append(Run(elapsed, peak, output.read()))
        if process.returncode:
            raise RuntimeError(runs[-1].output)
    return min(runs)


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def save_lanes(n):
    """Returns the main job for that many rows."""
    X, truth = cg.datasets.make_lanes(n, rng=0)
    np.save("lanes.npy", X)
    table = pd.DataFrame({"x": X[:, 0], "y": X[:, 1], "lane": truth, "two": truth.clip(max=1)})
    table.to_csv("lanes.csv", index=False)
    np.save("truth.npy", truth)
    return f"dbscan lanes.npy --eps 0.35 --min-samples {600 * n // 7283}"


def metrics():
    """A fresh process with an empty cache imports one metric and calls it on 5,000 rows."""
    row("First call", "Ours", "scikit-learn", "Ratio", "Answers differ by")
    rows = "y, z = rng.integers(10, size=(2, 5000)); X = rng.normal(size=(5000, {})) + y[:, None]"
    cases = [(name, "y, z", 1) for name in LABEL_METRICS]
    cases += [
        (name, "X, y", 16)
        for name in ("calinski_harabasz_score", "davies_bouldin_score", "silhouette_samples")
    ]
    cases += [("silhouette_score", "X, y", width) for width in (2, 16, 384)]
    cases += [
        ("silhouette_score", f"X, y, metric={name!r}", width)
        for name, width in (("cosine", 384), ("manhattan", 16), ("chebyshev", 16))
    ]
    for name, arguments, width in cases:
        code = (
            f"import numpy as np; from {{}}.metrics import {name}; rng = np.random.default_rng(0); "
            f"{rows.format(width)}; print(np.mean({name}({arguments})))"
        )
        ours, peer = (
            measure(["-c", code.format(module)], 2, cold=True) for module in ("clustergauge", "sklearn")
        )
        ratio, difference = ours.seconds / peer.seconds, abs(float(ours.output) / float(peer.output) - 1)
        call = f"`{name}({arguments})`" + f", {width} columns" * (width > 1)
        row(
            call,
            seconds(ours.seconds),
            seconds(peer.seconds),
            f"{ratio:.2f}" + missed(ratio > 1),
            f"{difference:.0e}",
        )


def missed(is_missed):
    return " **missed**" * is_missed


def start():
    job = save_lanes(7283) + " --out labels.npy --report lanes.html"
    row("Command", "With an empty cache", "With a full one")
    for name, words, repeats in (("The README's main job", job, 2), ("`search`", "search lanes.npy", 1)):
        row(name, measure(command(words), repeats, cold=True), measure(command(words), 2))
    row("`compile`", measure(["-m", "clustergauge", "compile"], cold=True), "")
    row("`--help`", measure(["-m", "clustergauge", "--help"], 5, cold=True), "")


def narrow_jobs(n):
    return {
        "dbscan": save_lanes(n),
        "score": "score lanes.csv --labels lane --ignore two --out scored.csv --report lanes.html",
        "compare": "compare lanes.csv --labels lane --labels two",
        "search": "search lanes.npy",
    }


def labelled_jobs(file, labels, eps, options=""):
    np.save("a.npy", labels)
    np.save("b.npy", labels // 2)
    jobs = {
        "dbscan": f"--eps {eps}",
        "score": "--labels a.npy",
        "compare": "--labels a.npy --labels b.npy",
        "search": "",
    }
    return {name: f"{name} {file} {words} {options}" for name, words in jobs.items()}


def wide_jobs(n):
    X, labels = make_blobs(n, 384, centers=10, cluster_std=2, random_state=0)
    np.save("wide.npy", X.astype(np.float32))
    return labelled_jobs("wide.npy", labels, 55, "--scale none")


def mixed_jobs(n):
    table, kinds = cg.datasets.make_customers(n, rng=0)
    table.to_csv("customers.csv", index=False)
    return labelled_jobs("customers.csv", np.unique(kinds, return_inverse=True)[1], 0.03, "--metric gower")


def growth():
    """Ten times the rows may take no less time, and no more than ten times the time or memory."""
    row("Command and data", "Rows", "Ten times", "A hundred times")
    for kind, jobs_for, sizes in (
        ("lanes", narrow_jobs, (10_000, 100_000, 1_000_000)),
        ("rows of 384", wide_jobs, (2000, 20_000)),
        ("customers", mixed_jobs, (2000, 20_000)),
    ):
        runs = {}
        for n in sizes:
            for name, words in jobs_for(n).items():
                runs.setdefault(name, []).append(measure(command(words)))
        for name, (first, *others) in runs.items():
            cells = [
                f"{run}"
                + " **falls**" * (run.seconds < before.seconds)
                + missed(max(run.seconds / before.seconds, run.peak / before.peak) > 10)
                for before, run in itertools.pairwise([first, *others])
            ]
            row(f"`{name}`, {sizes[0]:,} {kind}", first, *cells, *[""] * (2 - len(cells)))


def doubling():
    """No score of narrow rows is estimated or left out, so twice the rows may take no less time."""
    row("Lanes", "`dbscan`", "`score`", "`compare`")
    before = [0.0] * 3
    for n in 125_000 * 2 ** np.arange(6):
        jobs = narrow_jobs(n)
        runs = [measure(command(jobs[name])) for name in ("dbscan", "score", "compare")]
        cells = (
            f"{run}"
            + " **falls**" * (run.seconds < last)
            + missed("estimated" in run.output or "was left out" in run.output)
            for run, last in zip(runs, before, strict=True)
        )
        row(f"{n:,}", *cells)
        before = [run.seconds for run in runs]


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
    job = "score large.npy --labels labels.npy --json"
    env = dict(os.environ)  # a cluster adds its workers' settings, and they would slow the run without it
    os.environ["MALLOC_TOP_PAD_"] = str(2**26)  # as docs/large-data.md advises for workers
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        jobs = job, f"{job} --scheduler {cluster.scheduler_address}"
        runs = [measure(command(each), env=env) for each in jobs * 3]  # in turn, since the machine drifts
    alone, on_workers = min(runs[::2]), min(runs[1::2])
    first, second = (
        np.array([score["value"] for score in json.loads(run.output)["scores"].values() if score["value"]])
        for run in (alone, on_workers)
    )
    ratio, difference = on_workers.seconds / alone.seconds, np.abs(first / second - 1).max()
    cell = f"{ratio:.2f}× as long{missed(ratio > 1.3)}; scores differ by {difference:.0e}"
    row(f"`score`, {n:,} × 16 float32, on {THREADS} threads", alone, "")
    row("The same on two Dask workers of one thread", on_workers, cell)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (metrics, start, growth, doubling, interrupt, large)}
    print(hardware())
    measure(["-m", "clustergauge", "compile"])
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            print()
            parts[name]()
