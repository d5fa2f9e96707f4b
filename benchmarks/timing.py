"""Time two functions side by side, and measure a call's memory in a process of its own."""

import multiprocessing
import platform
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

THREADS = 2


@dataclass
class Race:
    """Our call and the peer's on the same input, and how far their answers may differ.

    Where the peer's answer is itself rough, ``exact`` gives the value that ours must match instead.
    ``limit`` gives the least seconds that the processor allows, and ``enough`` some that meet the target.
    """

    ours: Callable
    peer: Callable | None
    input_bytes: int
    difference: Callable = lambda ours, peer: abs(ours - peer) / max(abs(peer), 1.0)
    tolerance: float = 1e-9
    exact: Callable | None = None
    limit: Callable | None = None
    enough: Callable | None = None


def best_time(function, budget=2.0, least=2):
    """The answer and the fastest warm time. The first call warms up, and counts only if it is very slow."""
    start = time.perf_counter()
    answer = function()
    first, times = time.perf_counter() - start, []
    if first > 30:
        return answer, first
    while len(times) < least or (sum(times) < budget and len(times) < 200):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return answer, min(times)


def memory_field(name, process="self"):
    """A line of Linux's process status, in bytes."""
    lines = Path(f"/proc/{process}/status").read_text().splitlines()
    return next((int(line.split()[1]) * 1024 for line in lines if line.startswith(name)), 0)


def peak_beyond_input(build):
    """Bytes that our call adds to a fresh process which holds the input; None except on Linux."""
    if not Path("/proc/self/clear_refs").exists():
        return None
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(_peak, (build,))


def _peak(build):
    from clustergauge import metrics

    metrics.rand_score([0], [0])  # Numba's own 100 MB is not the call's
    race = build()
    Path("/proc/self/clear_refs").write_text("5")
    before = memory_field("VmRSS")
    race.ours()
    return memory_field("VmHWM") - before


def seconds(value):
    return f"{value * 1e3:.3g} ms" if value < 1 else f"{value:.3g} s"


def hardware():
    info = Path("/proc/cpuinfo")
    names = [line for line in info.read_text().splitlines() if "model name" in line] if info.exists() else []
    processor = names[0].partition(":")[2].strip() if names else platform.processor()
    return f"{processor}, {THREADS} threads, Python {platform.python_version()}"
