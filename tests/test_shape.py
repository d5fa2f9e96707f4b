"""Imports follow the layers, and the public surface stays as it was recorded."""

import ast
import dataclasses
import inspect
from importlib.util import resolve_name
from pathlib import Path

import numpy as np
import pandas as pd
import typer
from samples import birds

import clustergauge as cg
from clustergauge.cli.commands import app
from clustergauge.metrics.silhouette import measure

PACKAGE = Path(cg.__file__).parent
LAYERS = {
    name: height
    for height, names in enumerate(
        [
            "_base",
            "compute",
            "data",
            "geometry",
            "metrics,cluster",
            "structure",
            "judge",
            "views",
            "files",
            "cli",
        ]
    )
    for name in names.split(",")
}


def imports_of(path):
    package = ".".join(path.relative_to(PACKAGE.parent).parts[:-1])
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_imports_follow_the_layers():
    upward = {
        (path.relative_to(PACKAGE).as_posix(), other)
        for layer, height in LAYERS.items()
        for path in (PACKAGE / layer).rglob("*.py")
        for other in (name.split(".")[1] for name in imports_of(path) if name.startswith("clustergauge."))
        if other != layer and LAYERS.get(other, -1) >= height
    }
    assert upward == {("judge/results.py", "views")}


def test_the_twins_import_nothing_from_the_package():
    assert "clustergauge" not in (Path(__file__).parent / "naive.py").read_text("utf-8")


def parameters(name, function):
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        where = f" at {place}" if each.kind is each.POSITIONAL_OR_KEYWORD else ""
        if each.name != "self":
            yield f"{name}({each.replace(annotation=each.empty)}){where}"


def python_surface():
    for module in (cg, cg.metrics, cg.datasets):
        for name in module.__all__:
            value = getattr(module, name)
            if dataclasses.is_dataclass(value):
                fields = (field.name for field in dataclasses.fields(value))
                yield from (f"{name}.{field}" for field in fields if not field.startswith("_"))
                for method, function in inspect.getmembers(value, inspect.isfunction):
                    if not method.startswith("_"):
                        yield from (f"{name}.{method}()", *parameters(f"{name}.{method}", function))
            elif callable(value):
                yield from parameters(f"{module.__name__}.{name}", value)


def flags():
    for name, command in typer.main.get_command(app).commands.items():
        for option in command.params:
            yield from (f"clustergauge {name} {flag}" for flag in (*option.opts, *option.secondary_opts))


def keys(path, value):
    if isinstance(value, dict):
        for key, item in value.items():
            yield f"{path}.{key}"
            yield from keys(f"{path}.{key}", item) if key not in ("parameters", "best") else ()
    elif isinstance(value, list):
        for item in value:
            yield from keys(f"{path}[]", item)


def result_surface():
    table, (X, labels) = birds(), cg.datasets.make_lanes(30_000, rng=0)
    places = pd.DataFrame(X[:300], columns=["lon", "lat"]).assign(kind=np.where(labels[:300] > 0, "a", "b"))
    for result in (
        cg.evaluate(places, cg.DBSCAN("300km"), lat="lat", lon="lon", stability=True, truth=labels[:300]),
        cg.evaluate(X, labels, scores=["silhouette"]),
        cg.evaluate(X[:300] * [1, 99], labels[:300]),
    ):
        yield from keys("JSON Evaluation", result.to_dict())
        yield from (f"Evaluation.points[{name!r}]" for name in result.points)
    yield from keys("JSON Ranking", cg.search(table, methods=["ward"], max_clusters=4).to_dict())
    yield from keys("JSON Ranking", cg.compare(X[:300], {"a": labels[:300], "b": labels[:300] > 0}).to_dict())


def test_the_public_surface_is_as_recorded(monkeypatch):
    monkeypatch.setattr(measure, "ESTIMATE_PAST", 1e7)
    found = {*python_surface(), *flags(), *result_surface()}
    recorded = set((Path(__file__).parent / "data" / "public_surface.txt").read_text("utf-8").splitlines())
    assert sorted(recorded - found) == [], "Users' programs rely on these."
    assert sorted(found - recorded) == [], "Record these, once their names are right."
