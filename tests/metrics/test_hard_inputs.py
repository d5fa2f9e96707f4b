"""Small inputs of the kinds that break clustering scores, with answers from exact arithmetic."""

import json
from pathlib import Path

import numpy as np
import pytest

from clustergauge import InputError, metrics

pytestmark = pytest.mark.usefixtures("either_route")

CASES = json.loads((Path(__file__).parents[1] / "data/hard_inputs.json").read_text())
pytestmark = pytest.mark.filterwarnings("ignore:.*differ only in")


def call(case):
    arguments = [
        np.repeat(*zip(*x["repeat"], strict=True)) if isinstance(x, dict) else x for x in case["args"]
    ]
    if case["function"].startswith(("silhouette", "calinski", "davies")):
        arguments[0] = np.array(arguments[0], object).astype(case.get("dtype", float))
    return getattr(metrics, case["function"])(*arguments, **case["kwargs"])


@pytest.mark.parametrize("case", [case for case in CASES if "expect" in case], ids=lambda case: case["id"])
def test_value(case):
    np.testing.assert_allclose(call(case), case["expect"], rtol=case["rtol"], atol=case["atol"])


@pytest.mark.parametrize("case", [case for case in CASES if "raises" in case], ids=lambda case: case["id"])
def test_refusal(case):
    with pytest.raises(InputError) as raised:
        call(case)
    assert all(word.lower() in str(raised.value).lower() for word in case["mentions"])
