"""Cache a kernel's machine code between processes, until any source that it inlines changes.

Numba watches only a kernel's own file, but kernels inline helpers and constants from others. Numba has no
public way to extend the cache key, so this file subclasses its private cache. If that fails in any way, the
kernel is compiled again, which is slower but never stale.

Numba also ignores a cache folder that it cannot write to. We still read such folders, so that the owner of an
image or a shared install can fill the cache once.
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

# Imports are found by a regular expression, because parsing every file would slow each start.
_RELATIVE_IMPORT = re.compile(r"^from (\.+)([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_OVERRIDDEN = ("_impl_class", "_index_key", "load_overload", "save_overload", "flush")


def attach(compiled: Any, function: Callable[..., Any]) -> None:
    """Give a Numba function our cache. It stays uncached if Numba's internals have changed."""
    with contextlib.suppress(Exception):
        compiled._cache = _cache_class()(function)


def folder_of(compiled: Any) -> Path | None:
    """Return the folder in which a kernel is cached, or None if no folder is writable."""
    cache = compiled._cache
    return Path(cache.cache_path) if getattr(cache, "is_writable", False) else None


@functools.cache
def digest_of_imports(file: Path) -> str:
    """Return a hash of a file and of every file that it imports from its package, directly or not."""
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
        raise NotImplementedError("Numba's cache no longer has the methods that we override")

    class TemporaryFolder(caching.UserWideCacheLocator):
        """Cache in the temporary folder, when the package and the home folder are both read-only."""

        def get_cache_path(self) -> str:
            return str(_private_folder() / Path(super().get_cache_path()).name)

    class Nowhere(caching.InTreeCacheLocator):
        """Write no cache. This locator lets read-only caches be read when no folder is writable."""

        def ensure_cache_path(self) -> None:
            pass

    class Storage(caching.CompileResultCacheImpl):
        _locator_classes = [*caching.CompileResultCacheImpl._locator_classes, TemporaryFolder, Nowhere]  # noqa: RUF012

        def reduce(self, result: Any) -> tuple[bytes, bytes]:
            """Serialise with a checksum, because corrupted machine code loads and then crashes."""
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
            # Hash the sources now, since they may be replaced between the import and the first call.
            file = function.__code__.co_filename
            self.digest, self.key_was_used = digest_of_imports(Path(file)), False
            self.is_writable = not isinstance(self._impl.locator, Nowhere)
            usual: list[Any] = [caching.UserProvidedCacheLocator] if vars(config)["CACHE_DIR"] else []
            usual += [caching.InTreeCacheLocator, caching.UserWideCacheLocator]
            passed_over = itertools.takewhile(lambda kind: kind is not type(self._impl.locator), usual)
            # The digest replaces the file's modification time, which container images do not keep.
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
            except Exception:  # The index is damaged, or names a type that has since moved.
                with contextlib.suppress(Exception):
                    self.flush()
                found = None
            for file in self.read_only if found is None else ():
                with contextlib.suppress(Exception):
                    found = self._impl.rebuild(
                        context, file.load(self._index_key(signature, context.codegen()))
                    )
                    break
            # Check the signature, since two processes that save at once can pick the same file name.
            return found if self.key_was_used and found and found.signature.args == tuple(signature) else None

        def save_overload(self, *args: Any, **options: Any) -> None:
            with contextlib.suppress(Exception):  # such as a full disk
                super().save_overload(*args, **options)

    return Cache
