"""Apply the noise_label option, by turning the labels that it names into -1."""

from collections.abc import Sequence
from typing import Any

from ..._base.alerts import alert
from ..._base.notes import Note
from ..._base.words import counted, list_names, listed
from .codes import Labels, noise_place
from .spellings import places_of, warn_of_other_noise

_REMEDY = "add noise_label={python} (--noise-label={flag}). If not, noise_label=-1 silences this."


def with_noise_named(
    vectors: dict[str, Labels], noise_labels: Sequence[Any]
) -> tuple[dict[str, Labels], list[Note]]:
    """Relabel ``noise_labels``, and any spelling of -1, as -1. Messages call each vector by its key."""
    named = [label for label in noise_labels if str(label) != "-1"]
    settled, changes = {}, {}
    for what, labels in vectors.items():
        places, usual = places_of(labels.names, [-1, *named]), noise_place(labels.names)
        if others := [place for place in places if place != usual]:
            rows = counted(int(labels.counts[others].sum()), "row") + (
                "" if usual is None else ", as well as -1"
            )
            changes[what] = f"{list_names(labels.names[others].tolist())} in {what} ({rows})"
            labels = labels.with_noise(places)
        if len(named) == len(noise_labels):
            warn_of_other_noise(labels.names, what, _REMEDY)
        settled[what] = labels
    if len(changes) > 1 and any(str(label) == "0" for label in named):
        message = (
            f"0 was taken as noise in {listed(list(changes))}. If 0 is a cluster in any of them, as it is in "
            "scikit-learn's labels, drop noise_label and relabel the noise of the others as -1."
        )
        alert(Note("noise_label_shared", message))
    if changes:
        return settled, [Note("noise_label", f"Took {listed(list(changes.values()))} as noise, shown as -1.")]
    if named:
        why = "no row has that label" if vectors else "it applies to given labels, and not to a model's"
        return settled, [Note("noise_label", f"noise_label {list_names(named)} changed nothing: {why}.")]
    return settled, []
