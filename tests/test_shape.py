"""Imports follow the layers, and the public surface stays as it was recorded."""

import ast
import dataclasses
import graphlib
import inspect
from importlib.util import resolve_name
from pathlib import Path

import numpy as np
import pandas as pd
import typer
from samples import birds, model_of
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import clustergauge as cg
from clustergauge.cli.commands import app
from clustergauge.cluster.methods import NAMES
from clustergauge.metrics.registry import SCORES

PACKAGE = Path(cg.__file__).parent
SOURCES = {
    path.relative_to(PACKAGE).as_posix(): ast.parse(path.read_text("utf-8")) for path in PACKAGE.rglob("*.py")
}
STACK = """
_base compute sampling.py data geometry pairwise neighbors duplicates models metrics+cluster lineage
dequantize separation hierarchy diagnosis judge monitoring views api files cli
"""
JUDGING = (
    "cluster/methods",
    "dequantize",
    "separation",
    "hierarchy",
    "diagnosis",
    "judge",
    "monitoring",
    "lineage",
)
LAYERS = {name: height for height, names in enumerate(STACK.split()) for name in names.split("+")}


def imports_of(file):
    """The package's files that this one imports, wherever in it that happens."""
    package = ".".join(("clustergauge", *file.split("/")[:-1]))
    for node in ast.walk(SOURCES[file]):
        if isinstance(node, ast.ImportFrom) and node.level:
            home = resolve_name("." * node.level + (node.module or ""), package).split(".")[1:]
            for alias in node.names:
                paths = (
                    "/".join(parts) + end
                    for parts in ([*home, alias.name], home)
                    for end in (".py", "/__init__.py")
                )
                yield from [path for path in paths if path in SOURCES][:1]


def test_imports_follow_the_layers_and_make_no_circle():
    imports = {file: set(imports_of(file)) for file in SOURCES}
    assert {file.split("/")[0] for file in SOURCES if not file.startswith("__")} == {*LAYERS, "datasets.py"}
    layers = (
        (file, file.split("/")[0], other.split("/")[0])
        for file in imports
        if file.split("/")[0] in LAYERS
        for other in imports[file]
    )
    assert [
        (file, other) for file, own, other in layers if own != other and LAYERS[other] >= LAYERS[own]
    ] == []
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) == len(SOURCES)


def compared_constants(folders=""):
    for file, tree in SOURCES.items():
        for node in ast.walk(tree) if file.startswith(folders) else ():
            for part in ast.walk(node) if isinstance(node, ast.Compare) else ():
                if isinstance(part, ast.Constant):
                    yield file, part.value


def test_nothing_branches_on_the_name_of_a_score_or_a_method():
    found = [(file, value) for file, value in compared_constants() if value in (*SCORES, *NAMES)]
    assert found == [("models/metric.py", "ward")]  # a linkage of scikit-learn's, not our method


def test_the_rules_that_judge_have_no_bare_thresholds():
    """Smaller numbers than 1e-5 only guard against rounding."""
    numbers, allowed = compared_constants(JUDGING), (0, 1, 2)
    assert [
        (file, n) for file, n in numbers if isinstance(n, int | float) and n not in allowed and n > 1e-5
    ] == []


def files_that_use(*names):
    return {
        file
        for file, tree in SOURCES.items()
        for node in ast.walk(tree)
        if (getattr(node, "attr", None) or getattr(node, "id", None)) in names
    }


def test_one_module_makes_every_generator_but_those_of_made_up_data():
    assert files_that_use("default_rng", "SeedSequence") == {
        "sampling.py",
        "datasets.py",
        "api/warm_up.py",
    }


def test_only_the_lower_layers_know_how_rows_are_laid_out():
    users = files_that_use("DenseDistance", "PanelReductions", "Screen", "has_screen", "pack_rows")
    assert {file for file in users if not file.startswith(("geometry/", "pairwise/"))} == {
        "neighbors/searches/screened.py"
    }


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
    customers, kinds = cg.datasets.make_customers(60, rng=0)
    for result in (
        cg.evaluate(places, cg.DBSCAN("300km"), lat="lat", lon="lon", stability=True, truth=labels[:300]),
        cg.evaluate(X, labels, scores=["silhouette"]),
        cg.evaluate(X[:300], labels[:300], describe=places, batch=labels[:300]),
        cg.evaluate(X[:300] * [1, 99], labels[:300]),
        cg.evaluate(X[:300], make_pipeline(StandardScaler(), cg.DBSCAN(0.3))),
        cg.evaluate(customers, kinds, metric="gower", log="spend", sample_weight=np.ones(60)),
        cg.refine(X[:300], labels[:300].clip(max=1), scores=[], names={0: "left"}),
        cg.refine(X[:300], labels[:300], scores=[], hints={0: "a", 1: "a", 2: "a"}, previous=labels[:300]),
    ):
        yield from keys("JSON Evaluation", result.to_dict())
        yield from (f"Evaluation.points[{name!r}]" for name in result.points)
        yield from (f"Evaluation.tree[{name!r}]" for name in result.tree)
    yield from keys("JSON Ranking", cg.search(table, methods=["ward"], max_clusters=4).to_dict())
    answers = customers[["plan", "channel"]]
    yield from keys("JSON Ranking", cg.search(answers, methods=["ward"], stability=False).to_dict())
    yield from keys("JSON Ranking", cg.compare(X[:300], {"a": labels[:300], "b": labels[:300] > 0}).to_dict())
    yield from keys("JSON Ranking", cg.choose_k(X[:300], [2, 3]).to_dict())
    known = np.where(np.arange(300) < 30, labels[:300], np.nan)
    hinted = cg.compare(X[:300], {"a": labels[:300]}, hints=known, truth=known, scores=["adjusted_rand"])
    yield from keys("JSON Ranking", hinted.to_dict())
    lineage = cg.match([0, 0, 1, 1], [0, 0, 0, 0], names={0: "left"})
    model = model_of(places[:150][labels[:150] != 0], labels[:150][labels[:150] != 0])
    later = model.assign(places[150:].assign(lon=places["lon"] + 0.6))
    groups = cg.evaluate_by(X, labels, np.arange(len(X)) < 60, scores=["silhouette"], verdicts=False)
    stable = cg.evaluate_by(X[:90], cg.DBSCAN(3), labels[:90] > 0, stability=True)
    moved = model_of(places, labels[:300]).assign(places.assign(lon=places["lon"] + 0.3))
    for result in (later, moved, groups, stable, lineage):
        yield from keys(f"JSON {(name := type(result).__name__)}", result.to_dict())
        yield from (f"{name}.points[{column!r}]" for column in result.points)
    yield from (f"Model.clusters[{column!r}]" for column in model.clusters)


def test_the_public_surface_is_as_recorded(soon_estimated):
    found = {*python_surface(), *flags(), *result_surface()}
    recorded = set((Path(__file__).parent / "data" / "public_surface.txt").read_text("utf-8").splitlines())
    assert sorted(recorded - found) == [], "Users' programs rely on these."
    assert sorted(found - recorded) == [], "Record these, once their names are right."
