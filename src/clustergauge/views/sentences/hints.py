"""What the hints changed, and which of them disagree with the result."""

from ..._base.row_values import RowValue
from ..._base.words import counted, listed
from ...judge.choose.reasons import HintedChoice
from ...judge.results import EvaluationRecord
from ..text import clipped

_MOST_NAMED = 5


def choice_sentence(best: EvaluationRecord, choice: HintedChoice) -> str:
    """Return the sentences on how the hints changed a ranking's choice."""
    assert best.hints is not None
    hints = f"The {counted(len(best.hints), 'hint')}"
    if not choice.is_changed:
        return f"{hints} did not change the choice, which agrees with them at {choice.agreement:z.2f}."
    how = "merged and split its clusters, and" if choice.is_guided else "changed the choice:"
    made = ", having been fitted to them" * choice.is_guided
    return (
        f"{hints} {how} it agrees with them at {choice.agreement:z.2f}{made}. Without them, {choice.other} "
        f"would win, with {counted(choice.other_count, 'cluster')} and an agreement of "
        f"{choice.other_agreement:z.2f} with the hints."
    )


def disagreement_sentence(result: EvaluationRecord) -> str:
    """Return the sentence on the hinted rows that disagree, or "" if there are no hints."""
    if (hints := result.hints) is None:
        return ""
    ids = hints.index[~hints["agrees"].to_numpy()]
    if not len(ids):
        return "No hinted row disagrees with it."
    some = listed(
        [clipped(each, 40) for each in ids[:_MOST_NAMED].tolist()] + [""] * len(ids[_MOST_NAMED:]),
        _MOST_NAMED,
    )
    verb = "disagrees" if len(ids) == 1 else "disagree"
    return f"Of the hinted rows, {len(ids):,} {verb} with it{RowValue(f': {some}', '')}."
