"""A cached kernel is never stale, and a cache that cannot work costs only time."""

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
def walk(tmp_path):
    """Run a kernel whose helper and constant lie in other folders. Gives its value and its cache hits."""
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
