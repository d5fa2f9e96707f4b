"""Keep a kernel's machine code between processes, for as long as the code that went into it is the same.

Numba watches only a kernel's own file, but kernels inline helpers and constants from others. It has no
public way to widen the key, so this file extends its private cache. Whatever goes wrong with that, the
kernel is compiled afresh: slower, never stale.

Numba also passes over a folder that it cannot write to. We still read those, so that an image or a shared
install can be filled once by its owner.
"""

import contextlib
import functools
import hashlib
import itertools
import os
import pickle
import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

# A pattern, since parsing every file would slow each start.
_RELATIVE_IMPORT = re.compile(r"^from (\.+)([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_OVERRIDDEN = ("_impl_class", "_index_key", "load_overload", "save_overload", "flush")


def attach(compiled: Any, function: Callable[..., Any]) -> None:
    """Give a Numba function a cache, unless no folder is writable or this Numba is built otherwise."""
    with contextlib.suppress(Exception):
        compiled._cache = _cache_class()(function)


def folder_of(compiled: Any) -> Path | None:
    """Where a kernel is kept, if it can be."""
    cache = compiled._cache
    return Path(cache.cache_path) if getattr(cache, "is_writable", False) else None


@functools.cache
def digest_of_imports(file: Path) -> str:
    """Of a file and of all that it takes from its package, however indirectly."""
    digests, waiting = dict[Path, bytes](), [file]
    while waiting:
        if (path := waiting.pop()) not in digests:
            digests[path], imported = _read(path)
            waiting += imported
    return hashlib.sha256(b"".join(sorted(digests.values()))).hexdigest()


@functools.cache
def _read(file: Path) -> tuple[bytes, list[Path]]:
    text, imported = file.read_text("utf-8"), []
    for dots, module, names in _RELATIVE_IMPORT.findall(text):
        home = file.parents[len(dots) - 1].joinpath(*module.split("."))
        if module and home.with_suffix(".py").is_file():
            imported.append(home.with_suffix(".py"))
        else:
            imported += [home / f"{name}.py" for name in ("__init__", *re.findall(r"\w+", names))]
    return hashlib.sha256(text.encode()).digest(), [path for path in imported if path.is_file()]


def _private_folder() -> Path:
    user = os.getuid() if hasattr(os, "getuid") else None
    folder = Path(tempfile.gettempdir(), f"clustergauge-kernels-{user}")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    # The cache holds code that we run, so nobody else may be able to write to it.
    if user is not None and (status.st_uid != user or status.st_mode & 0o022):
        raise PermissionError(f"{folder} is not private")
    return folder


@functools.cache
def _cache_class() -> Callable[[Callable[..., Any]], Any]:
    from numba.core import caching, config, serialize

    if not all(hasattr(caching.FunctionCache, name) for name in _OVERRIDDEN):
        raise NotImplementedError("Numba's cache would pass over our key")

    class TemporaryFolder(caching.UserWideCacheLocator):
        """The last resort, for when the package and the home folder are both read-only."""

        def get_cache_path(self) -> str:
            return str(_private_folder() / Path(super().get_cache_path()).name)

    class Nowhere(caching.InTreeCacheLocator):
        """For when no folder is writable, though some may be readable."""

        def ensure_cache_path(self) -> None:
            pass

    class Storage(caching.CompileResultCacheImpl):
        _locator_classes = [*caching.CompileResultCacheImpl._locator_classes, TemporaryFolder, Nowhere]  # noqa: RUF012

        def reduce(self, result: Any) -> tuple[bytes, bytes]:
            """With a digest, since machine code with a block of zeros in it loads well and then crashes."""
            content = serialize.dumps(super().reduce(result))
            return hashlib.sha256(content).digest(), content

        def rebuild(self, context: Any, payload: tuple[bytes, bytes]) -> Any:
            digest, content = payload
            if hashlib.sha256(content).digest() != digest:
                raise ValueError("the cached kernel is damaged")
            return super().rebuild(context, pickle.loads(content))

    class Cache(caching.FunctionCache):
        _impl_class = Storage

        def __init__(self, function: Callable[..., Any]) -> None:
            super().__init__(function)
            # Read now: the files may be replaced between the import and the first call.
            file = function.__code__.co_filename
            self.digest, self.key_was_used = digest_of_imports(Path(file)), False
            self.is_writable = not isinstance(self._impl.locator, Nowhere)
            usual: list[Any] = [caching.UserProvidedCacheLocator] if vars(config)["CACHE_DIR"] else []
            usual += [caching.InTreeCacheLocator, caching.UserWideCacheLocator]
            passed_over = itertools.takewhile(lambda kind: kind is not type(self._impl.locator), usual)
            # The digest stands in for the file's time, which an image's layers do not keep.
            self._cache_file, *self.read_only = (
                caching.IndexDataCacheFile(locator.get_cache_path(), self._impl.filename_base, self.digest)
                for locator in (self._impl.locator, *(kind(function, file) for kind in passed_over))
            )

        def _index_key(self, *args: Any, **options: Any) -> Any:
            self.key_was_used = True
            return super()._index_key(*args, **options), os.environ.get("NUMBA_BOUNDSCHECK")

        def load_overload(self, signature: Any, context: Any) -> Any:
            try:
                found = super().load_overload(signature, context)
            except Exception:  # damaged, or it names a type that has since moved
                with contextlib.suppress(Exception):
                    self.flush()
                found = None
            for file in self.read_only if found is None else ():
                with contextlib.suppress(Exception):
                    found = self._impl.rebuild(
                        context, file.load(self._index_key(signature, context.codegen()))
                    )
                    break
            # Two processes that save at once can give two versions of a kernel the same file.
            return found if self.key_was_used and found and found.signature.args == tuple(signature) else None

        def save_overload(self, *args: Any, **options: Any) -> None:
            with contextlib.suppress(Exception):  # such as a full disk
                super().save_overload(*args, **options)

    return Cache
