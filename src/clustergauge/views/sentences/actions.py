"""What to do about a clustering, most pressing first."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from ..._base.notes import Note
from ..._base.words import counted, listed, percent
from ...diagnosis.status import STATUSES, merged_sets
from ...judge.results import EvaluationRecord
from ...separation.tuned import CLEAR, FEWEST_JUDGED
from ..text import clipped
from .advice import advice_for
from .statuses import LOOSE

_MOST_NAMED, _MOST_MERGES = 5, 4
_TITLE_WORDS, _BRIEFLY_NAMED = 2, 2
MENDING, CLUSTERS = "mend", "clusters"  # the anchors of the sections where a reader acts
_WORTH_USING = 0.02  # random labels explain a smaller share of the variation, except in tiny tables


def status_counts(result: EvaluationRecord) -> dict[str, int]:
    return {status: int((result.clusters["status"] == status).sum()) for status in STATUSES}


def are_segments(result: EvaluationRecord) -> bool:
    """Return whether the clusters are a useful division of one mass, which should not be merged."""
    explained = result.variation_explained
    is_idle = explained is not None and explained < _WORTH_USING
    return result._judgement.reason == "one_mass" and not is_idle


def title_of(cluster: Any, most: int = 30) -> str:
    """Return a cluster's label with the user's name for it. A bare number gets its first words instead."""
    label, words = clipped(cluster["label"], most), (cluster["keywords"] or _genes(cluster))[:_TITLE_WORDS]
    if cluster.get("named"):
        return f"{label} ({clipped(cluster['title'], most)})"
    # Its title is what every table and card shows, and it can hold phrases.
    words = cluster["title"] if cluster["keywords"] and cluster["title"] else ", ".join(words)
    return f"{label} ({clipped(words, most)})" if words and label.isdigit() else label


def titles_of(result: EvaluationRecord, codes: Iterable[int]) -> dict[int, str]:
    """Return ``title_of`` the clusters with these codes, and of the noise at -1."""
    wanted = sorted(set(codes) - {-1})
    titles = map(title_of, result.clusters.iloc[wanted].to_dict("records"))
    return {-1: "noise", **dict(zip(wanted, titles, strict=True))}


def words_for(cluster: Any, most: int, is_worded: bool) -> str:
    """Return the user's name for a cluster, or else a few words of our own, if ``is_worded``."""
    if not (is_worded or cluster.get("named")):
        return ""
    return clipped(cluster["title"] or cluster["description"].split("; ")[0], most)


def _genes(cluster: Any) -> list[str]:
    """Return the markers if the description and title start with them, and not with "high" or "low"."""
    if not (markers := cluster["markers"]):
        return []
    texts = cluster["description"], cluster["title"] or markers[0]
    return markers if all(text.startswith(markers[0]) for text in texts) else []


def brief_actions(result: EvaluationRecord) -> list[tuple[Note, str]]:
    """Return the actions for a reader who runs no code, each with the anchor of where to take it."""
    clusters = result.clusters.sort_values("size", ascending=False, kind="stable")

    def example(status: str) -> str:
        own = clusters[(clusters["status"] == status) & ~clusters.index.isin(result._overruled)]
        return f"{', such as' if len(own) > _BRIEFLY_NAMED else ':'} {_called(own.head(_BRIEFLY_NAMED))}"

    def merges() -> str:
        first, *others = _merged_sets(clusters, result)
        if others:
            return f", such as {_called(clusters.iloc[first[:_BRIEFLY_NAMED]])}"
        return f": {_called(clusters.iloc[first], 3)}"

    kept = result.clusters[result.clusters["status"] != "scattered"]
    sentences: dict[str, Callable[[], str]] = {
        "dissolve": lambda: f"Dissolve what does not belong together{example('scattered')}.",
        "merge": lambda: f"Merge the pieces of one group{merges()}.",
        "split": lambda: f"Split what mixes several groups{example('split')}.",
        "relabel": lambda: (
            f"Check {counted(int(kept['n_misfiled'].sum()), 'row')} that may be in the wrong cluster."
        ),
        "adopt": lambda: (
            f"Check {counted(result._picture.adopted, 'noise row')} that may belong in a cluster."
        ),
        "look": lambda: f"Read the rows where we are unsure{example('unsure')}.",
    }
    return [
        (Note(note.code, sentences[note.code]()), CLUSTERS if note.code == "look" else MENDING)
        if note.code in sentences
        else (note, "")
        for note in actions(result)
    ]


def other_settings(result: EvaluationRecord) -> str:
    """Return the ways to mend all the clusters at once."""
    codes, advice = {note.code for note in actions(result)}, advice_for(result._method)
    if ("merge" in codes) == ("split" in codes):  # No one setting serves both.
        return about_refining(result)
    setting = advice.coarser if "merge" in codes else advice.finer
    return f"{about_refining(result)} You could also cluster again, with {setting}.".strip()


def about_refining(result: EvaluationRecord) -> str:
    is_flawed = result.clusters["status"].drop(result._overruled).isin(("merge", "split", "scattered")).any()
    if not is_flawed or result._judgement.n_groups < 2 or result.changes is not None:
        return ""
    what = "labels" if result.hints is None else "labels and the hints"
    return f"To have this done for you, give the {what} to refine."


def actions(result: EvaluationRecord) -> list[Note]:
    found = list(_actions(result))
    if not found and result.n_clusters:
        doubt = " The verdict is weak, though, so read its reason." * (result.verdict == "weak")
        found = [Note("keep", f"Keep them: none needs a merge or a split.{doubt}")]
    return found


def _actions(result: EvaluationRecord) -> Iterator[Note]:
    clusters = result.clusters.sort_values("size", ascending=False, kind="stable")
    is_overruled = clusters.index.isin(result._overruled)
    scattered, merged, split, unsure = (
        clusters[(clusters["status"] == status) & ~is_overruled]
        for status in ("scattered", "merge", "split", "unsure")
    )
    if result.batch is not None and (result.batch["follows"] or clusters["follows_batch"].any()):
        which = "the clusters" if result.batch["follows"] else _called(clusters[clusters["follows_batch"]])
        yield Note(
            "check_batch",
            f"Find out why {result.batch['name']!r} lines up with {which}. If the cause is technical, "
            "correct for it and cluster again before anything else.",
        )
    if result.verdict == "none":
        yield Note("no_clusters", _without_clusters(result, scattered, split))
        return
    if len(scattered):
        its = "its" if len(scattered) == 1 else "their"
        yield Note(
            "dissolve",
            f"Dissolve {_called(scattered)}: {its} rows do not belong together. Move each to its "
            "suggested_cluster, or else call it noise.",
        )
    advice = advice_for(result._method)
    if result._judgement.loses_groups:
        yield Note("less_noise", f"Try {advice.less_noise}: a group of rows is in no cluster.")
    elif result._judgement.noise_share > 1 - CLEAR:
        yield Note("less_noise", f"Try {advice.less_noise}: much of the noise belongs to the data's groups.")
    if len(merged):  # a setting is advised only if merges and splits do not both need one
        yield Note(
            "merge",
            f"Merge {_merges(clusters, result)}{f', or try {advice.coarser}' * split.empty}. "
            "They are pieces of one group, so keep them apart only if they differ in a useful way.",
        )
    if len(split):
        yield Note(
            "split",
            f"Split {_called(split)}{f', or try {advice.finer}' * merged.empty}. "
            f"{'It holds' if len(split) == 1 else 'Each holds'} two groups or more. Each row's side is in "
            "the column part.",
        )
    if is_overruled.any():
        yield Note(
            "follow_hints",
            f"Follow the hints on {_called(clusters[is_overruled])}, where the data alone would merge or "
            "split.",
        )
    yield from _about_rows(result, clusters[clusters["status"] != "scattered"])
    if len(loose := clusters[(clusters["status"] == "sound") & (clusters["neighbours_kept"] < LOOSE)]):
        yield Note(
            "loose",
            f"Treat {_called(loose)} with caution: most of {'its' if len(loose) == 1 else 'their'} rows' "
            "neighbours are in other clusters.",
        )
    if len(unsure):
        them = "it is" if len(unsure) == 1 else "they are"
        are_tiny = unsure["size"].max() < FEWEST_JUDGED
        why = "too small to test" if are_tiny else "not sound, but no merge or split would help"
        yield Note("look", f"Look at the rows of {_called(unsure)}: {them} {why}.")


def _without_clusters(result: EvaluationRecord, scattered: pd.DataFrame, split: pd.DataFrame) -> str:
    if not result.n_clusters:
        return f"Every row is noise. Try {advice_for(result._method).less_noise}."
    if 2 * len(scattered) > result.n_clusters:
        return "Check that the labels are in the order of the rows: they are spread as if by chance."
    if len(split):
        again = f"Cluster again, with {advice_for(result._method).finer} or another method"
        return f"{again}: several of the data's groups are mixed in {_called(split)}."
    if result.n_clusters == 1 and result._judgement.n_groups == 1:
        return "Treat the rows as one group. Any clusters of them would be segments, not natural groups."
    if result.n_clusters == 1:
        return "Do not rely on this: one cluster alone cannot be tested."
    if result._judgement.n_groups > 1:
        return "Cluster again: these are not the data's groups."
    if not are_segments(result):
        return "Do not rely on these clusters: no gap separates them, and their rows hardly differ."
    facts = (
        []
        if result.variation_explained is None
        else [f"they explain {percent(result.variation_explained)} of the variation"]
    )
    if len(stability := result.clusters.get("stability", pd.Series(dtype=float)).dropna()):
        facts.append(f"the lowest stability is {stability.min():.2f} on a scale of 0 to 1")
    return "Use these as segments, not as natural groups" + (f": {', and '.join(facts)}." if facts else ".")


def _about_rows(result: EvaluationRecord, kept: pd.DataFrame) -> Iterator[Note]:
    if "n_misfiled" in kept and (count := int(kept["n_misfiled"].sum())):
        share = " (in a sample)" * (len(result.points) < result.n_rows)
        yield Note(
            "relabel",
            f"Check {counted(count, 'row')}{share} whose neighbours are in another cluster. "
            f"{'It is' if count == 1 else 'Each is'} marked misfiled, and has a suggested_cluster.",
        )
    if count := result._picture.adopted:
        yield Note(
            "adopt",
            f"Relabel {counted(count, 'noise row')} that lie{'s' * (count == 1)} inside a cluster. Each has "
            "a suggested_cluster.",
        )


def _called(clusters: pd.DataFrame, most: int = _MOST_NAMED) -> str:
    titles = [title_of(cluster) for cluster in clusters.head(most).to_dict("records")]
    titles += [""] * (len(clusters) - len(titles))  # these are only counted
    return f"cluster{'s' * (len(clusters) > 1)} {listed(titles, most)}"


def _merged_sets(clusters: pd.DataFrame, result: EvaluationRecord) -> list[list[int]]:
    """Return the places in the table, whose index has the codes, of each set of clusters to merge."""
    partners = np.array([each.partner if each.status == "merge" else -1 for each in result._diagnoses])
    partners[result._overruled] = -1
    members = clusters.groupby(merged_sets(partners)[clusters.index]).indices.values()
    return sorted(each.tolist() for each in members if len(each) > 1)


def _merges(clusters: pd.DataFrame, result: EvaluationRecord) -> str:
    sets = _merged_sets(clusters, result)
    words = [_called(clusters.iloc[each]) for each in sets[:_MOST_MERGES]]
    more = f"; and {counted(len(sets) - len(words), 'more set')}" if len(sets) > len(words) else ""
    return "; also ".join(words) + more
