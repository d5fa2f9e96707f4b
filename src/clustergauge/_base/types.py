"""Type aliases."""

from collections.abc import Callable
from typing import Any, Literal, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Matrix: TypeAlias = Any  # a two-dimensional NumPy array or a SciPy CSR array
Metric: TypeAlias = str | Callable[..., float]
Noise: TypeAlias = Literal["exclude", "cluster", "singletons"]
Scale: TypeAlias = Literal["none", "standard", "robust"]
