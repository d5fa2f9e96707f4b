"""A warning that quotes a value of a row can be shown without it."""

import numpy as np
import pytest

from clustergauge._base import alerts
from clustergauge._base.row_values import without_row_values
from clustergauge.data.containers.distance_matrices import check_full_distances
from clustergauge.data.labels.codes import encode
from clustergauge.data.labels.spellings import RELABEL, warn_of_other_noise


@pytest.mark.parametrize(
    ("check", "quoted"),
    [
        (lambda: encode([1.0, 37.25]), "37.25"),
        (lambda: encode([1.0, 4.25e18]), "4.25e+18"),
        (lambda: encode(["Smith", "smith"]), "Smith"),
        (lambda: warn_of_other_noise(np.array(["a", "Smith -1"]), "truth", RELABEL), "Smith"),
        (lambda: check_full_distances(np.array([[0, 37.25], [5, 0]])), "37.25"),
    ],
)
def test_a_quoted_value_is_removed_without_rows(check, quoted):
    with alerts.collecting(quietly=True) as notes:
        check()
    [note] = notes
    assert quoted in note.message and quoted not in without_row_values(note.marked)
