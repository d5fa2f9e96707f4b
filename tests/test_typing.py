"""A type checker knows the public calls' options, and so does an editor."""

import dataclasses
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import clustergauge as cg
from clustergauge.api.keywords import HintedKeywords, SearchKeywords
from clustergauge.judge.options import Options, SearchOptions

PROGRAM = """
import numpy as np
import clustergauge as cg

X, labels = cg.datasets.make_lanes(300, rng=0)
result = cg.evaluate(X, labels, metric="cosine", scale="standard", columns=[0, 1], truth=["a", None])
count: int = result.n_clusters
cg.evaluate(X, labels=cg.DBSCAN(0.3), stability=True, rng=np.random.default_rng(0))
cg.compare(X, {"column": "kind", "model": cg.Leiden(), "given": labels}, noise="cluster").best.plot("map")
cg.search(X, max_clusters=9, estimator=cg.DBSCAN(), grid={"eps": np.linspace(1, 2, 3)})
cg.evaluate_by(X, labels, by=["site", "day"], verdicts=False, scores=["silhouette"])
cg.choose_k(X, range(2, 9), scale="standard", scores="all").plot("gap")
cg.metrics.silhouette_score(X, labels)

cg.evaluate(X, labels, metirc="cosine")  # call-arg
cg.compare(X, {"a": labels}, max_clusters=9)  # call-arg
cg.search(X, max_cluster=9)  # call-arg
cg.evaluate_by(X, labels, by="site", sclae="none")  # call-arg
cg.evaluate(X, labels, scale="standardize")  # arg-type
cg.evaluate(X, labels, hints=labels)  # call-arg
cg.evaluate(X, None)  # arg-type
cg.metrics.silhouette_score(X, None)  # arg-type
"""


@pytest.mark.parametrize(
    ("keywords", "options"), [(HintedKeywords, Options), (SearchKeywords, SearchOptions)]
)
def test_every_option_is_a_typed_keyword(keywords, options):
    assert keywords.__optional_keys__ == {field.name for field in dataclasses.fields(options)}


def test_mypy_accepts_a_users_program_but_for_its_mistakes(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", "program.py"]
    settings = os.environ | {"MYPYPATH": str(Path(cg.__file__).parents[1])}
    said = subprocess.run(command, cwd=tmp_path, env=settings, capture_output=True, text=True).stdout
    lines = enumerate(PROGRAM.splitlines(), 1)
    expected = [(str(number), line.partition("# ")[2]) for number, line in lines if "# " in line]
    assert re.findall(r"program.py:(\d+): error: .*\[(.*)\]", said) == expected, said
