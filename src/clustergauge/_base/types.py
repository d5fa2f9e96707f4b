"""Type aliases."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, Protocol, TypeAlias

from numpy.typing import NDArray


class ArrayConvertible(Protocol):
    """An array or a column of NumPy, pandas, Polars, Arrow, PyTorch or Dask."""

    def __array__(self, *args: Any, **kwargs: Any) -> Any: ...


class Estimator(Protocol):
    """A scikit-learn clusterer or pipeline."""

    def fit(self, *args: Any, **kwargs: Any) -> Any: ...


Vector: TypeAlias = ArrayConvertible | Sequence[Any]  # one value for each row
ColumnKey: TypeAlias = str | int  # a name, or a position in an array
ColumnKeys: TypeAlias = ColumnKey | Iterable[Any]
Labeling: TypeAlias = Vector | ColumnKey | Estimator  # labels, the column that holds them, or what makes them
Array: TypeAlias = NDArray[Any]
Matrix: TypeAlias = Any  # a two-dimensional NumPy array or a SciPy CSR array
Metric: TypeAlias = str | Callable[..., float]
Noise: TypeAlias = Literal["exclude", "cluster", "singletons"]
Scale: TypeAlias = Literal["none", "standard", "robust"]
