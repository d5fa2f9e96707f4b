"""The conditions of --require: read before any work, and held against the result."""

import difflib
import math
import operator
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Any

from .._base.errors import InputError
from .._base.words import counted
from ..judge.results import Assessment, Division, Recommendation
from ..metrics.registry import SCORES
from ..metrics.score import Score
from ..monitoring.drift.statistics import FEWEST_ROWS
from ..monitoring.results import Placement
from ..views.drift_content import rows_needed
from ..views.group_content import key_text, named_groups

OF_CLUSTERINGS, OF_ASSIGNMENTS = (
    (*SCORES, "coverage", "n_clusters", "verdict"),
    ("drifted", "coverage", "novel", "psi"),
)
_TESTS: dict[str, Callable[[float, float], bool]] = {
    ">=": operator.ge,
    "<=": operator.le,
    "!=": operator.ne,
    "==": operator.eq,
    "=>": operator.ge,
    "=<": operator.le,
    "=": operator.eq,
    ">": operator.gt,
    "<": operator.lt,
}
_CONDITION = re.compile(rf"\s*([\w -]+?)\s*({'|'.join(_TESTS)})\s*(\S+)\s*")
_WORDS = {"verdict": ("none", "weak", "clear"), "drifted": ("false", "true")}  # in rising order
_SHARES = ("coverage", "novel")


@dataclass(frozen=True)
class Requirement:
    text: str
    name: str
    sign: str
    bound: float

    @classmethod
    def of(cls, text: str, names: Collection[str]) -> "Requirement":
        found = _CONDITION.fullmatch(text)
        if found is None:
            example = "drifted=false" if "drifted" in names else "silhouette>=0.4"
            raise InputError(
                f'--require takes one condition such as "{example}", not {text!r}. Put it in quotes, or the '
                "shell takes > and < for its own."
            )
        name, sign, value = re.sub(r"[ -]", "_", found[1].lower()), found[2], found[3].lower()
        if name not in names:
            close = difflib.get_close_matches(name, names, 1)
            hint = f"Did you mean {close[0]!r}?" if close else f"Choose among {', '.join(names)}."
            why = "this command does not give" if name in (*OF_CLUSTERINGS, *OF_ASSIGNMENTS) else "is unknown"
            raise InputError(f"--require names {found[1]!r}, which {why}. {hint}")
        return cls(text.strip(), name, sign, _bound(text, name, value))

    def failure(self, figure: Score) -> str | None:
        """An estimate must meet it all through its interval."""
        if figure.value is None:
            return f"it is undefined. {figure.reason}"
        low, high = figure.interval or (figure.value, figure.value)
        holds = [
            _TESTS[self.sign](value, self.bound) for value in (low, high, min(max(self.bound, low), high))
        ]
        if all(holds):
            return None
        if any(holds):
            return f"it is estimated from {low:.4f} to {high:.4f}, on both sides of the bound. Add --exact."
        if self.name in _WORDS:
            return f"it is {_WORDS[self.name][int(figure.value)]}."
        # With as many digits as it takes to show that it fails
        texts = (f"{figure.value:.{digits}g}" for digits in range(4, 18))
        return f"it is {next(text for text in texts if not _TESTS[self.sign](float(text), self.bound))}."


def _bound(text: str, name: str, value: str) -> float:
    if name in _WORDS:
        if value not in _WORDS[name]:
            raise InputError(f"In --require {text!r}, {name} must be one of {', '.join(_WORDS[name])}.")
        return _WORDS[name].index(value)
    is_percent = name in _SHARES and value.endswith("%")
    try:
        bound = float(value[:-1]) / 100 if is_percent else float(value)
    except ValueError:
        bound = math.nan
    if not math.isfinite(bound):
        raise InputError(
            f"In --require {text!r}, {name} needs one number, such as 0.4. Repeat --require for more."
        )
    low, high = SCORES[name].bounds if name in SCORES else (0, 1 if name in _SHARES else math.inf)
    if not low <= bound <= high:
        percent = f" For a percentage, write {value}%." * (
            name in _SHARES and not is_percent and 1 < bound <= 100
        )
        raise InputError(
            f"In --require {text!r}, the bound is outside {low:g} to {high:g}, where {name} lies.{percent}"
        )
    return bound


def outcome(
    requirement: Requirement, result: Assessment | Recommendation | Placement | Division
) -> dict[str, Any]:
    """Of a breakdown, every group must meet it."""
    failures = list(map(requirement.failure, _figures(requirement.name, result)))
    failed = [place for place, why in enumerate(failures) if why]
    reason = failures[failed[0]] if failed else None
    if failed and isinstance(result, Division):
        keys = result.table.index[failed]
        groups = f"{len(failed):,} of {counted(len(failures), 'group')}"
        reason = f"in {groups} ({named_groups(keys)}). In group {key_text(keys[0])} {reason}"
    if not failed and isinstance(result, Division) and requirement.name == "coverage":
        why = requirement.failure(Score(result._coverage)) if requirement.sign in (">", ">=", "=>") else None
        reason = why and f"with the rows that have no group, {why}"
    return {"condition": requirement.text, "holds": reason is None, "reason": reason}


def _figures(name: str, result: Assessment | Recommendation | Placement | Division) -> Iterator[Score]:
    if (
        isinstance(result, Placement)
        and name in ("drifted", "psi")
        and result._n_tested < FEWEST_ROWS
        and not result.drifted
    ):
        yield Score(None, reason=f"Testing for drift takes {rows_needed(result)}.")
    elif isinstance(result, Placement) and name != "coverage" and result.n_skipped > result.n_rows:
        n_given = result.n_rows + result.n_skipped
        yield Score(None, reason=f"Most rows were skipped: {result.n_skipped:,} of {n_given:,}.")
    elif isinstance(result, Placement):
        yield Score(float(result.novel["share"] if name == "novel" else getattr(result, name)))
    elif isinstance(result, Division):
        lines = result.table.assign(coverage=result._coverages).to_dict("records")
        for line, scores in zip(lines, result._scores, strict=True):
            yield _figure(name, scores, line) if scores else Score(None, reason=line["reason"])
    else:
        best = result if isinstance(result, Assessment) else result.best
        yield _figure(
            name,
            best.scores,
            {"coverage": best._coverage, "n_clusters": best.n_clusters, "verdict": result.verdict},
        )


def _figure(name: str, scores: dict[str, Score], others: dict[Any, Any]) -> Score:
    if name in SCORES:
        return scores[name]
    return Score(_WORDS[name].index(others[name]) if name in _WORDS else others[name])
