"""The findings of an assignment: how later rows differ from the saved ones."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..._base.notes import Note
from ..._base.row_values import RowValue
from ..._base.words import counted, list_names, listed, number, percent
from ...monitoring.drift.column_statistics import ColumnChange
from ...monitoring.drift.statistics import FEWEST_ROWS
from ...monitoring.results import AssignmentRecord
from ..text import clipped

_MOST_NAMED = 5
_MANY_SKIPPED = 0.1  # Skipping this share of the rows could hide a change.


def drift_findings(result: AssignmentRecord) -> list[Note]:
    """Return the findings. Possible faults in the data come first, since they would explain the rest."""
    return [*_data_faults(result), *_drift(result)]


def _drift(result: AssignmentRecord) -> Iterator[Note]:
    clusters, novel = result.clusters, result.novel
    if changes := [_column_change(*each) for each in result._changed_columns[:_MOST_NAMED]]:
        more = len(result._changed_columns) - len(changes)
        text = "; ".join(changes + [f"and {more:,} more changed"] * bool(more))
        yield Note("column_changed", f"{text}. Check the units, and the data's source.")
    adopt = f"To adopt the new {'groups' if len(result.new_groups) > 1 else 'group'} and keep every id, run: "
    adopt += result._adoption
    for group in result.new_groups.to_dict("records"):
        nearest = clusters[clusters["label"].isin([group["nearest_cluster"]])].to_dict("records")
        size = f"{counted(group['size'], 'row')} ({percent(group['share'])})"
        words = f": {clipped(group['description'], 200)}" * bool(group["description"])
        near = "".join(f" It lies nearest to cluster {saved_title(each)}." for each in nearest)
        if any(each["moved"] for each in nearest):
            advice = "That cluster moved, so this may be just its edge."
        else:  # One command adopts them all, so it is given once.
            advice, adopt = adopt, ""
        yield Note("new_group", f"New group {group['group']} has {size}{words}.{near} {advice}".strip())
    if novel["drifted"]:
        is_explained = len(result.new_groups) or result._most_changed is not None
        advice = "" if is_explained else " They form no group. Look at them, and check the columns' units."
        then, now = percent(novel["reference_share"]), percent(novel["share"])
        yield Note("more_novel", f"{now} of the rows are unlike any saved row, up from {then}.{advice}")
    changed = clusters[clusters["share_changed"]].to_dict("records")
    changed.sort(key=lambda each: -abs(each["share"] - each["reference_share"]))
    lines = [(f"cluster {saved_title(each)}", each) for each in changed]
    lines += [("noise", result.noise)] if result.noise and result.noise["drifted"] else []
    if lines:
        text = _from_to([(name, each["reference_share"], each["share"]) for name, each in lines])
        yield Note("share_changed", f"Shares changed: {text}. Check the data's source.")
    elif result._mix_changed:
        yield Note(
            "mix_changed",
            f"The shares changed overall, though no single cluster stands out: the population stability "
            f"index is {result.psi:.2f}. Check the data's source.",
        )
    if len(moved := clusters[clusters["moved"]].sort_values("shift", ascending=False, kind="stable")):
        moves = listed([_move(each) for each in moved.to_dict("records")], _MOST_NAMED)
        yield Note("cluster_moved", f"Centres moved: {moves}. Their descriptions may be stale.")
    if len(spread := clusters[clusters["spread_changed"]]):
        widths = listed([_width(each) for each in spread.to_dict("records")], _MOST_NAMED)
        yield Note("spread_changed", f"Spreads changed: {widths}. Score these rows again.")


def _from_to(changes: list[tuple[str, float, float]]) -> str:
    texts = [f"{name} from {percent(then)} to {percent(now)}" for name, then, now in changes]
    return listed(texts, _MOST_NAMED)


def _column_change(name: str, change: ColumnChange) -> str:
    then, now = percent(change.then) if change.kind != "shifted" else "", change.now
    match change.kind:
        case "shifted":
            then, typical = (number(value, resolution=abs(now - change.then)) for value in (change.then, now))
            what = f"changed, from a typical value of {then} to {typical}"
        case "stuck":
            what = f"has one value in {percent(now)} of the rows, up from {then}"
        case "emptied":
            what = f"is empty in {percent(now)} of the rows, up from {then}"
        case "varies":
            what = f"never varied, and now differs in {percent(1 - now)} of the rows"
    return f"Column {clipped(name, 40)!r} {what}"


def _move(cluster: dict[Any, Any]) -> str:
    columns = "; ".join(map(_change, cluster["changed_columns"][:2]))
    move = f"cluster {saved_title(cluster)} by {deviations(cluster['shift'])} SD"
    return f"{move} ({columns})" if columns else move


def deviations(shift: float) -> str:
    """Format a centre's shift, which is in standard deviations."""
    return f"{shift:.1f}" if shift < 100 else ">99"


def _change(change: dict[str, Any]) -> str:
    name, then, now = clipped(change["column"], 40), change["then"], change["now"]
    if change["value"] is not None:
        return f"{name} {RowValue(clipped(change['value'], 40))} {percent(then)} to {percent(now)}"
    return f"{name} {number(then, resolution=abs(now - then))} to {number(now, resolution=abs(now - then))}"


def _width(cluster: dict[Any, Any]) -> str:
    ratio = cluster["spread"]
    change = f"is {ratio:.2f} times as wide" if np.isfinite(ratio) else "is no longer a single point"
    return f"cluster {saved_title(cluster)} {change}"


def _data_faults(result: AssignmentRecord) -> Iterator[Note]:
    kinds = dict(zip(result.space["columns"] or (), result.space.get("kinds", ()), strict=False))
    for column, counts in result._new_levels.items():
        is_ordered = kinds.get(column) == "ordered"
        taken = "missing, since they have no place in its order" if is_ordered else "unlike every saved value"
        shared = [name for name in counts if (column, name) in result._shared_levels]
        names = (list_names((clipped(x, 40) for x in each if x), _MOST_NAMED) for each in (counts, shared))
        quoted = RowValue(*(f": {each}" * bool(each) for each in names))
        yield Note(
            "new_category",
            f"{column!r} has new values in {counted(sum(counts.values()), 'row')}{quoted}. They count as "
            f"{taken}. If they are misspellings of old values, correct them.",
        )
    if (changes := result._most_changed) is not None:
        columns = f" What changed most: {'; '.join(map(_change, changes))}." * bool(changes)
        yield Note(
            "mostly_new",
            f"Most rows are unlike the saved ones.{columns} Before you cluster again, check that they are "
            "in the same units and were made in the same way.",
        )
    if (share := result.n_skipped / (result.n_rows + result.n_skipped)) >= _MANY_SKIPPED:
        yield Note(
            "many_skipped",
            f"{percent(share)} of the rows were skipped for missing values, and are not tested for drift. "
            "Check the data's source.",
        )
    if result._more_missing:
        rises = _from_to([(repr(name), then, now) for name, then, now in result._more_missing])
        yield Note("more_gaps", f"Missing values rose: {rises}. Check the data's source.")
    if result._n_tested < FEWEST_ROWS and not result.drifted:
        yield Note("few_rows", f"Drift was not tested: that takes {rows_needed(result)}.")


def rows_needed(result: AssignmentRecord) -> str:
    """Return a phrase that says how many rows a test for drift needs, and how many the batch has."""
    if result._n_tested == result.n_rows:
        return f"{FEWEST_ROWS} rows, and there are {result.n_rows}"
    worth = f"these {result.n_rows:,} repeat so often that they count as {result._n_tested}"
    return f"{FEWEST_ROWS} distinct rows, and {worth}"


def saved_words(cluster: Any) -> str:
    """Return the user's name for a saved cluster, or else the first words of its description."""
    if cluster.get("title"):
        return clipped(cluster["title"], 40)
    first = re.sub(r" \([^()]* vs [^()]*\)$", "", cluster["description"].split("; ")[0])
    is_telling = str(cluster["label"]).isdigit() and not re.fullmatch(r"(high|low) column \d+", first)
    return clipped(", ".join(first.split(", ")[:2]), 40) * is_telling


def saved_title(cluster: Any) -> str:
    words = saved_words(cluster)
    return clipped(cluster["label"], 40) + f" ({words})" * bool(words)
