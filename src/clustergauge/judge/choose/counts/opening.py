"""The counts that `choose_k` is asked for, and a candidate at each."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ...._base.errors import InputError, OptionError, check_count
from ...._base.notes import Note
from ....cluster.method import Method
from ....data.containers.tensors import without_tensors
from ....models.model import final_step, title_of, unwrapped
from ...candidates import Candidate
from ...opening import open_study
from ...options import SearchOptions
from ...study import Study
from ..grid import open_grid

USUAL_COUNTS, MOST_COUNTS = range(1, 21), 500
_COUNT_PARAMETERS = ("n_clusters", "n_components")  # Spectral clustering has both; the first is its count.


@dataclass(frozen=True, kw_only=True)
class CountOptions(SearchOptions):
    """The options of a search that tries no method of its own."""

    stability: bool = False

    @property
    def chosen_methods(self) -> dict[str, Method]:
        return {}


def checked_counts(counts: Iterable[int] | None) -> list[int]:
    """Return the distinct counts in rising order."""
    if counts is None:
        return list(USUAL_COUNTS)
    counts = without_tensors(counts)
    if isinstance(counts, str) or not isinstance(counts, Iterable):
        raise OptionError(
            f"counts must list the numbers of clusters to try, as range(2, 31) does, not {counts!r}."
        )
    given = list(itertools.islice(counts, MOST_COUNTS + 1))
    if len(given) > MOST_COUNTS:
        raise OptionError(
            f"At most {MOST_COUNTS} counts are tried at once. Take them in steps, as in range(10, 2001, 10) "
            "(--counts 10-2000:10)."
        )
    for count in given:
        check_count("each of counts (--counts)", count)
    if max(given, default=1) == 1:
        raise OptionError("counts (--counts) must hold a number of clusters from 2 up.")
    return sorted(set(map(int, given)))


def open_counts(
    X: Any, counts: list[int], options: CountOptions, warnings: list[Note]
) -> tuple[Study, dict[int, Candidate]]:
    """Read the data, and return its study and the candidate for each count from 2 up."""
    from ....cluster.methods.kmeans import k_means  # This loads scikit-learn, which most commands never need.

    counts = [count for count in counts if count > 1]
    if options.estimator is not None:
        estimator = unwrapped(options.estimator)
        name = _count_parameter(estimator)
        study, candidates = open_grid(X, estimator, [{name: count} for count in counts], options, warnings)
        return study, dict(zip(counts, candidates, strict=True))
    study, _ = open_study(X, {}, options, warnings)
    if study.space.matrix is not None:
        raise InputError(
            "k-means needs rows of measurements, not their distances. Give the rows, or in Python an "
            "estimator such as AgglomerativeClustering(metric='precomputed', linkage='average')."
        )
    about = {"method": "KMeans", "on_every_row": False}
    return study, {k: Candidate.of(None, k_means(k), study.space, study.seed, **about) for k in counts}


def _count_parameter(estimator: Any) -> str:
    """Return the name under which ``set_params`` takes the number of clusters of the model's last step."""
    last, settings = final_step(estimator), estimator.get_params() if hasattr(estimator, "get_params") else {}
    prefix = next((f"{name}__" for name, value in settings.items() if value is last), "")
    for name in _COUNT_PARAMETERS:
        if prefix + name in settings:
            return prefix + name
    raise InputError(
        f"{title_of(estimator)} has no n_clusters or n_components, so it cannot be given a count. To vary "
        "another parameter, use search(X, estimator=..., grid=...)."
    )
