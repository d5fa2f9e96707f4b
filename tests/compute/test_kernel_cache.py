"""A cached kernel is never stale, and a cache that cannot work costs only time."""

import os
import subprocess
import sys

import pytest

from clustergauge.compute import jit

FILES = {
    "limits.py": "STEP = 1\n",
    "helpers/steps.py": f"from {jit.__name__} import helper\nfrom ..limits import (\n    STEP,\n)\n"
    "@helper\ndef step(x):\n    return x + STEP\n",
    "kernels/walk.py": f"from {jit.__name__} import kernel\nfrom ..helpers import steps\n"
    "@kernel\ndef walk(x):\n    return steps.step(x)\n",
}


@pytest.fixture
def walk(tmp_path, monkeypatch):
    """Run a kernel whose helper and constant lie in other folders. Gives its value and its cache hits."""
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    for name, text in FILES.items():
        (tmp_path / "toy" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "toy" / name).write_text(text)

    def run(first="pass"):
        code = (
            f"import numba; from numba.core import caching; {first}; from toy.kernels.walk import walk\n"
            "print(walk(10), sum(walk.stats.cache_hits.values()))"
        )
        done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
        assert done.stderr == ""
        return tuple(map(int, done.stdout.split()))

    return run


def test_a_kernel_is_kept_until_something_that_it_inlines_changes(walk, tmp_path):
    assert [walk(), walk()] == [(11, 0), (11, 1)]
    (tmp_path / "toy" / "limits.py").write_text("STEP = 20\n")
    assert walk() == (30, 0)


def test_a_damaged_cache_is_replaced(walk, tmp_path):
    walk()
    [index], [code] = tmp_path.rglob("*.nbi"), tmp_path.rglob("*.nbc")
    index.write_bytes(index.read_bytes()[:40])
    assert walk() == (11, 0)
    content = code.read_bytes()
    machine_code = content.index(b"\x7fELF") + 64 if b"\x7fELF" in content else len(content) // 4
    code.write_bytes(content[:machine_code] + bytes(256) + content[machine_code + 256 :])
    assert [walk(), walk()] == [(11, 0), (11, 1)]


@pytest.mark.parametrize(
    "change",
    [
        "del caching.UserWideCacheLocator",
        "del caching.Cache._index_key",
        "caching.Cache.__init__ = lambda self, function, new_argument: None",
        "caching.Cache._index_key = lambda self: None",
        "caching.Cache.load_overload = lambda *_: 'found by a key that is not ours'",
    ],
)
def test_a_numba_whose_cache_differs_still_gives_the_answer(walk, change):
    assert walk(change) == (11, 0)


@pytest.mark.parametrize("writable", ["elsewhere", "nowhere"])
def test_a_full_cache_that_has_become_read_only_is_still_read(walk, tmp_path, monkeypatch, writable):
    walk()
    os.utime(tmp_path / "toy" / "kernels" / "walk.py", (0, 0))  # as an image's layers may do
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))
    # Permissions do not bind root, so refuse the writes themselves.
    refused = "caching.InTreeCacheLocator" if writable == "elsewhere" else "caching._CacheLocator"
    assert walk(f"{refused}.ensure_cache_path = lambda self: open('/', 'w')") == (11, 1)


def test_a_file_that_holds_another_version_of_the_kernel_is_not_used(walk, tmp_path):
    walk("from toy.kernels.walk import walk; walk(0.5)")
    of_floats, of_integers = sorted(tmp_path.rglob("*.nbc"))
    of_integers.write_bytes(of_floats.read_bytes())
    assert walk() == (11, 0)


def test_kernels_are_kept_even_when_the_package_and_home_are_read_only(walk, tmp_path, monkeypatch):
    (tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temporary"))
    only_temporary = (
        "import os; make = os.makedirs; "
        "os.makedirs = lambda path, **how: make(path, **how) if 'temporary' in str(path) else open('/', 'w')"
    )
    assert [walk(only_temporary), walk(only_temporary)] == [(11, 0), (11, 1)]
    assert len(list((tmp_path / "temporary").rglob("*.nbc"))) == 1
