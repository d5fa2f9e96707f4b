"""A container's limit on memory counts, in both versions of Linux's control groups."""

import pytest

from clustergauge.files import limits


@pytest.mark.parametrize(
    ("line", "files"),
    [
        ("0::/", {"memory.max": 1000}),
        ("0::/pod/job", {"pod/job/memory.max": "max", "pod/memory.max": 1000}),
        ("4:memory:/not/mounted", {"memory/memory.limit_in_bytes": 1000}),
    ],
)
def test_the_limit_of_the_group_or_of_one_above_it(line, files, tmp_path, monkeypatch):
    for name, text in {"../../../proc/self/cgroup": f"3:cpu:/other\n{line}", **files}.items():
        (path := (tmp_path / "sys/fs/cgroup" / name).resolve()).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{text}\n")
    monkeypatch.setattr(limits._container_limits, "__defaults__", (tmp_path,))
    assert limits.memory_bytes() == 1000
