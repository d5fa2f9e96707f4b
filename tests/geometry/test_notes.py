import numpy as np
import pytest

import clustergauge as cg


@pytest.mark.parametrize("metric", ["jaccard", "haversine"])
def test_a_report_without_rows_hides_the_value_that_a_warning_quotes(metric, rng, tmp_path):
    X = rng.integers(2, size=(60, 2)).astype(float)
    X[0, 0] = 47.1234
    with pytest.warns(UserWarning, match=r"47\.1234"):
        result = cg.evaluate(X, np.arange(60) % 2, metric=metric, scores=["silhouette"])
    for rows in True, False:
        result.to_html(path := tmp_path / f"{rows}.html", rows=rows)
        assert ("47.1234" in path.read_text("utf-8")) == rows
