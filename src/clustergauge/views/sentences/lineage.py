"""What became of the earlier clusters, in words."""

import numpy as np

from ..._base.notes import Note
from ..._base.words import counted, listed, percent
from ...lineage.record import LineageRecord
from ...lineage.relations import GONE, MIXED, MOST, NEW
from ..text import clipped

_FEWEST_EXPECTED = 3  # A cluster that would share fewer rows may well share none by chance.


def counts_sentence(lineage: LineageRecord) -> str:
    """Return one sentence that counts the clusters with each relation."""
    counts, n_before = lineage.counts, len(lineage._before.names)
    verbs = {
        "same": "{} the same",
        "split": "split",
        "merged": "merged",
        "mixed": "{} mixed",
        "gone": "{} gone",
    }
    fates = [
        f"{counts[key]:,} {verb.format('is' if counts[key] == 1 else 'are')}"
        for key, verb in verbs.items()
        if counts[key]
    ]
    new = f"{counted(counts['new'], 'cluster')} {'is' if counts['new'] == 1 else 'are'} new."
    if not n_before:
        return f"There were no earlier clusters. {new}"
    old = f"Of {counted(n_before, 'earlier cluster')}, {listed(fates)}."
    return f"{old} {new}" if counts["new"] else old


def moved_sentence(lineage: LineageRecord) -> str:
    if not lineage.n_shared:
        return ""
    shared = f"the {counted(lineage.n_shared, 'row')} in both"
    if not lineage.n_moved:
        return f"None of {shared} changed its id."
    return f"Of {shared}, {lineage.n_moved:,} ({percent(lineage.n_moved / lineage.n_shared)}) changed id."


def lineage_findings(lineage: LineageRecord) -> list[Note]:
    """Return the reasons to doubt the relations."""
    lines, before, after, found = lineage._lines, lineage._before, lineage._after, []
    is_lost = np.isin(lines.relations, (MIXED, NEW)) & (lines.after >= 0)
    if (
        after.sizes[np.unique(lines.after[is_lost])].sum() > MOST * after.sizes[:-1].sum()
        and len(before.names) > 1
    ):
        check = (
            "are in the same units"
            if lineage._is_estimate
            else "are matched by the right ids, or in the same order"
        )
        message = f"Most rows are in clusters that are mixed or new. Check that the two sets of rows {check}."
        found.append(Note("mostly_unmatched", message))
    if not lineage._is_estimate:
        unsure = []
        for side, codes, relation in ((before, lines.before, GONE), (after, lines.after, NEW)):
            codes = codes[lines.relations == relation]
            is_unsure = side.sizes[codes] * lineage.n_shared < _FEWEST_EXPECTED * side.sizes.sum()
            unsure += side.names[codes[is_unsure & (lineage.n_shared < MOST * side.sizes.sum())]].tolist()
        if unsure:
            message = (
                f"So few rows are in both that small clusters may be new or gone only by chance: "
                f"{listed([clipped(label, 30) for label in unsure])}. A saved model would match them "
                "by their measurements."
            )
            found.append(Note("few_shared_rows", message))
    return found
