import numpy as np
import pandas as pd
import polars as pl
import pytest
from samples import birds, blobs, every_score

import clustergauge as cg
from clustergauge import InputError
from clustergauge.data.containers import adapters


def test_a_polars_table_keeps_its_types():
    table = birds().dropna().reset_index(drop=True)
    table["site"] = pd.Categorical(np.where(table["id"] % 2, "1", "7"))
    table["vector"] = list(blobs(len(table), 3, 2)[0])
    other = pl.DataFrame(table.to_dict("list"), strict=False).cast({"site": pl.Categorical})
    result = cg.evaluate(other, "species")
    assert result.space["columns"] == ["bill", "wing", "mass", "vector.0", "vector.1", "vector.2"]
    assert every_score(result) and result.to_dict() == cg.evaluate(table, "species").to_dict()


def test_a_lazy_table_is_refused_with_what_to_do():
    with pytest.raises(InputError, match=r"X\.collect\(\)"):
        cg.evaluate(pl.LazyFrame({"x": [1.0, 2, 3]}), [0, 0, 1])


def test_one_adapter_serves_every_function(monkeypatch):
    class Parcel:
        X, labels = blobs(60, 2, 3)

    adapter = adapters.Adapter(
        lambda X: isinstance(X, Parcel), lambda X: pd.DataFrame(X.X, columns=["a", "b"])
    )
    monkeypatch.setattr(adapters, "ADAPTERS", (adapter, *adapters.ADAPTERS))
    result = cg.evaluate(Parcel(), Parcel.labels)
    assert result.space["columns"] == ["a", "b"]
    assert result.scores["dunn"].value == cg.metrics.dunn_score(Parcel(), Parcel.labels)
