import errno
import os
import subprocess
import sys

import pytest

from clustergauge import InputError
from clustergauge._base.atomic import all_or_none, atomic_path, check_writable


def test_success_leaves_one_file_with_ordinary_permissions(tmp_path):
    with atomic_path(tmp_path / "a.csv") as temporary:
        assert temporary.suffix == ".csv"
        temporary.write_text("new")
    assert os.listdir(tmp_path) == ["a.csv"]
    (tmp_path / "plain").touch()
    assert (tmp_path / "a.csv").stat().st_mode == (tmp_path / "plain").stat().st_mode


@pytest.mark.parametrize(
    ("fault", "seen"),
    [(OSError(errno.ENOSPC, "No space"), ValueError), (KeyboardInterrupt, KeyboardInterrupt)],
)
def test_failure_keeps_the_old_file(tmp_path, fault, seen):
    (target := tmp_path / "a.csv").write_text("old")
    with pytest.raises(seen), atomic_path(target) as temporary:
        temporary.write_text("half")
        raise fault
    assert os.listdir(tmp_path) == ["a.csv"]
    assert target.read_text() == "old"


def test_sudden_death_keeps_the_old_file(tmp_path):
    (target := tmp_path / "a.csv").write_text("old")
    code = (
        "import os, sys; from clustergauge._base.atomic import atomic_path\n"
        "with atomic_path(sys.argv[1]) as t: t.write_text('half'); os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", code, target]).returncode == 9
    assert target.read_text() == "old"


def test_unwritable_paths_are_refused(tmp_path):
    with pytest.raises(InputError, match="is a folder"):
        check_writable(tmp_path)
    with pytest.raises(InputError, match="does not exist"):
        check_writable(tmp_path / "no" / "a.csv")


def test_files_that_were_replaced_are_put_back_if_a_later_one_cannot_be(tmp_path):
    (tmp_path / "old").write_text("as it was")
    with pytest.raises(InputError, match="Cannot write"), all_or_none():
        for name in ("old", "new", "blocked"):
            with atomic_path(tmp_path / name) as temporary:
                temporary.write_text("changed")
        (tmp_path / "blocked").mkdir()
    assert (tmp_path / "old").read_text() == "as it was"
    assert sorted(each.name for each in tmp_path.iterdir()) == ["blocked", "old"]
