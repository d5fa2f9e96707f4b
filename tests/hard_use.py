"""Inputs and short calls for the tests of hard use: names, copies, outputs and privacy."""

import contextlib
import io
import json
import signal
import subprocess
import sys
import tempfile
from unittest import mock

import numpy as np
import pandas as pd

import clustergauge as cg
from clustergauge.cli.main import main

N, REFUSED = 150, 2
GROUPS = np.arange(N) % 3
QUICK = {"scores": ["silhouette"]}


def command(folder, *arguments):
    """Run the command line in this process, which spares each call a second of imports."""
    line, handler = ["clustergauge", *map(str, arguments)], signal.getsignal(signal.SIGINT)
    with (
        contextlib.chdir(folder),
        mock.patch.object(sys, "argv", line),
        contextlib.redirect_stdout(io.StringIO()) as output,
        contextlib.redirect_stderr(io.StringIO()) as errors,
    ):
        try:
            main()
        except SystemExit as ended:
            return subprocess.CompletedProcess(line, ended.code, output.getvalue(), errors.getvalue())
        finally:
            signal.signal(signal.SIGINT, handler)


def reloaded(result):
    with tempfile.TemporaryDirectory() as folder:
        result.save(f"{folder}/model.cgm")
        return cg.load(f"{folder}/model.cgm")


def corners(width=3, gap=6):
    return np.random.default_rng(0).normal(size=(N, width)) + gap * np.eye(3, width)[GROUPS]


def corner_table():
    return pd.DataFrame(corners(), columns=["a", "b", "c"]).assign(label=GROUPS)


def share_right(labels):
    return float(np.mean(np.asarray(labels) == GROUPS))


def score(folder, data, *options, labels="label"):
    return command(folder, "score", data, "--labels", labels, "--scores", "silhouette", "--json", *options)


def document(done):
    assert done.returncode == 0, done.stderr[-400:]
    return json.loads(done.stdout)


def silhouette(found):
    if isinstance(found, subprocess.CompletedProcess):
        return document(found)["scores"]["silhouette"]["value"]
    return found.scores["silhouette"].value


def said(result, *keys):
    """The messages of a result's findings, or of the other keys that are named."""
    record = result if isinstance(result, dict) else result.to_dict()
    return " ".join(note["message"] for key in keys or ["findings"] for note in record[key])


def finding_codes(result):
    return {finding.code for finding in result.findings}


def embeddings(n, seed, topics=4, width=64, spread=0.6):
    """Unit vectors round topics that are the same for every seed."""
    centres = np.random.default_rng(1000).normal(size=(topics, width))
    rng = np.random.default_rng(seed)
    labels = rng.integers(topics, size=n)
    rows = centres[labels] + spread * rng.normal(size=(n, width))
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32), labels


def answers(n, seed, top=5):
    """Eight ratings from 1 to top, by three kinds of people."""
    rng = np.random.default_rng(seed)
    kinds = rng.integers(3, size=n)
    leanings = np.array([[1, 1, 1, 1, 0, 0, 0, 0], [0, 0, 1, 1, 1, 1, 0, 0], [1, 0, 0, 0, 0, 1, 1, 1]])
    ratings = 1.6 + leanings[kinds] * (top - 2.2) + rng.normal(0, 0.7, (n, 8))
    return pd.DataFrame(
        ratings.round().clip(1, top).astype(int), columns=[f"Q{i}" for i in range(1, 9)]
    ), kinds


def far_blobs(n_rows, n_columns, seed, k=4, apart=4.0):
    centres = np.random.default_rng(99).normal(size=(k, n_columns)) * apart
    rng = np.random.default_rng(seed)
    labels = rng.integers(k, size=n_rows)
    return centres[labels] + rng.normal(size=(n_rows, n_columns)), labels


def codes(notes):
    return [note.code for note in notes]


def labelled_table(n_rows=200, seed=0):
    rows, labels = far_blobs(n_rows, 2, seed, k=3, apart=5)
    return pd.DataFrame(rows, columns=["x", "y"]).assign(lab=labels)
