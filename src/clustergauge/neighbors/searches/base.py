"""The interface between the index and a search for nearest rows."""

from typing import ClassVar, NamedTuple

from ..._base.types import Array, Matrix
from ...geometry.space import Space
from ...pairwise.nearest import Neighbors


class Queries(NamedTuple):
    """The rows ``data[rows]`` whose neighbours are wanted, in the user's units."""

    data: Matrix
    rows: Array
    are_new: bool  # If not, ``data`` is the data that the indexed rows were taken from.


class Search:
    """A way to find nearest rows. A subclass implements ``self_query``, ``query`` or both, where it suits.

    ``space`` holds the indexed rows, and ``ids`` are their numbers in the data that they were taken from.
    """

    # An exact search gives the rows and the distances that comparing all pairs would, to the last bit.
    is_exact: ClassVar[bool]
    recall = 1.0  # the share of the true neighbours that the latest ``self_query`` found, for some trial rows

    def __init__(self, space: Space, ids: Array) -> None:
        self.space, self.ids = space, ids

    def suits_self_query(self, count: int) -> bool:
        return False

    def self_query(self, count: int) -> Neighbors:
        raise NotImplementedError

    def suits_query(self, count: int) -> bool:
        return False

    def query(self, queries: Queries, count: int) -> Neighbors:
        raise NotImplementedError
