"""The conditions of --require, which are parsed before any work and tested on the result."""

import difflib
import math
import operator
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass

from .._base.errors import InputError
from ..diagnosis.status import STATUSES
from ..lineage.relations import RELATIONS
from ..metrics.registry import SCORES
from ..metrics.score import Score

OF_JUDGEMENTS = ("quality", "verdict", *STATUSES)  # With --by, these need each group's verdict.
OF_CLUSTERINGS = (*OF_JUDGEMENTS, "misfiled", "coverage", "n_clusters", *SCORES)
OF_ASSIGNMENTS = ("drifted", "coverage", "novel", "psi")
OF_LINEAGES = RELATIONS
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


@dataclass
class Requirement:
    text: str
    name: str
    sign: str
    bound: float

    @classmethod
    def of(cls, text: str, names: Collection[str]) -> "Requirement":
        found = _CONDITION.fullmatch(text)
        if found is None:
            example = (
                "drifted=false" if "drifted" in names else "gone=0" if "gone" in names else "quality>=0.6"
            )
            raise InputError(
                f'--require takes one condition such as "{example}", not {text!r}. Put it in quotes, or the '
                "shell treats > and < as redirections."
            )
        name, sign, value = re.sub(r"[ -]", "_", found[1].lower()), found[2], found[3].lower()
        # A count may be spelt as n_clusters and the column n_misfiled are.
        name = name[2:] if name.startswith("n_") and name[2:] in (*STATUSES, "misfiled") else name
        if name not in names:
            close = difflib.get_close_matches(name, names, 1)
            hint = f"Did you mean {close[0]!r}?" if close else f"Choose among {', '.join(names)}."
            why = (
                "this command does not give"
                if name in (*OF_CLUSTERINGS, *OF_ASSIGNMENTS, *OF_LINEAGES)
                else "is unknown"
            )
            raise InputError(f"--require names {found[1]!r}, which {why}. {hint}")
        return cls(text.strip(), name, sign, _bound(text, name, value))

    def failure(self, figure: Score | float | str) -> str | None:
        """Return why the figure fails, or None if it holds. An estimate must hold over its whole interval."""
        if not isinstance(figure, Score):
            figure = Score(
                _WORDS[self.name].index(str(figure).lower()) if self.name in _WORDS else float(figure)
            )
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
        # The value gets as many digits as it takes to show that it fails.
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
        wanted = (
            "count, such as 2"
            if name in (*STATUSES, *RELATIONS, "misfiled", "n_clusters")
            else "number, such as 0.4"
        )
        raise InputError(f"In --require {text!r}, {name} needs one {wanted}. Repeat --require for more.")
    low, high = (
        SCORES[name].bounds if name in SCORES else (0, 1 if name in ("quality", *_SHARES) else math.inf)
    )
    if not low <= bound <= high:
        percent = f" For a percentage, write {value}%." * (
            name in _SHARES and not is_percent and 1 < bound <= 100
        )
        raise InputError(
            f"In --require {text!r}, the bound is outside {name}'s range of {low:g} to {high:g}.{percent}"
        )
    return bound
