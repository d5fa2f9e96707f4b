"""Convert a model to a JSON document and arrays, and back. ``docs/production.md`` has the format."""

import os
from dataclasses import asdict, replace
from typing import Any, get_args

import numpy as np

from ... import __version__
from ..._base.errors import InputError
from ..._base.types import Array, Matrix, Noise, Scale
from ...data.columns.saved import SavedColumns
from ...data.containers.arrays import check_indices, stored_values
from ...data.containers.schema import Column, ColumnKind
from ...diagnosis.verdict import Verdict
from ...duplicates.copies import copies_of
from ...geometry.distances.table import KINDS, kind_of
from ...geometry.embedding import Embedding
from ...geometry.saved_space import SavedSpace
from ...neighbors.searches.boxes import MOST_ROWS
from ..classifier import Classified
from ..reference import TEXT_COLUMNS, Recognised, Reference
from . import archive, predictor_file
from .archive import Damaged, integers, numbers, require

_SCALING, _OPTIONS = ("centre", "spread", "mixing"), {"p", "w"}  # The options are Minkowski's.
_FIGURES = ("sizes", "distinct_sizes", "codes", "counts", "reach", "tally", "shares")
Document = dict[str, Any]
Arrays = dict[str, Array]


def save(reference: Reference, path: str | os.PathLike[str]) -> None:
    """Write a model to its file, in the current format."""
    space, rows = reference.space, reference.rows
    if unknown := set(space.options) - _OPTIONS:
        raise InputError(f"The metric's option {min(unknown)!r} cannot be saved. Use the metric without it.")
    document = {
        "written_by": __version__,
        "about": reference.about,
        "labels": _written_labels(reference.names),
        "sharp_vote": reference.is_sharp,
        "equal_by_chance": reference.are_by_chance,
        "columns": asdict(reference.columns),
        "predictors": [predictor_file.entry_of(each) for each in reference.predictors],
        "space": {
            "metric": space.metric,
            "options": {name: np.asarray(value).tolist() for name, value in space.options.items()},
            "scale": space.scale,
            "factor": space.embed.factor,
            "sparse": space.is_sparse,
            "logged": space.logged,
            "schema": [
                {"name": each.name, "kind": each.kind, "levels": list(map(_written_level, each.levels))}
                for each in space.schema
            ],
        },
    }
    arrays = {name: getattr(reference, name) for name in _FIGURES}
    arrays |= {f"saved_{name}": part for name, part in reference.recognised._asdict().items()}
    arrays |= predictor_file.arrays_of(reference.predictors)
    arrays |= {f"sample_{name}": part for name, part in reference.sample._asdict().items()}
    arrays |= {name: part for name in _SCALING if (part := getattr(space.embed, name)) is not None}
    arrays |= {"weights": space.weights, "slopes": space.slopes} if space.schema else {}
    arrays |= {"rows": rows.data if space.is_sparse else rows}
    arrays |= {"indices": rows.indices, "starts": rows.indptr} if space.is_sparse else {}
    archive.write(path, document, arrays)


def _written_level(level: Any) -> Any:
    """Return a category as JSON can hold it. Text loses nothing, as levels are matched by their text."""
    return level if isinstance(level, str | bool | int) else str(level)


def _written_labels(names: Array) -> dict[str, Any]:
    if names.dtype.kind in "mM":
        return {"dtype": names.dtype.name, "values": names.astype(np.int64).tolist()}
    values = [each.item() if isinstance(each, np.generic) else each for each in names.tolist()]
    if odd := [each for each in values if not isinstance(each, str | int | float)]:
        raise InputError(f"Cannot save a label such as {odd[0]!r}. Use numbers, or text from astype(str).")
    return {"dtype": "object" if names.dtype.kind in "OU" else names.dtype.name, "values": values}


def load(path: str | os.PathLike[str]) -> Reference:
    """Return the model in a file, or raise an ``InputError`` that says why it cannot be loaded."""
    try:
        try:
            return _reference(*archive.read(path))
        except InputError:
            raise
        except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
            raise Damaged(f"a part is missing or wrong: {error}") from error
    except Damaged as error:
        problem = f"it is cut short or damaged ({str(error)[:200]}). Save or copy it again."
    except OSError as error:
        problem = f"{error.strerror or error}. Check the path."
    except InputError as error:
        problem = str(error)
    raise InputError(f"Cannot load {path}: {problem}")


def _from_format_1(document: Document, arrays: Arrays) -> tuple[Document, Arrays]:
    """Return a format 1 file as format 2. Format 1 kept every copy, and had no fingerprints or predictor."""
    columns: dict[str, Any] = dict(document["columns"], constant=[], ignored=[], loadings={})
    # Format 1 called a table's columns named even where they were only numbered.
    if columns["are_named"] and columns["names"] and all(map(str.isdecimal, columns["names"])):
        places = list(map(int, columns["names"]))
        columns["are_named"] = max(places) >= columns["among"] or places != sorted(places)
    totals = arrays["tally"][0].astype(np.float64)
    added = {
        "distinct_sizes": arrays["sizes"],
        "counts": np.ones(len(arrays["codes"]), np.int64),
        "shares": totals / (totals.sum() or 1),
        "saved_fingerprints": np.empty(0, np.uint64),
        "saved_codes": np.empty(0, np.int32),
        "saved_shares": np.empty(0),
    }
    return document | {"columns": columns, "equal_by_chance": False, "predictors": []}, arrays | added


def _reference(document: Document, arrays: Arrays) -> Reference:
    """Build the model from a file's parts. Every shape and code is checked, since kernels check no bounds."""
    if is_first_format := document["format"] == 1:
        document, arrays = _from_format_1(document, arrays)
    columns, names = _columns(document["columns"]), _labels(**document["labels"])
    space, n_labels = _space(document["space"], arrays, columns.count), len(names) + 1
    n_rows, n_sample = len(arrays["codes"]), len(arrays["sample_codes"])
    require(0 < n_sample <= n_rows <= MOST_ROWS, "count of rows")
    sizes, tally = integers(arrays, "sizes", n_labels), numbers(arrays, "tally", (3, n_labels + 1), 0)
    codes, lengths = integers(arrays, "codes", n_rows, n_labels), arrays["sample_lengths"].astype(np.float64)
    require(sizes[codes].all() and tally[0].any() and lengths.shape == (n_sample,), "reference figures")
    support = numbers(arrays, "sample_support", (n_sample,), 0)
    sample = Classified(integers(arrays, "sample_codes", n_sample, n_labels), support, lengths)
    rows, reach = _rows(arrays, space, (n_rows, columns.count)), numbers(arrays, "reach", (n_labels,), 0)
    counts, n_distinct = integers(arrays, "counts", n_rows), integers(arrays, "distinct_sizes", n_labels)
    shares = numbers(arrays, "shares", (n_labels + 1,), 0)
    require(counts.all() and n_distinct[codes].all() and np.isclose(shares.sum(), 1), "reference figures")
    by_chance = document["equal_by_chance"]
    if is_first_format:  # Format 1 did not record this, but it kept the copies that show it.
        by_chance = copies_of(space.around(rows)).may_be_by_chance
    require(type(by_chance) is type(document["sharp_vote"]) is bool, "kind of vote")
    return Reference(
        _about(document["about"], space, len(names), columns.count),
        columns,
        space,
        names,
        sizes,
        n_distinct,
        rows,
        codes,
        counts,
        by_chance,
        reach,
        document["sharp_vote"],
        _recognised(arrays, n_labels),
        predictor_file.read(document["predictors"], arrays, space, rows[:1], len(names)),
        tally,
        shares,
        sample,
    )


def _are_texts(values: Any, count: int | None = None) -> bool:
    are_texts = isinstance(values, list) and all(type(each) is str for each in values)
    return are_texts and count in (None, len(values))


def _about(about: dict[str, Any], space: SavedSpace, n_clusters: int, width: int) -> dict[str, Any]:
    """Check and return the model's names and texts, since the views rely on their keys and types."""
    require(about["verdict"] in get_args(Verdict) and isinstance(about["name"], str), "description")
    require(all(_are_texts(about[key], n_clusters) for key in TEXT_COLUMNS), "description")
    require("title" not in about or _are_texts(about["title"], n_clusters), "description")
    require(_are_texts(about.get("retired", [])), "list of earlier ids")
    shown = about["space"]
    checks = {
        "metric": lambda metric: metric == space.metric,
        "scale": lambda scale: scale == space.scale,
        "columns": lambda names: _are_texts(names, width) or (names is None and not space.schema),
        "noise": lambda noise: noise in get_args(Noise),
        "unit": lambda unit: unit in (None, "km"),
        "kinds": lambda kinds: kinds == [each.kind for each in space.schema],
        "column_weights": lambda weights: weights == space.weights.tolist(),
        "use_rep": lambda key: isinstance(key, str),
        "sample_weight": lambda name: isinstance(name, str),
        "log": _are_texts,
    }
    require(all(key in shown for key in list(checks)[: 7 if space.schema else 5]), "description")
    require(all(checks[key](value) for key, value in shown.items()), "description")
    return about


def _recognised(arrays: Arrays, n_labels: int) -> Recognised:
    prints = arrays["saved_fingerprints"]
    is_sorted = prints.ndim == 1 and (prints[1:] > prints[:-1]).all()
    require(prints.dtype == np.uint64 and is_sorted, "fingerprints")
    shares = numbers(arrays, "saved_shares", prints.shape, 0).astype(np.float32)
    return Recognised(prints, integers(arrays, "saved_codes", len(prints), n_labels), shares)


def _labels(dtype: str, values: list[Any]) -> Array:
    kind = np.dtype(dtype).kind
    require(values and all(isinstance(each, str | int | float) for each in values), "labels")
    require(kind in "ObiufmM" and len(set(values)) == len(values), "labels")
    return np.array(values, np.int64).astype(dtype) if kind in "mM" else np.array(values, dtype)


def _columns(entry: Document) -> SavedColumns:
    given = SavedColumns(**entry)
    names, count, constant, ignored = given.names, given.count, entry["constant"], entry["ignored"]
    require(type(count) is type(given.among) is int and 0 < count <= np.iinfo(np.int32).max, "columns")
    require(not given.are_named if names is None else _are_texts(names, count), "columns")
    require(given.are_named or all(map(str.isdecimal, names or ())), "columns")
    require(type(given.are_named) is bool and isinstance(given.representation, str | None), "columns")
    require(_are_texts(constant) and _are_texts(ignored), "columns")
    require(all(each and list(map(float, each)) == each for each in entry["loadings"].values()), "loadings")
    return replace(given, names=names and tuple(names), constant=tuple(constant), ignored=tuple(ignored))


def _space(entry: dict[str, Any], arrays: Arrays, width: int) -> SavedSpace:
    metric, options, logged = entry["metric"], dict(entry["options"]), tuple(entry["logged"])
    require(metric in KINDS and set(options) <= _OPTIONS and entry["scale"] in get_args(Scale), "distance")
    require(options.get("p", 2) > 0 and (KINDS[metric].has_power or not options), "distance")
    require("w" not in options or (len(options["w"]) == width and min(options["w"]) >= 0), "distance")
    kind, is_sparse = kind_of(metric, options), bool(entry["sparse"])
    require(not kind.is_precomputed and (kind.takes_sparse or not is_sparse), "distance")
    require(0 < entry["factor"] < np.inf and (width == 2 or not kind.on_earth), "scaling")
    require(all(type(place) is int and 0 <= place < width for place in logged), "logarithms")
    shapes = {"centre": (width,), "spread": (width,), "mixing": (width, width)}
    scaling = {name: numbers(arrays, name, shape) for name, shape in shapes.items() if name in arrays}
    require((scaling.get("spread", np.ones(1)) > 0).all(), "scaling")
    embed = Embedding(float(entry["factor"]), *map(scaling.get, _SCALING), shape=kind.shape)  # type: ignore[misc, arg-type]
    if not kind.is_mixed:
        return SavedSpace(metric, options, entry["scale"], embed, is_sparse, logged)
    schema = tuple(Column(str(each["name"]), each["kind"], tuple(each["levels"])) for each in entry["schema"])
    require(len(schema) == width and all(each.kind in get_args(ColumnKind) for each in schema), "categories")
    weights, slopes = (numbers(arrays, name, (width,), 0) for name in ("weights", "slopes"))
    require(all(isinstance(level, str | int) for each in schema for level in each.levels), "categories")
    require(weights.any(), "weights")
    return SavedSpace(metric, options, entry["scale"], embed, is_sparse, logged, schema, weights, slopes)


def _rows(arrays: Arrays, space: SavedSpace, shape: tuple[int, int]) -> Matrix:
    rows: Matrix = arrays["rows"]
    if space.is_sparse:
        from scipy import sparse

        rows = sparse.csr_array((rows.astype(np.float64), arrays["indices"], arrays["starts"]), shape)
        check_indices(rows)
        rows.sum_duplicates()
    is_valid = ~np.isinf(stored_values(rows)) if space.schema else np.isfinite(stored_values(rows))
    require(rows.shape == shape and is_valid.all(), "rows")
    for place, column in enumerate(space.schema):
        known = rows[~np.isnan(rows[:, place]), place]
        require(column.kind == "number" or np.isin(known, np.arange(len(column.levels))).all(), "categories")
    return rows
