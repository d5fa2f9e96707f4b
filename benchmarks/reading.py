"""The time to read a CSV file, beside that of ``pandas.read_csv``.

    make bench RUN="reading.py [WORD]"

WORD selects the files whose description contains it. Times are the fastest of several warm calls. Both
readers must return the table that was written: ours bit for bit, and pandas' to rounding.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from timing import THREADS, hardware, seconds

from clustergauge.compute import blocks
from clustergauge.files.read import read_table

TARGET = 1.3  # our time, as a multiple of pandas'
GERMAN = {"sep": ";", "decimal": ","}


def floats(n_rows, n_columns):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(n_rows, n_columns))).add_prefix("x")


def mixed(n_rows):
    rng = np.random.default_rng(0)
    columns = {
        "id": np.arange(n_rows),
        "customer": [f"C{number:08d}" for number in rng.permutation(n_rows)],
        "town": rng.choice(["Bern", "Zürich", "New York", "Washington, D.C.", "São Paulo"], n_rows),
        "plan": np.where(rng.random(n_rows) < 0.05, None, rng.choice(["free", "basic", "pro"], n_rows)),
        "age": rng.integers(18, 90, n_rows),
        "visits": pd.arrays.IntegerArray(rng.poisson(9, n_rows), rng.random(n_rows) < 0.05),
        "spend": np.where(rng.random(n_rows) < 0.05, np.nan, rng.lognormal(4, 1, n_rows).round(2)),
        "score": rng.normal(size=n_rows),
    }
    return pd.DataFrame(columns)


FILES = [
    ("Floats, 1,000,000 × 8", lambda: floats(1_000_000, 8), {}),
    ("Floats, 20,000 × 384", lambda: floats(20_000, 384), {}),
    ("Text, integers and missing values, 300,000 × 8", lambda: mixed(300_000), {}),
    ("Semicolons and decimal commas, 300,000 × 8", lambda: floats(300_000, 8), GERMAN),
    ("Small, floats, 5,000 × 8", lambda: floats(5000, 8), {}),
]


def fastest(readers, budget=3.0):
    """Return each reader's least wall time and least CPU time. They take turns, so noise hits both alike."""
    times = []
    while len(times) < 5 or (np.sum(times, axis=(0, 1))[0] < budget and len(times) < 200):
        times.append([])
        for reader in readers:
            wall, cpu = time.perf_counter(), time.process_time()
            reader()
            times[-1].append((time.perf_counter() - wall, time.process_time() - cpu))
    return np.min(times, axis=0)


def check(found, written, exact):
    for name, column in written.items():
        if column.dtype.kind in "if":
            one, other = (each.to_numpy(float, na_value=np.nan) for each in (found[name], column))
            np.testing.assert_allclose(one, other, rtol=0 if exact else 1e-9)
        else:
            assert found[name].fillna("").tolist() == column.fillna("").tolist()


def measure(name, table, dialect, path):
    table.to_csv(path, index=False, **dialect)
    readers = [lambda: read_table(str(path)).data, lambda: pd.read_csv(path, **dialect)]
    for reader, exact in zip(readers, (True, False), strict=True):
        check(reader(), table, exact)
    (wall, cpu), (peer_wall, peer_cpu) = fastest(readers)
    ratio = f"{wall / peer_wall:.2f}×" + f" (above {TARGET}×)" * bool(wall > TARGET * peer_wall)
    print(
        f"| {name} | {seconds(wall)} | {seconds(peer_wall)} | {ratio} | {cpu / peer_cpu:.2f}× |", flush=True
    )


if __name__ == "__main__":
    print(f"{hardware()}, pandas {pd.__version__}\n")
    print("| File | Ours | pandas | Ratio | Ratio of CPU time |\n| --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder, blocks.threads(THREADS):
        for name, build, dialect in FILES:
            if all(word in name for word in sys.argv[1:]):
                measure(name, build(), dialect, Path(folder, "table.csv"))
