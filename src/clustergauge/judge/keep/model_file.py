"""A model as a document and arrays, and back. ``docs/production.md`` describes the format."""

import os
from dataclasses import asdict
from typing import Any, get_args

import numpy as np

from ... import __version__
from ..._base.errors import InputError
from ..._base.types import Array, Matrix, Scale
from ...data.arrays import stored_values
from ...data.saved_columns import SavedColumns
from ...data.schema import Column, ColumnKind
from ...geometry.distances.table import KINDS, kind_of
from ...geometry.embedding import Embedding
from ...geometry.saved_space import SavedSpace
from ...geometry.trees.lookup import MOST_ROWS
from ...structure.placing import Placed
from ...structure.verdict import Verdict
from . import archive
from .archive import Damaged
from .reference import WORDS, Reference

_SCALING, _OPTIONS = ("centre", "spread", "mixing"), {"p", "w"}  # the second are Minkowski's
_MOST_CODES = np.iinfo(np.int32).max


def save(reference: Reference, path: str | os.PathLike[str]) -> None:
    space, rows = reference.space, reference.rows
    if unknown := set(space.options) - _OPTIONS:
        raise InputError(f"The metric's option {min(unknown)!r} cannot be saved. Use the metric without it.")
    document = {
        "written_by": __version__,
        "about": reference.about,
        "labels": _written_labels(reference.names),
        "sharp_vote": reference.is_sharp,
        "columns": asdict(reference.columns),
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
    arrays = {name: getattr(reference, name) for name in ("sizes", "codes", "reach", "tally")}
    arrays |= {f"sample_{name}": part for name, part in reference.sample._asdict().items()}
    arrays |= {name: part for name in _SCALING if (part := getattr(space.embed, name)) is not None}
    arrays |= {"weights": space.weights, "slopes": space.slopes} if space.schema else {}
    held = (
        {"rows": rows.data, "indices": rows.indices, "starts": rows.indptr}
        if space.is_sparse
        else {"rows": rows}
    )
    archive.write(path, document, arrays | held)


def _written_level(level: Any) -> Any:
    """Levels are matched by their text."""
    return level if isinstance(level, str | bool | int) else str(level)


def _written_labels(names: Array) -> dict[str, Any]:
    if names.dtype.kind in "mM":
        return {"dtype": names.dtype.name, "values": names.astype(np.int64).tolist()}
    values = [each.item() if isinstance(each, np.generic) else each for each in names.tolist()]
    if odd := [each for each in values if not isinstance(each, str | int | float)]:
        raise InputError(
            f"A label such as {odd[0]!r} cannot be saved. Make them numbers or text, as with astype(str)."
        )
    return {"dtype": "object" if names.dtype.kind in "OU" else names.dtype.name, "values": values}


def load(path: str | os.PathLike[str]) -> Reference:
    try:
        try:
            return _reference(*archive.read(path))
        except InputError:
            raise
        except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
            raise Damaged(f"a part is missing or wrong: {error}") from error
    except Damaged as error:
        problem = f"it is cut short or damaged ({str(error)[:200]}). Save or copy it again."
    except OSError as error:
        problem = f"{error.strerror or error}. Check the path."
    except InputError as error:
        problem = str(error)
    raise InputError(f"Cannot load {path}: {problem}")


def _require(holds: Any, what: str) -> None:
    if not holds:
        raise Damaged(f"its {what} cannot be right")


def _numbers(arrays: dict[str, Array], name: str, shape: tuple[int, ...], least: float = -np.inf) -> Array:
    values = arrays[name].astype(np.float64)
    _require(values.shape == shape and np.isfinite(values).all() and (values >= least).all(), name)
    return values


def _whole(arrays: dict[str, Array], name: str, length: int, stop: int = 2**53) -> Array:
    values = _numbers(arrays, name, (length,), 0)
    _require(arrays[name].dtype.kind in "iu" and (values < stop).all(), name)
    return values.astype(np.int32 if stop <= _MOST_CODES else np.int64)


def _reference(document: dict[str, Any], arrays: dict[str, Array]) -> Reference:
    """Kernels trust shapes and codes, so every one is checked."""
    columns, names = _columns(**document["columns"]), _labels(**document["labels"])
    space, n_labels = _space(document["space"], arrays, columns.count), len(names) + 1
    n_rows, n_sample = len(arrays["codes"]), len(arrays["sample_codes"])
    _require(0 < n_sample <= n_rows <= MOST_ROWS, "count of rows")
    sizes, tally = _whole(arrays, "sizes", n_labels), _numbers(arrays, "tally", (3, n_labels + 1), 0)
    codes, lengths = _whole(arrays, "codes", n_rows, n_labels), arrays["sample_lengths"].astype(np.float64)
    _require(sizes[codes].all() and tally[0].any() and lengths.shape == (n_sample,), "reference figures")
    sample = Placed(
        _whole(arrays, "sample_codes", n_sample, n_labels),
        _numbers(arrays, "sample_support", (n_sample,), 0),
        lengths,
    )
    rows, reach = _rows(arrays, space, (n_rows, columns.count)), _numbers(arrays, "reach", (n_labels,), 0)
    about = document["about"]
    _require(about["verdict"] in get_args(Verdict) and isinstance(about["name"], str), "description")
    _require(all(list(map(type, about[key])) == [str] * len(names) for key in WORDS), "description")
    _require(
        (about["space"]["metric"], about["space"]["scale"]) == (space.metric, space.scale), "description"
    )
    return Reference(
        about, columns, space, names, sizes, rows, codes, reach, bool(document["sharp_vote"]), tally, sample
    )


def _labels(dtype: str, values: list[Any]) -> Array:
    kind = np.dtype(dtype).kind
    _require(
        kind in "ObiufmM" and values and all(isinstance(each, str | int | float) for each in values), "labels"
    )
    _require(len(set(values)) == len(values), "labels")
    return np.array(values, np.int64).astype(dtype) if kind in "mM" else np.array(values, dtype)


def _columns(names: Any, count: int, among: int, are_named: bool, representation: Any) -> SavedColumns:
    _require(type(count) is int and type(among) is int and 0 < count <= _MOST_CODES, "columns")
    _require(not are_named if names is None else list(map(type, names)) == [str] * len(names), "columns")
    _require((names is None or len(names) == count) and isinstance(representation, str | None), "columns")
    return SavedColumns(names and tuple(names), count, among, bool(are_named), representation)


def _space(entry: dict[str, Any], arrays: dict[str, Array], width: int) -> SavedSpace:
    metric, options, logged = entry["metric"], dict(entry["options"]), tuple(entry["logged"])
    _require(metric in KINDS and set(options) <= _OPTIONS and entry["scale"] in get_args(Scale), "distance")
    kind, is_sparse = kind_of(metric, options), bool(entry["sparse"])
    _require(not kind.is_precomputed and (kind.takes_sparse or not is_sparse), "distance")
    _require(0 < entry["factor"] < np.inf and (width == 2 or not kind.on_earth), "scaling")
    _require(all(type(place) is int and 0 <= place < width for place in logged), "logarithms")
    scaling = {
        name: _numbers(arrays, name, (width,) * (1 + (name == "mixing")))
        for name in _SCALING
        if name in arrays
    }
    _require((scaling.get("spread", np.ones(1)) > 0).all(), "scaling")
    embed = Embedding(float(entry["factor"]), *map(scaling.get, _SCALING), shape=kind.shape)  # type: ignore[misc, arg-type]
    if not kind.is_mixed:
        return SavedSpace(metric, options, entry["scale"], embed, is_sparse, logged)
    schema = tuple(Column(str(each["name"]), each["kind"], tuple(each["levels"])) for each in entry["schema"])
    _require(len(schema) == width and all(each.kind in get_args(ColumnKind) for each in schema), "categories")
    weights, slopes = (_numbers(arrays, name, (width,), 0) for name in ("weights", "slopes"))
    _require(weights.any(), "weights")
    return SavedSpace(metric, options, entry["scale"], embed, is_sparse, logged, schema, weights, slopes)


def _rows(arrays: dict[str, Array], space: SavedSpace, shape: tuple[int, int]) -> Matrix:
    rows: Matrix = arrays["rows"]
    if space.is_sparse:
        from scipy import sparse

        rows = sparse.csr_array((rows.astype(np.float64), arrays["indices"], arrays["starts"]), shape)
        rows.check_format(full_check=True)
        rows.sum_duplicates()
    values = stored_values(rows)
    _require(
        rows.shape == shape and (~np.isinf(values) if space.schema else np.isfinite(values)).all(), "rows"
    )
    for place, column in enumerate(space.schema):
        known = rows[~np.isnan(rows[:, place]), place]
        _require(column.kind == "number" or np.isin(known, np.arange(len(column.levels))).all(), "categories")
    return rows
