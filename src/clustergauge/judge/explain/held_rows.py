"""The single rows that a result keeps for its report, which lists, searches and draws them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..._base.types import Array
from ..scoring import Scoring
from .examples import texts_of
from .trust import Trust

_MOST_HELD, _MOST_MOVES = 250_000, 100_000  # More rows would not fit in a report, even without texts.
STAYS = -2  # the target of a row that has nowhere to go


@dataclass(frozen=True)
class HeldRows:
    """Every row that was used, or of large data, those on the map and those to move."""

    positions: Array  # in the input, in rising order
    names: pd.Index
    texts: list[str]  # A row without a text has "".
    codes: Array  # its place in the table of clusters, or -1 for noise
    targets: Array  # the code of the cluster that it should move to, -1 for noise, or ``STAYS``
    parts: Array  # its side of a cluster to split, or -1
    confidence: Array
    on_map: Array  # for each row of the map, its place among these
    n_moves: int  # the rows that have a target, whether held or not


def targets_of(codes: Array, suggested: Array, is_scattered: Array) -> Array:
    """Return where each row should go. A scattered cluster's row with no suggestion becomes noise."""
    otherwise = np.where(np.append(is_scattered, [False, False])[codes], -1, STAYS)
    return np.where(suggested >= 0, suggested, otherwise)


def held_rows_of(scoring: Scoring, trust: Trust, mapped: Array) -> HeldRows:
    study, scored = scoring.study, scoring.held.rows
    confidence, suggested = trust.votes or (np.full(len(scored), np.nan), np.full(len(scored), -1))
    is_scattered = np.array([each.status == "scattered" for each in trust.diagnoses], bool)
    targets = targets_of(scoring.held_clusters.codes, suggested, is_scattered & (trust.votes is not None))
    moves = np.flatnonzero(targets != STAYS)
    if is_whole := study.space.n_rows <= _MOST_HELD:
        rows = np.arange(study.space.n_rows)
        texts = study.space.keep("texts", lambda: texts_of(study, rows))
    else:
        rows = np.union1d(mapped, scored[moves[np.argsort(confidence[moves], kind="stable")[:_MOST_MOVES]]])
        texts = texts_of(study, rows)
    places = rows if is_whole and len(scored) == len(rows) else scored.searchsorted(rows) % len(scored)
    is_scored = scored[places] == rows
    return HeldRows(
        study.dataset.positions(rows),
        study.dataset.row_names(rows),
        texts,
        scoring.clusters.codes_at(rows),
        np.where(is_scored, targets[places], STAYS),
        np.where(is_scored, trust.parts[places], -1),
        np.where(is_scored, confidence[places], np.nan),
        rows.searchsorted(mapped),
        len(moves),
    )
