"""Dask arrays as a source of blocks. Dask schedules the tasks, which run our own functions."""

import functools
import itertools
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import dask
import dask.array as da
import numpy as np

from ..._base.errors import InputError
from ..._base.types import Array
from ...compute import blocks
from ..labels.codes import LEFT_OUT, Labels, encode, joined
from .arrays import check_shape, filled, is_dask, is_masked
from .sources import Block, LocalSource, Source, block_rows

Result = TypeVar("Result")
# Chunks with more values are split, to bound a task's memory. Masked or sparse chunks are copied to plain
# arrays, so they have the lower limit.
_CHUNK_VALUES, _COPIED_VALUES = 2**25, 2**22

delayed: Any = dask.delayed  # type: ignore[attr-defined]


class DaskSource(Source):
    is_distributed = True

    def __init__(self, array: Any) -> None:
        array = with_known_chunks(array)
        check_shape(array.shape, array.dtype)
        self.shape, self.has_missing = array.shape, isinstance(array._meta, np.ma.MaskedArray)
        most = _CHUNK_VALUES if type(array._meta) is np.ndarray else _COPIED_VALUES
        self.array = array.rechunk((_limited(array.chunks[0], max(1, most // self.shape[1])), -1))
        if type(array._meta) is not np.ndarray:
            self.array = self.array.map_blocks(_plain, meta=np.empty((0, 0), array.dtype))

    @classmethod
    def reading(cls, source: LocalSource) -> "DaskSource":
        """Wrap ``source`` so that Dask's workers read its blocks. The workers must see the same files."""
        distributed = cls(array_read_by_workers(source.read, source.spans(), source.shape[1:]))
        distributed.column_names, distributed.doubts = source.column_names, source.doubts
        distributed.has_missing = source.has_missing
        return distributed

    def select(self, dropped_rows: Array, columns: Sequence[int] | None) -> Source:
        array = without_rows(self.array, dropped_rows)
        return DaskSource(array if columns is None else array[:, list(columns)])

    def _blocks(self, codes: Any, rows: int) -> list[Any]:
        """Return the data as delayed blocks of at most ``rows`` rows."""
        sizes = _limited(self.array.chunks[0], rows)
        chunks = self.array.rechunk((sizes, -1)).to_delayed().ravel()
        return list(map(delayed(Block), _starts(sizes), chunks, _delayed_pieces(codes, sizes)))

    def map(
        self, function: Callable[..., Result], *args: Any, codes: Any = None, doing: str = ""
    ) -> Iterator[Result]:
        sizes = self.array.chunks[0]
        labels = None if codes is None else _chunked_like(codes, sizes)
        if labels is not None:
            labels = labels.map_blocks(np.expand_dims, 1, new_axis=1, meta=np.empty((0, 0), codes.dtype))
        work = _shared(_in_parts, (_starts(sizes), function, args))
        results = _for_each_chunk(work, self.array, labels, meta=self.array._meta)
        return itertools.chain.from_iterable(compute(results.to_delayed().ravel()))

    def map_pairs(
        self, part: Callable[..., Array], finish: Callable[..., Result], *args: Any, codes: Any, rows: int
    ) -> Iterator[Result]:
        add, end, most = _shared(part, args), _shared(finish, args), max(1, _COPIED_VALUES // self.shape[1])
        others, results = self._blocks(codes, most), []
        for block in self._blocks(codes, rows):
            total = 0.0
            for other in others:  # Adding in a chain keeps one running total in memory for each block.
                total = delayed(_add)(total, add, other, block)
            results.append(delayed(operator.call)(end, block, total))
        return compute(results)


def _for_each_chunk(work: Any, *arrays: Any, **options: Any) -> Any:
    """Map ``work(chunk_number, *chunks)`` by map_blocks, whose steps Dask fuses into fewer tasks."""
    return da.map_blocks(_call_numbered, work, *arrays, name=f"clustergauge-{work.key}", **options)


def columns_from(source: DaskSource, function: Callable[[Array], Array], count: int) -> list[Any]:
    """Return ``count`` Dask vectors: the columns of what ``function`` returns for each chunk."""
    chunks = source.array.chunks[0], (count,)
    found = _for_each_chunk(
        _shared(_of_chunk, (function,)), source.array, chunks=chunks, meta=np.empty((0, 0))
    )
    return [found[:, column] for column in range(count)]


def _of_chunk(number: int, raw: Array, function: Callable[[Array], Array]) -> Array:
    return function(raw)


def _call_numbered(function: Callable[..., Result], *chunks: Any, block_id: tuple[int, ...]) -> Result:
    return function(block_id[0], *chunks)


def _in_parts(
    number: int,
    raw: Array,
    codes: Array | None,
    starts: list[int],
    function: Callable[..., Result],
    args: tuple[Any, ...],
) -> list[Result]:
    """Apply ``function`` to one chunk, in blocks that are small enough to stay in the processor's cache."""
    chunk = Block(starts[number], raw, None if codes is None else codes[:, 0])
    return [function(block, *args) for block in chunk.split(block_rows(raw.shape[1]))]


def _plain(chunk: Any) -> Array:
    """Convert a masked or sparse chunk to a plain array, with NaN under the mask."""
    if hasattr(chunk, "todense"):
        return np.asarray(chunk.todense())
    return filled(chunk) if is_masked(chunk) else np.asarray(chunk)


def array_read_by_workers(
    read: Callable[[tuple[int, int]], Array], spans: Sequence[tuple[int, int]], row_shape: tuple[int, ...]
) -> Any:
    chunks = tuple(stop - start for start, stop in spans), *((length,) for length in row_shape)
    meta = np.empty((0, *row_shape), read(spans[0]).dtype)
    return _for_each_chunk(_shared(_read_part, (read, spans)), chunks=chunks, meta=meta)


def _read_part(
    number: int, read: Callable[[tuple[int, int]], Array], spans: Sequence[tuple[int, int]]
) -> Array:
    return read(spans[number])


def without_rows(array: Any, dropped: Array) -> Any:
    if not len(dropped):
        return array
    starts = np.cumsum((0, *array.chunks[0]))
    cuts = np.searchsorted(dropped, starts)
    local = [part - start for part, start in zip(np.split(dropped, cuts[1:-1]), starts, strict=False)]
    sizes = tuple(np.diff(starts - cuts).tolist())
    return array.map_blocks(
        lambda chunk, block_id: np.delete(chunk, local[block_id[0]], axis=0),
        chunks=(sizes, *array.chunks[1:]),
        meta=array._meta,
    )


def _shared(function: Callable[..., Any], args: tuple[Any, ...]) -> Any:
    """Wrap a function and its last arguments as one graph node, which Dask neither copies nor inspects."""
    return delayed(functools.partial(_with_args, function, args), traverse=False, pure=False)


def _with_args(function: Callable[..., Result], args: tuple[Any, ...], *first: Any) -> Result:
    with blocks.threads(1):  # the worker has threads of its own
        return function(*first, *args)


def _add(total: Any, function: Callable[..., Array], *first: Any) -> Array:
    return total + function(*first)


def compute(tasks: Sequence[Any]) -> Iterator[Any]:
    """Run on the caller's ``Client`` if there is one, else on Dask's default scheduler."""
    is_set_up = dask.base.get_scheduler() is not None or dask.config.get("num_workers", None)
    limit = {} if is_set_up else {"num_workers": blocks.thread_count()}
    return iter(dask.compute(*tasks, **limit))  # type: ignore[attr-defined]


def with_known_chunks(array: Any) -> Any:
    unknown = any(np.isnan(size) for sizes in array.chunks for size in sizes)
    return array[...].compute_chunk_sizes() if unknown else array  # the call works in place, hence the copy


def _limited(sizes: Sequence[int], most: int) -> tuple[int, ...]:
    return tuple(high - low for size in sizes for low, high in blocks.spans(size, most))


def _chunked_like(vector: Any, sizes: Sequence[int]) -> Any:
    chunks = (tuple(sizes),)
    return vector.rechunk(chunks) if is_dask(vector) else da.from_array(vector, chunks, name=False)


def _delayed_pieces(vector: Any, sizes: Sequence[int]) -> list[Any]:
    """Cut a Dask or NumPy vector into delayed pieces of these sizes."""
    return list(_chunked_like(vector, sizes).to_delayed())


def as_dask_vector(labels: Any, what: str) -> Any:
    labels = with_known_chunks(labels)
    if labels.ndim != 1:
        raise InputError(f"{what} must be 1D, one label for each row, but has the shape {labels.shape}.")
    return labels


def map_vectors(function: Callable[..., Result], *vectors: Any) -> list[Result]:
    """Return ``function(*pieces, first_row)`` for each chunk. The vectors may be chunked differently."""
    sizes = next(vector for vector in vectors if is_dask(vector)).chunks[0]
    pieces = zip(*(_delayed_pieces(vector, sizes) for vector in vectors), _starts(sizes), strict=True)
    work = _shared(function, ())
    return list(compute([delayed(operator.call)(work, *arguments) for arguments in pieces]))


def _starts(sizes: Sequence[int]) -> list[int]:
    return np.cumsum((0, *sizes[:-1])).tolist()


def encode_on_workers(labels: Any, what: str, *, allow_missing: bool = False) -> Labels:
    """Encode Dask labels. Only each chunk's distinct labels come back; the codes stay on the workers."""
    labels = as_dask_vector(labels, what)
    found = map_vectors(functools.partial(_distinct, what=what, allow_missing=allow_missing), labels)
    merged = encode(joined([names for names, _ in found]), what)
    counts = np.bincount(merged.codes, np.concatenate([counts for _, counts in found])).astype(np.int64)
    codes = labels.map_blocks(functools.partial(_codes, merged.names), meta=np.empty(0, np.int32))
    return Labels(merged.names, codes, counts)


def _distinct(chunk: Array, start: int, what: str, allow_missing: bool) -> tuple[Array, Array]:
    found = encode(chunk, what, allow_missing=allow_missing, first_row=start)
    return found.names, found.counts


def _codes(names: Array, chunk: Array) -> Array:
    """Return the index of each of a chunk's labels in ``names``."""
    is_consecutive = (
        names.dtype.kind == "i" and len(names) and int(names[-1]) - int(names[0]) == len(names) - 1
    )
    if is_consecutive and type(chunk) is np.ndarray and chunk.dtype.kind == "i":  # the common case
        return np.subtract(
            chunk, names[0], dtype=np.int64, out=np.empty(len(chunk), np.int32), casting="same_kind"
        )
    own = encode(chunk, allow_missing=True)
    places = encode(joined([names, own.names])).codes[len(names) :]
    return np.append(places, np.int32(LEFT_OUT))[own.codes]
