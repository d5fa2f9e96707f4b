"""A score's value, or the reason that it has none."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Score:
    """One score of one clustering.

    Attributes
    ----------
    value : float or None
        None when the score is undefined or was not computed.
    interval : (float, float) or None
        A confidence interval when the value is an estimate; None when it is exact.
    reason : str or None
        Why there is no value.
    coverage : float or None
        The share of the rows that the score judges. It is below 1 when noise is left out.
    direction : {"higher", "lower"}
        Which way is better.
    """

    value: float | None
    interval: tuple[float, float] | None = None
    reason: str | None = None
    coverage: float | None = None
    direction: str = "higher"
