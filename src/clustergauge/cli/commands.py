"""The commands. Nothing heavy is imported until one runs, so that --help is quick."""

import contextlib
import functools
import inspect
import re
from collections.abc import Callable, Collection, Iterator
from typing import Annotated, Any

import typer

from .. import __version__
from .._base.errors import InputError
from ..cluster.methods import NAMES as METHOD_NAMES
from .options import LABELS_HELP, OF_ASSIGN, OF_MATCH, By, Common, Hints, Verdicts, option

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
_LIMITS = "Limits on the search"
_LABELS = f"Each row's cluster, with -1 for noise: {LABELS_HELP}. A saved model labels the rows itself."
_STABILITY = "Recluster resamples to see which clusters survive."


def _show_version(asked: bool) -> None:
    if asked:
        print(f"clustergauge {__version__}")
        raise typer.Exit


@app.callback()
def _program(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version)
    ] = False,
) -> None:
    """Is this clustering any good? Scores, explains and draws clusters when there are no true labels."""


def _command(function: Callable[..., None], only: Collection[str] = ()) -> None:
    """Register ``function(job, ...)`` as a command, with the common options (or ``only`` these) added."""
    shared = {
        name: each for name, each in inspect.signature(Common).parameters.items() if name in (only or [name])
    }
    own = list(inspect.signature(function).parameters.values())[1:]

    @functools.wraps(function)
    def command(**values: Any) -> None:
        from .job import Job

        with contextlib.ExitStack() as stack:
            job = Job(Common(**{"data": "", **{name: values.pop(name) for name in shared}}), stack)
            function(job, **values)

    parameters = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY) for parameter in (*own, *shared.values())
    ]
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    app.command()(command)


def _length(text: str | None) -> float | str | None:
    """Return the text as a number if it is one. A length such as 25km is left for the library to check."""
    try:
        return None if text is None else float(text)
    except ValueError:
        return text


def _counts_in(text: str) -> Iterator[int]:
    """Yield the counts of a list whose parts are each a number, LOW-HIGH or LOW-HIGH:STEP."""
    for part in text.strip(", ").split(","):
        found = re.fullmatch(r"(\d{1,9})(?:(?:-|–|\.\.)(\d{1,9})(?::([1-9]\d{0,8}))?)?", part.strip())
        if not found or int(found[2] or found[1]) < int(found[1]):
            raise InputError(
                f"--counts takes rising ranges or numbers, such as 2-30, 5,10,20 or 20-300:10, not {part!r}."
            )
        yield from range(int(found[1]), int(found[2] or found[1]) + 1, int(found[3] or 1))


def _evaluated(data: Any, labels: Any, **options: Any) -> Any:
    from ..api.breakdown import evaluate_by
    from ..api.questions import evaluate

    return evaluate_by(data, labels, **options) if "by" in options else evaluate(data, labels, **options)


@_command
def dbscan(
    job: Any,
    eps: Annotated[
        str,
        option(
            "The neighbourhood's radius, after scaling. With --lat and --lon, such as 25km.",
            metavar="DISTANCE",
        ),
    ],
    min_samples: Annotated[
        int, option("The rows within eps, counting itself, that make a row core.", metavar="N")
    ] = 5,
    stability: Annotated[bool, option(_STABILITY, None, "--stability")] = False,
    by: By = None,
    verdicts: Verdicts = None,
) -> None:
    """Cluster DATA with DBSCAN, then score and explain the result."""
    from ..cluster.methods.dbscan import Dbscan

    clusterer = Dbscan(job.checked_eps(_length(eps), min_samples), min_samples)
    data, _, options = job.read([], clustering=True, by=by, verdicts=verdicts)
    job.finish(_evaluated(data, clusterer, stability=stability, **options))


@_command
def score(
    job: Any,
    labels: Annotated[
        list[str],
        option(_LABELS, None, "--labels", metavar="LABELS"),
    ],
    scheduler: Annotated[
        str | None, option("Run on the Dask cluster at this address.", metavar="ADDRESS")
    ] = None,
    by: By = None,
    verdicts: Verdicts = None,
) -> None:
    """Score and explain labels that you already have."""
    if len(labels) > 1:
        raise InputError("score takes --labels once. To rank several labelings, use compare.")
    data, [(name, given)], options = job.read(
        labels, may_stream=True, scheduler=scheduler, by=by, verdicts=verdicts
    )
    job.finish(_evaluated(data, given, **options), name)


@_command
def refine(
    job: Any,
    labels: Annotated[
        list[str],
        option(_LABELS, None, "--labels", metavar="LABELS"),
    ],
    hints: Hints = None,
) -> None:
    """Mend labels that you have: merge, split, dissolve and relabel until nothing helps."""
    from ..api.questions import refine

    if len(labels) > 1:
        raise InputError("refine takes --labels once. To rank several labelings first, use compare.")
    data, [(name, given)], options = job.read(labels, hints=hints)
    job.finish(refine(data, given, **options), name)


@_command
def compare(
    job: Any,
    labels: Annotated[
        list[str],
        option(f"Give it once for each candidate: {LABELS_HELP}.", None, "--labels", metavar="LABELS"),
    ],
    hints: Hints = None,
) -> None:
    """Recommend one of several labelings, and say why."""
    from ..api.questions import compare

    if len(set(labels)) < 2:
        raise InputError("Give --labels once for each of two or more candidates; for one, use score.")
    specs = list(dict.fromkeys(labels))
    data, found, options = job.read(specs, may_stream=True, hints=hints)
    names = [name for name, _ in found]
    names = names if len(set(names)) == len(names) else specs  # files of one name in different folders
    job.finish(compare(data, {name: given for name, (_, given) in zip(names, found, strict=True)}, **options))


@_command
def search(
    job: Any,
    methods: Annotated[
        list[str] | None, option(f"Some of {', '.join(METHOD_NAMES)}.", _LIMITS, metavar="A,B")
    ] = None,
    min_clusters: Annotated[int, option("The fewest clusters.", _LIMITS, metavar="N")] = 2,
    max_clusters: Annotated[int | None, option("The most clusters.", _LIMITS, metavar="N")] = None,
    min_eps: Annotated[str | None, option("DBSCAN's least eps.", _LIMITS, metavar="DISTANCE")] = None,
    max_eps: Annotated[str | None, option("DBSCAN's greatest eps.", _LIMITS, metavar="DISTANCE")] = None,
    min_coverage: Annotated[
        float, option("The least share of rows in clusters, 0 to 1.", _LIMITS, metavar="SHARE")
    ] = 0.0,
    min_cluster_size: Annotated[int, option("The fewest rows in any cluster.", _LIMITS, metavar="N")] = 1,
    stability: Annotated[bool, option(_STABILITY, _LIMITS)] = True,
    hints: Hints = None,
) -> None:
    """Try many clusterings, recommend one, and say whether there are clusters at all."""
    from ..api.questions import search
    from .job import split

    low, high = (None if eps is None else job.checked_eps(_length(eps), 1) for eps in (min_eps, max_eps))
    data, _, options = job.read([], clustering=True, hints=hints)
    ranking = search(
        data,
        methods=split(methods),
        min_clusters=min_clusters,
        max_clusters=max_clusters,
        min_eps=low,
        max_eps=high,
        min_coverage=min_coverage,
        min_cluster_size=min_cluster_size,
        stability=stability,
        **options,
    )
    job.finish(ranking)


@_command
def choose_k(
    job: Any,
    counts: Annotated[
        str,
        option(
            "The numbers of clusters to try, such as 2-30, 5,10,20 or in steps 20-300:10.", metavar="COUNTS"
        ),
    ] = "1-20",
    stability: Annotated[bool, option(_STABILITY, None, "--stability")] = False,
    hints: Hints = None,
) -> None:
    """Choose the number of clusters for k-means, beside the elbow, the gap statistic and other rules."""
    from ..api.questions import choose_k
    from ..judge.choose.counts.opening import checked_counts

    wanted = checked_counts(_counts_in(counts))
    data, _, options = job.read([], clustering=True, hints=hints)
    job.finish(choose_k(data, wanted, stability=stability, **options))


@functools.partial(_command, only=OF_ASSIGN)
def assign(
    job: Any, model: Annotated[str, typer.Argument(metavar="MODEL", help="A file that --save wrote.")]
) -> None:
    """Label new rows with a saved model, and say whether they have drifted."""
    from .earlier import adoption

    loaded, data, describe = job.read_for_model(model)
    job.finish(
        loaded.assign(data, describe=describe, rng=job.common.seed)._with_adoption(
            adoption(job.common, model)
        )
    )


@functools.partial(_command, only=OF_MATCH)
def match(
    job: Any,
    before: Annotated[
        str,
        typer.Argument(
            metavar="BEFORE", help="The earlier labels, as a file or FILE:COLUMN, or a saved model."
        ),
    ],
    after: Annotated[
        str,
        typer.Argument(
            metavar="AFTER",
            help="The later ones. After a model, another model or a table that also holds the measurements.",
        ),
    ],
) -> None:
    """Say which later cluster is which earlier one, and which split, merged, are new or are gone."""
    from ..api.lineage import match

    sides, options = job.read_for_match(before, after)
    job.finish(match(*sides, **options))


@app.command("compile")
def compile_ahead() -> None:
    """Compile every kernel now, for an image or a shared install, so that no later run has to."""
    from ..compute import blocks
    from ..views.text import harmless
    from .messages import Messages

    with Messages() as messages, blocks.reporting(messages.progress):
        from ..api.warm_up import compile_kernels

        count, folder = compile_kernels()
    print(f"{count} kernels are compiled, and kept under {harmless(str(folder))}")
