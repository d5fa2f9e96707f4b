"""Each finding in words, with the next thing to try."""

import shlex
from collections.abc import Iterable

from ..._base.notes import Finding, Note
from ..._base.row_values import RowValue
from ..._base.words import clusters_called, list_names, listed, percent
from ...diagnosis.verdict import GroupInNoise, LooksLikeTwo, NoGap
from ...judge.choose.comparing import CandidatesDiffer
from ...judge.choose.counts.curves import EdgeOfRange
from ...judge.explain import findings
from ...judge.explain.batches import FollowsBatch, MainBatches
from .advice import Advice, advice_for
from .counts import edge_sentence

_MOST_NAMED, _MOST_MERGES = 4, 3


def worded(found: Iterable[Finding | Note], method: str = "") -> list[Note]:
    """Return the findings as notes. ``method`` names what made the labels, so that advice can fit it."""
    advice = advice_for(method)
    return [each if isinstance(each, Note) else Note(each.code, _sentence(each, advice)) for each in found]


def _sentence(finding: Finding, advice: Advice) -> str:
    match finding:
        case FollowsBatch():
            shared = [source for source in finding.sources if source.is_shared]
            return str(RowValue(_batch(finding, finding.sources), _batch(finding, shared)))
        case EdgeOfRange():
            return edge_sentence(finding)
        case NoGap(None):
            return "The clusters run into each other. Treat them as useful segments, not as natural groups."
        case NoGap(list() as joined):
            sets = "; ".join(listed(names, _MOST_NAMED) for names in joined[:_MOST_NAMED])
            sets += "; and others" if joined[_MOST_NAMED:] else ""
            return f"No clear gap separates these clusters: {sets}."
        case LooksLikeTwo(clusters):
            return (
                f"{clusters_called(clusters)} {'looks' if len(clusters) == 1 else 'each look'} like two or "
                "more groups."
            )
        case GroupInNoise(share):
            return f"About {percent(share)} of the rows form groups, but were called noise."
        case findings.Unstable(clusters):
            return (
                f"{clusters_called(clusters)} often fell apart or merged when a fifth of the rows was left "
                f"out. Do not rely on {'it' if len(clusters) == 1 else 'them'}."
            )
        case findings.MuchNoise(share, n_clusters):
            effect = ", so scores that leave out noise look too good" if n_clusters > 1 else ""
            return f"{percent(share)} of the rows are noise{effect}. Try {advice.less_noise}."
        case findings.DominantCluster(cluster, share, n_clusters):
            effect = ", so high scores may only reflect a few outliers" if n_clusters > 1 else ""
            return f"Cluster {cluster} holds {percent(share)} of the rows{effect}."
        case findings.RowsNearerAnother(share):
            return (
                f"{percent(share)} of the scored rows are nearer, on average, to another cluster than to "
                "their own. Unless the clusters are long or curved, look at those rows (silhouette below 0)."
            )
        case findings.ScoresDisagree():
            return _disagreement(finding)
        case findings.DuplicateRows(share, in_a_sample):
            return (
                f"{'At least ' * in_a_sample}{percent(share)} of the rows repeat another row, which inflates "
                "density and every score. Drop the copies unless they are real observations."
            )
        case findings.FlatCoordinates():
            return (
                "Latitude and longitude are being treated as flat numbers. For distances on the Earth, name "
                "them with lat= and lon= (--lat, --lon)."
            )
        case findings.DominantColumn(column, share, is_scaled, from_pipeline):
            remedy = "Check it for outliers" if is_scaled else "Try scale='standard' (--scale standard)"
            remedy = "Unless that is meant, scale the columns in the pipeline" if from_pipeline else remedy
            return (
                f"{column!r} accounts for {percent(share)} of the squared distance, so the other columns "
                f"barely count. {remedy}."
            )
        case findings.SkewedColumns(columns, keys):
            how = "their logarithms, as log(1 + x), in the pipeline"
            if keys is not None:
                flag = f"--log {shlex.quote(','.join(keys))}"
                how = f"log={keys} ({flag}), which takes the logarithm of 1 + x, so zeros are fine"
            return (
                f"A few very large values stretch {list_names(columns)}, which can pass for clusters and "
                f"hide real ones. Try {how}."
            )
        case findings.LabelsInColumn(columns, True):
            return (
                f"These clusters nearly match the values of {list_names(columns)}. If such a column is a "
                "label, leave it out with ignore= (--ignore). If it should count for less, use "
                "column_weights= (--column-weights)."
            )
        case findings.LabelsInColumn(columns):
            return (
                f"These clusters nearly match the values of {list_names(columns)}, which are measured. A "
                "label or a class code inflates every score, so leave it out with ignore= (--ignore)."
            )
        case findings.ClustererWarned(candidate, warning):
            return f"{candidate or 'The model'} warned: {findings.quoted_warning(warning)}"
        case CandidatesDiffer():
            return f"Compared with {finding.best}, {finding.other} {'; '.join(_differences(finding))}."
    raise NotImplementedError(f"{finding!r} has no sentence")


def _batch(finding: FollowsBatch, sources: list[MainBatches]) -> str:
    if finding.strength is None and not sources:
        return "A finding about very few rows is not shown."
    parts = []
    if finding.strength is not None:
        parts.append(
            f"The clusters follow {finding.name!r}, with a strength of {finding.strength:.2f} where chance "
            "gives 0 and a full match 1."
        )
    for source in sources[:_MOST_NAMED]:
        parts.append(
            f"Cluster {source.cluster} has {percent(source.share)} of its rows from {finding.name} "
            f"{listed(source.batches, _MOST_NAMED)}, against {percent(source.overall)} overall."
        )
    if more := sources[_MOST_NAMED:]:
        parts.append(
            f"{clusters_called([source.cluster for source in more])} also follow{'s' * (len(more) == 1)} it."
        )
    return " ".join([*parts, "Is that a real difference, or a batch effect?"])


def _disagreement(finding: findings.ScoresDisagree) -> str:
    if finding.density_is_higher:
        return (
            "The density scores are higher than the silhouette: the clusters are separate but not round, "
            "which the silhouette penalises. Rely on DISCO and DBCV."
        )
    why = "the clusters are compact but touch, or cut through dense regions. Check the plot and the verdict"
    if finding.too_many_columns:
        why = (
            f"density says little in {finding.too_many_columns:,} columns. Rely on the silhouette and the "
            "verdict"
        )
    return f"The silhouette is higher than the density scores: {why}."


def _differences(finding: CandidatesDiffer) -> list[str]:
    ways = [f"splits {listed(finding.split, _MOST_NAMED)}"] if len(finding.split) else []
    ways += [f"merges {listed(names, _MOST_NAMED)}" for names in finding.merged[:_MOST_MERGES]]
    if len(finding.lost):
        ways.append(f"leaves {listed(finding.lost, _MOST_NAMED)} as noise")
    elif finding.dropped:
        ways.append(f"turns {percent(finding.dropped)} of the rows into noise")
    if finding.kept:
        ways.append(f"moves {percent(finding.kept)} of the rows from noise into clusters")
    return ways or [
        f"moves {percent(finding.moved)} of the rows" if finding.moved else "is the same clustering"
    ]
