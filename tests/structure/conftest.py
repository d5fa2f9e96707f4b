import pytest

from clustergauge.judge.explain import trust
from clustergauge.structure.status import Diagnosis


@pytest.fixture(autouse=True)
def verdicts_alone(request, monkeypatch):
    """The verdict's tests judge hundreds of labelings, and need no status or vote, which come after it."""
    if request.path.stem not in ("test_status", "test_misfiled"):
        monkeypatch.setattr(
            trust, "diagnose", lambda bonds, _: [Diagnosis("unsure", "few_rows")] * len(bonds.judged)
        )
        monkeypatch.setattr(trust, "vote", lambda _, codes, *__: trust.Votes(codes * 0.0, codes * 0 - 1))
