"""What refining did, in words."""

from ..._base.words import counted, listed, percent
from ...judge.results import EvaluationRecord

_DONE = {"split": "split", "merge": "merged away", "dissolve": "dissolved"}


def changes_sentence(result: EvaluationRecord) -> str:
    """Return one sentence on all the changes, or "" if the result was not refined."""
    if (changes := result.changes) is None:
        return ""
    if changes.empty:
        why = "the data shows no groups to follow" if result._judgement.n_groups < 2 else "no step would help"
        return f"Nothing was changed, since {why}."
    counts, moved = changes["action"].value_counts(), changes["rows"][changes["action"] == "relabel"].sum()
    steps = [
        f"{done} {counted(counts[action], 'cluster')}" for action, done in _DONE.items() if action in counts
    ]
    steps += [f"moved {counted(moved, 'single row')}"] * bool(moved)
    share = percent(changes["rows"].sum() / result.n_rows)
    return f"It {listed(steps)}. In all, {share} of the rows have a new label."
