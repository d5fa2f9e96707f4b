"""Reports that are written side by side."""

import subprocess
import sys

_REPORTS_IN_THREADS = """
import contextlib, io, sys, warnings
from concurrent.futures import ThreadPoolExecutor
import clustergauge as cg
result = cg.evaluate(*cg.datasets.make_lanes(300, rng=0), scores=["silhouette"])
for turn in range(3):
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(result.to_html, ["one.html", "two.html"]))
    with contextlib.redirect_stderr(io.StringIO()) as shown:
        warnings.warn(f"warning {turn}")
    if f"warning {turn}" not in shown.getvalue():
        sys.exit(f"Warnings are no longer shown after {turn + 1} pair(s) of reports.")
"""


def test_reports_written_in_threads_do_not_silence_later_warnings(tmp_path):
    """After to_html has run in two threads at once, the process still shows its warnings."""
    done = subprocess.run(
        [sys.executable, "-c", _REPORTS_IN_THREADS], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
