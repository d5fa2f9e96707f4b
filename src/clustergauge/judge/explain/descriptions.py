"""A cluster's record in one line."""

from typing import Any

from ..._base.words import number, percent

TRAITS, MOST_RANKED = 3, 4  # columns in a description; the second where numbers and categories share the room
_TELLING, _COMMON_VALUES = 0.15, 2  # a value is named if its share is this far above that in all rows
_WORDS = 5  # keywords or markers


def sentence_of(record: dict[str, Any], prose: list[str]) -> str:
    traits = record["traits"]
    markers = (
        [] if {trait["column"] for trait in traits} & set(record["markers"][:TRAITS]) else record["markers"]
    )
    parts = [", ".join(words[:_WORDS]) for words in (record["keywords"], markers) if words]
    if ranked := [each for each in (*traits, *record["common_values"]) if "effect_size" in each]:
        ranked.sort(key=lambda each: -abs(each["effect_size"]))
        return "; ".join([*map(_beside_the_whole, ranked[:MOST_RANKED]), *parts])
    common = [
        value for value in record["common_values"] if not (record["keywords"] and value["column"] in prose)
    ]
    parts += map(_beside_the_whole, traits[: TRAITS if len(parts) < 2 else 0])
    telling = [value for value in common if value["share"] - value["overall"] >= _TELLING]
    for value in sorted(telling, key=lambda value: value["overall"] - value["share"])[:_COMMON_VALUES]:
        parts.append(f"{value['column']} {value['value']} ({percent(value['share'])})")
    return "; ".join(parts)


def _beside_the_whole(found: dict[str, Any]) -> str:
    if "share" in found:
        return (
            f"{found['column']} {found['value']} ({percent(found['share'])} vs {percent(found['overall'])})"
        )
    gap = abs(found["mean"] - found["overall"])
    own, overall = number(found["mean"], beside=gap), number(found["overall"], beside=gap)
    return f"{'high' if found['mean'] > found['overall'] else 'low'} {found['column']} ({own} vs {overall})"
