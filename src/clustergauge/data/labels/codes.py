"""Labels of any ordinary kind, turned once into codes, sizes and a noise count."""

import functools
import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from numbers import Real
from typing import Any, get_args

import numpy as np

from ..._base.alerts import alert
from ..._base.errors import InputError, as_input_error, check_choice
from ..._base.libraries import loaded
from ..._base.notes import Note
from ..._base.row_values import RowValue
from ..._base.types import Array, Noise
from ...compute.jit import frozen, kernel
from ..containers.arrays import EXACT_FLOATS, are_whole_floats, is_dask, is_masked
from ..containers.tensors import has_tensors, hashable, without_tensors
from .spellings import warn_of_lookalikes

LEFT_OUT = -1  # the code of a row that belongs to no cluster
SHORT = 2**14  # Up to this many labels, NumPy is about as fast as a kernel, and needs no compiling.


class _Coded:
    codes: Any

    @functools.cached_property
    def kept(self) -> dict[Hashable, Any]:
        """Return a cache for results that cost a pass over the rows, such as the centroids."""
        return {}

    def codes_at(self, rows: Array) -> Array:
        """Return the codes of some rows. A fetch from Dask costs a full pass, so fetched rows are cached."""
        if not is_dask(self.codes):
            return np.asarray(self.codes[rows])
        known, codes = self.kept.get("sample", (np.zeros(0, np.int64), None))
        if codes is None or not np.isin(rows, known).all():
            known = np.union1d(known, rows)
            known, codes = self.kept["sample"] = known, np.asarray(self.codes[known])
        return codes[known.searchsorted(rows)]


@dataclass(frozen=True)
class Labels(_Coded):
    """The sorted distinct labels, and each row's index among them (``LEFT_OUT`` if it has no label)."""

    names: Array
    codes: Any  # int32; a Dask array when the labels are
    counts: Array

    def take(self, rows: Array) -> "Labels":
        """Return the labels of some rows, without the names that those rows do not use."""
        return self.narrowed_to(encode(self.codes_at(rows)))

    def narrowed_to(self, codes: "Labels") -> "Labels":
        """Return the labels of some rows. ``codes`` is ``encode`` applied to those rows' ``self.codes``."""
        kept = codes.partition("exclude")
        return Labels(self.names[kept.names], kept.codes, kept.sizes)

    def without_floats(self) -> "Labels":
        """Return these labels as integers if they are whole floats, as a missing value makes them."""
        return replace(self, names=self.names.astype(np.int64)) if are_whole_floats(self.names) else self

    def with_noise(self, places: Sequence[int]) -> "Labels":
        """Return these labels with ``names[places]`` merged into the label -1."""
        is_noise = np.isin(np.arange(len(self.names)), places)
        kept = self.names[~is_noise]
        if kept.dtype.kind in "if":
            names = np.where(is_noise, -1, self.names)
        else:
            names = self.names.astype(object)
            names[is_noise] = "-1" if all(isinstance(name, str) for name in kept.tolist()) else -1
            if kept.dtype.kind == "u" and kept.max(initial=0) < 2**63:
                names = names.astype(np.int64)
        return self.renamed(names)

    def renamed(self, names: Array) -> "Labels":
        """Return these labels with a new name in place of each of ``self.names``. Equal ones are merged."""
        merged = _encode_values(names)
        new_codes = np.append(merged.codes, np.int32(LEFT_OUT))
        codes = (
            self.codes.map_blocks(new_codes.take, meta=new_codes[:0])
            if is_dask(self.codes)
            else new_codes[self.codes]
        )
        return Labels(merged.names, codes, np.bincount(merged.codes, self.counts).astype(np.int64))

    def partition(self, noise: Noise) -> "Partition":
        """Return the clusters. Noise is excluded, kept as a cluster, or made singletons numbered last."""
        check_choice("noise", noise, get_args(Noise))
        noise_code = noise_place(self.names)
        if noise == "cluster" or noise_code is None:
            return Partition(self.codes, self.counts, self.names)
        n_noise = int(self.counts[noise_code])
        names, sizes = np.delete(self.names, noise_code), np.delete(self.counts, noise_code)
        is_noise = self.codes == noise_code
        codes = self.codes - (self.codes > noise_code)
        if noise == "exclude":
            return Partition(np.where(is_noise, np.int32(LEFT_OUT), codes), sizes, names, n_noise)
        if is_dask(codes):  # Dask's cumsum fails on an empty chunk, which a filter can leave.
            chunks = (tuple(filter(None, codes.chunks[0])),)
            is_noise, codes = is_noise.rechunk(chunks), codes.rechunk(chunks)
        alone = np.cumsum(is_noise, axis=0, dtype=np.int32) + np.int32(len(sizes) - 1)
        return Partition(
            np.where(is_noise, alone, codes),
            np.concatenate([sizes, np.ones(n_noise, np.int64)]),
            np.concatenate([names, np.repeat(self.names[[noise_code]], n_noise)]),
            n_alone=n_noise,
        )


@dataclass(frozen=True)
class Partition(_Coded):
    """Rows divided into clusters 0 to k − 1; the rest have the code ``LEFT_OUT``."""

    codes: Any
    sizes: Array
    names: Array
    n_left_out: int = 0
    n_alone: int = 0  # the number of noise singletons, which are the last clusters
    weights: Array | None = None  # each row's weight

    def with_weights(self, weights: Array | None) -> "Partition":
        return self if weights is None else replace(self, weights=weights)

    def as_one_cluster(self) -> "Partition":
        """Return the partition in which all the clustered rows are together."""
        codes, sizes = np.minimum(self.codes, 0), np.array([self.n_members])
        return Partition(codes, sizes, self.names[:1], self.n_left_out, weights=self.weights)

    @functools.cached_property
    def masses(self) -> Array:
        """Return the total weight of each cluster, which is its size if there are no weights."""
        if self.weights is None:
            return self.sizes
        return np.bincount(self.codes + 1, self.weights, self.n_clusters + 1)[1:]

    @functools.cached_property
    def repeats(self) -> Array:
        """Return how many clusters each cluster stands for: 1, but w for a noise singleton of weight w."""
        return np.where(np.arange(self.n_clusters) < self.n_clusters - self.n_alone, 1, self.masses)

    def weights_of(self, rows: Array | slice) -> Array | None:
        return None if self.weights is None else self.weights[rows]

    def self_weights(self, rows: Array | slice) -> Array | None:
        """Return the weight to subtract for each row itself when averaging its distances to its own cluster.

        A row of weight w counts as w copies, so this is min(w, 1). For a noise singleton it is all of w.
        """
        if self.weights is None:
            return None
        return np.minimum(self.weights[rows], self.repeats[self.codes[rows]])

    @property
    def n_clusters(self) -> int:
        return len(self.sizes)

    @property
    def n_members(self) -> int:
        return int(self.starts[-1])

    @functools.cached_property
    def starts(self) -> Array:
        """Return where each cluster begins in ``order``, and where the last one ends."""
        return np.concatenate([[0], self.sizes.cumsum()])

    @functools.cached_property
    def order(self) -> Array:
        """Return the clustered rows, sorted by cluster and then by row number."""
        if max(len(self.codes), self.n_clusters) <= SHORT:  # NumPy sorts 16-bit integers by radix.
            return np.argsort(np.asarray(self.codes).astype(np.uint16), kind="stable")[: self.n_members]
        order = np.empty(self.n_members, np.int64)
        _sort_by_code(frozen(self.codes, np.int32), self.starts[:-1].copy(), order)
        return order

    def members(self, cluster: int | np.integer[Any]) -> Array:
        return self.order[self.starts[cluster] : self.starts[cluster + 1]]

    @classmethod
    def of_codes(cls, codes: Array, n_clusters: int) -> "Partition":
        """Return the partition of a block of rows, in which some clusters may be empty."""
        counts = np.bincount(codes + 1, minlength=n_clusters + 1)
        return cls(codes, counts[1:], np.arange(n_clusters), int(counts[0]))


def named(names: Array, codes: Array) -> Any:
    """Return the names of these codes. The code -1 gives a missing entry, and integers stay integers."""
    import pandas as pd

    if len(codes) and codes.min() >= 0:
        return names[codes]
    return pd.array(names, dtype=None if names.dtype.kind in "iub" else object).take(codes, allow_fill=True)


def noise_place(names: Array) -> int | None:
    """Return the index of the label -1, or of the text "-1", in ``names``, or None."""
    if names.dtype.kind in "if":
        found = np.flatnonzero(names == -1).tolist()
    else:
        found = [place for place, name in enumerate(names.tolist()) if name in (-1, "-1")]
    return found[0] if found else None


def encode(labels: Any, what: str = "labels", *, allow_missing: bool = False, first_row: int = 0) -> Labels:
    """Validate and number the labels. ``what`` names them in messages."""
    values = as_vector(labels, what)
    if values.dtype.kind in "iub":
        return _encode_integers(values)
    missing = _missing(values)
    if missing.any() and not allow_missing:
        row = int(np.argmax(missing))
        raise InputError(
            f"{what} has no usable label at row {first_row + row} (counting from 0): it holds "
            f"{'NaN' if str(values[row]) == 'nan' else values[row]}. "
            "Drop that row, or give it the noise label -1."
        )
    present = values[~missing] if missing.any() else values
    found = _encode_values(present)
    _warn_of_floats(found.names, what)
    warn_of_lookalikes(found.names, what)
    if present is values:
        return found
    codes = np.full(len(values), LEFT_OUT, np.int32)
    codes[~missing] = found.codes
    return Labels(found.names, codes, found.counts)


def as_vector(labels: Any, what: str) -> Array:
    """Convert to a 1D array, avoiding the casts that would make two different labels equal."""
    if type(labels) is np.ndarray and labels.ndim == 1 and labels.dtype.kind in "iub":
        return labels
    labels = without_tensors(labels)
    if isinstance(labels, type):
        raise InputError(f"{what} is a class. Make a model of it, as in {labels.__name__}().")
    if hasattr(labels, "fit_predict"):
        raise InputError(f"{what} is a model. Pass its labels_, or what its fit_predict gives.")
    if hasattr(labels, "__dask_graph__"):  # NumPy's own conversion would drop the chunks' masks
        labels = labels.compute()
    if getattr(labels, "shape", ())[1:] == (1,) and hasattr(labels, "columns"):  # a table of one column
        labels = labels[next(iter(getattr(labels, "column_names", labels.columns)))]
    if str(getattr(labels, "dtype", "")).endswith("Int128"):  # Polars has these and NumPy does not
        labels = labels.to_list()
    with as_input_error(f"{what} must be one label for each row: "):
        values = np.asarray(labels.astype(object).filled(np.nan) if is_masked(labels) else labels)
    if values.dtype.kind == "T":  # NumPy cannot sort StringDType if it has missing values.
        values = values.astype(object)
    # NumPy fills the nulls of an Arrow dictionary array with its first value.
    has_nulls = hasattr(labels, "to_pylist") and getattr(labels, "null_count", False)
    # NumPy makes text of [1, "1"], and floats of [-1, 2**63] or of integers with a missing value.
    if not isinstance(labels, np.ndarray) and (_may_have_merged(values) or has_nulls):
        values = np.array(_items_of(labels), object).reshape(values.shape)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1:
        raise InputError(
            f"{what} must be 1D, one label for each row, but has the shape {values.shape}."
            + _remedy_for(values)
        )
    if values.dtype == object and has_tensors(values):
        return np.array(hashable(values), object)
    return values


def joined(parts: Sequence[Array]) -> Array:
    """Concatenate labels, as objects if one part's floats would round another part's large integers."""
    is_mixed = len({part.dtype for part in parts}) > 1
    has_long = is_mixed and any(
        part.dtype.kind in "iu" and np.abs(part).max(initial=0) > EXACT_FLOATS for part in parts
    )
    return np.concatenate(parts, dtype=object if has_long else None)


def _items_of(labels: Any) -> Any:
    """Return the labels as Python objects, by the method that Arrow, pandas, Polars or xarray has."""
    methods = (name for name in ("to_pylist", "to_list", "tolist", "to_numpy") if hasattr(labels, name))
    return getattr(labels, method)() if (method := next(methods, None)) else labels


def _remedy_for(values: Array) -> str:
    if values.ndim != 2 or values.dtype.kind not in "fiub" or not values.size:
        return ""
    if len(values) == 1:
        return " Flatten it with ravel()."
    is_shares = values.min() >= 0 and np.allclose(values[:100].sum(axis=1), 1, atol=0.01)
    return " For memberships or one-hot rows, pass argmax(axis=1)." if is_shares else ""


def _may_have_merged(values: Array) -> bool:
    kind = values.dtype.kind
    return kind in "US" or (kind == "f" and bool((np.abs(values) >= np.float64(EXACT_FLOATS)).any()))


def _missing(values: Array) -> Array:
    if values.dtype.kind in "fc":
        return ~np.isfinite(values)
    if values.dtype.kind in "mM":
        return np.isnat(values)
    if values.dtype != object:
        return np.zeros(len(values), bool)
    items = values.tolist()
    try:
        absent = {item for item in set(items) if _is_absent(item)}
    except TypeError as error:
        raise InputError(f"Each label must be one number or one string ({error}).") from None
    return np.array([item in absent for item in items], bool) if absent else np.zeros(len(items), bool)


def _is_absent(item: object) -> bool:
    if isinstance(item, str | int):
        return False
    if isinstance(item, float | np.floating | Decimal):
        return not math.isfinite(item)
    return item is None or item is loaded("pandas", "NA") or item is loaded("pandas", "NaT")


def small_range(values: Array) -> tuple[int, int] | None:
    """Return the minimum and the span of integers whose range is narrow enough for bincount, or else None."""
    if values.dtype.kind not in "iub" or not len(values):
        return None
    low, high = int(values.min()), int(values.max())
    return (low, high - low + 1) if high < 2**63 and high - low < 2 * len(values) + 1024 else None


def _encode_integers(values: Array) -> Labels:
    span = small_range(values)
    if span is None:
        return _encode_values(values)
    low, width = span
    if len(values) <= SHORT:
        offsets = values.astype(np.int64, copy=False) - low
        codes, counts = offsets.astype(np.int32), np.bincount(offsets)
    else:
        codes, counts = np.empty(len(values), np.int32), np.zeros(width, np.int64)
        _count_offsets(frozen(values, np.int64), low, codes, counts)
    (used,) = counts.nonzero()
    if len(used) < width:
        codes = (np.cumsum(counts > 0, dtype=np.int32) - 1)[codes]
    return Labels((used + low).astype(values.dtype), codes, counts[used])


def _encode_values(values: Array) -> Labels:
    """Encode by sorting. Among objects, numbers sort before text."""
    if values.dtype != object:
        distinct, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
        return Labels(distinct, codes.astype(np.int32), counts)
    items = values.tolist()
    unique = {int(item) if isinstance(item, Decimal) and item == int(item) else item for item in set(items)}
    names = sorted(unique, key=lambda name: (0, name) if isinstance(name, Real) else (1, str(name)))
    place = {name: code for code, name in enumerate(names)}
    codes = np.fromiter(map(place.__getitem__, items), np.int32, len(items))
    return Labels(np.fromiter(names, object, len(names)), codes, np.bincount(codes, minlength=len(names)))


def _warn_of_floats(names: Array, what: str) -> None:
    if names.dtype == object:
        names = np.array([name for name in names.tolist() if isinstance(name, float)])
    if names.dtype.kind != "f":
        return
    if len(fractions := names[names != np.round(names)]):
        message = (
            f"{what} holds fractions such as {RowValue(f'{fractions[0]:g}')}, which look like "
            "continuous measurements. Each distinct value counts as one cluster; pass cluster labels."
        )
        alert(Note("continuous_labels", message))
    elif (np.spacing(np.abs(names)) > 1).any():
        message = (
            f"{what} holds floats as large as {RowValue(f'{np.abs(names).max():g}')}. Such floats are "
            "rounded, so some labels may have merged. Store and read the labels as integers or text."
        )
        alert(Note("rounded_labels", message))


def check_length(what: str, count: int, n_rows: int, other: str = "the data", n_columns: int = -1) -> None:
    """Require one entry for each row, of labels, weights or any other metadata."""
    if count != n_rows:
        remedy = "Give one for each row, in the same order."
        if count == n_columns:
            remedy = "The data may be transposed: it has that many columns, so pass X.T."
        raise InputError(f"{what} has {count:,} entries but {other} has {n_rows:,} rows. {remedy}")


@kernel
def _count_offsets(values: Array, low: int, offsets: Array, counts: Array) -> None:
    for i in range(len(values)):
        offset = np.uint64(values[i] - low)
        offsets[i] = offset
        counts[offset] += 1


@kernel
def _sort_by_code(codes: Array, next_slot: Array, order: Array) -> None:
    for row in range(len(codes)):
        code = codes[row]
        if code >= 0:
            order[next_slot[code]] = row
            next_slot[code] += 1
