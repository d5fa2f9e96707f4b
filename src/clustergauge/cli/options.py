"""The options that the commands share, declared once."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from ..metrics.registry import INTERNAL

SPACE, SCORING, OUTPUT, READING = "Columns and distance", "Scoring", "Output", "Reading the file"
METADATA = "Metadata, which is not measured"


class Scaling(StrEnum):
    none = "none"
    standard = "standard"
    robust = "robust"


class NoisePolicy(StrEnum):
    exclude = "exclude"
    cluster = "cluster"
    singletons = "singletons"


def option(text: str, panel: str | None = None, *flags: str, metavar: str | None = None) -> Any:
    return typer.Option(*flags, help=text, rich_help_panel=panel, metavar=metavar)


LABELS_HELP = "a column of DATA, an array of its .npz, a file, or FILE:COLUMN"
# assign takes only these options, since the model fixes the space and nothing is scored.
OF_ASSIGN = (
    *("data", "describe", "key", "seed", "jobs", "json", "plot", "report", "rows", "out", "require"),
    *("separator", "decimal", "encoding", "header", "skip_rows", "sheet", "array", "missing"),
)
OF_MATCH = (
    *("names", "key", "noise_label", "seed", "jobs", "json", "plot", "report", "rows", "out", "require"),
    *("separator", "decimal", "encoding", "header", "skip_rows", "sheet", "array", "missing"),
)
KNOWN = "What you already know"
Hints = Annotated[
    str | None,
    option(
        "The classes of a few rows: a column of DATA with blanks, or a file of ids and labels.",
        KNOWN,
        metavar="LABELS",
    ),
]
_GROUPS = "Each group alone"
By = Annotated[
    list[str] | None,
    option(
        "Judge each frame, site or day alone: columns of DATA as A,B, an array of its .npz, or a file.",
        _GROUPS,
        metavar="GROUPS",
    ),
]
Verdicts = Annotated[
    bool | None,
    option(
        "Whether each group gets a verdict and a quality. By default it does, except with --scores and over "
        "20 groups.",
        _GROUPS,
        "--verdicts/--no-verdicts",
    ),
]


@dataclass(frozen=True)
class Common:
    data: Annotated[
        str,
        typer.Argument(
            metavar="DATA",
            help="CSV, TSV, Parquet, JSON, Excel, .npy, .npz or .h5ad; - reads standard input.",
        ),
    ]
    columns: Annotated[
        list[str] | None, option("Use these columns. By default, the measurements.", SPACE, metavar="A,B")
    ] = None
    ignore: Annotated[list[str] | None, option("Leave these columns out.", SPACE, metavar="A,B")] = None
    scale: Annotated[
        Scaling | None,
        option(
            "By default only dbscan, search and choose-k standardise, and not for cosine, gower, yes/no "
            "columns, coordinates or .h5ad.",
            SPACE,
        ),
    ] = None
    metric: Annotated[
        str | None,
        option(
            "euclidean (the default), cosine, gower (for categories and missing values), precomputed, or "
            "another of scikit-learn's.",
            SPACE,
            metavar="NAME",
        ),
    ] = None
    column_weights: Annotated[
        list[str] | None,
        option("With --metric gower, the columns' weights. The default is 1.", SPACE, metavar="A=2,B=0.5"),
    ] = None
    log: Annotated[
        list[str] | None, option("Measure these skewed amounts as log(1 + x).", SPACE, metavar="A,B")
    ] = None
    sample_weight: Annotated[
        str | None, option(f"How much each row counts: {LABELS_HELP}.", SPACE, metavar="WEIGHTS")
    ] = None
    lat: Annotated[
        str | None, option("Latitude in degrees, for great-circle distance.", SPACE, metavar="COLUMN")
    ] = None
    lon: Annotated[str | None, option("Longitude in degrees.", SPACE, metavar="COLUMN")] = None
    use_rep: Annotated[
        str | None,
        option(
            "The matrix of an .h5ad to measure: a key of obsm, or X. By default, that of its neighbours.",
            SPACE,
            metavar="KEY",
        ),
    ] = None
    neighbors: Annotated[
        str | None,
        option(
            "Find groups in this graph of an .h5ad: a key of obsp, such as distances.", SPACE, metavar="KEY"
        ),
    ] = None

    describe: Annotated[
        list[str] | None,
        option(
            "Texts or a table that say what each row is: a file, FILE:COLUMN, or columns of DATA.",
            METADATA,
            metavar="FILE",
        ),
    ] = None
    batch: Annotated[
        str | None,
        option(
            f"Each row's sample or source, which clusters should not follow: {LABELS_HELP}.",
            METADATA,
            metavar="LABELS",
        ),
    ] = None
    map: Annotated[
        str | None,
        option("Draw the rows here: two columns of DATA, a file, or a key of obsm.", METADATA, metavar="A,B"),
    ] = None
    names: Annotated[
        str | None,
        option(
            "Your own titles for clusters: a table of label and title, or JSON.", METADATA, metavar="FILE"
        ),
    ] = None
    previous: Annotated[
        str | None,
        option(
            f"Keep the ids and names of an earlier clustering: a model that --save wrote, {LABELS_HELP}.",
            KNOWN,
            metavar="MODEL",
        ),
    ] = None

    truth: Annotated[
        str | None, option(f"True labels to score against: {LABELS_HELP}.", SCORING, metavar="LABELS")
    ] = None
    key: Annotated[
        str | None,
        option(
            "Name the rows by this column, and match other files to DATA by it.", SCORING, metavar="COLUMN"
        ),
    ] = None
    noise: Annotated[NoisePolicy, option("How the classic scores treat rows labelled -1.", SCORING)] = (
        NoisePolicy.exclude
    )
    noise_label: Annotated[
        list[str] | None,
        option("Labels that mark noise besides -1, such as 0 from R.", SCORING, metavar="A,B"),
    ] = None
    scores: Annotated[
        list[str] | None,
        option(
            f"Compute these, however slow they are: all, or any of {', '.join(INTERNAL)}.",
            SCORING,
            metavar="A,B",
        ),
    ] = None
    exact: Annotated[bool, option("Never estimate the silhouette or Gamma.", SCORING, "--exact")] = False
    seed: Annotated[int, option("The seed of every sample.", SCORING, metavar="N")] = 0
    jobs: Annotated[
        int | None, option("Threads to use. By default, all that are allowed.", SCORING, metavar="N")
    ] = None

    json: Annotated[bool, option("Print JSON in place of the summary.", OUTPUT, "--json")] = False
    plot: Annotated[Path | None, option("Draw the result: .png, .svg or .pdf.", OUTPUT, metavar="FILE")] = (
        None
    )
    report: Annotated[
        Path | None, option("Write a report that you can send.", OUTPUT, metavar="FILE.html")
    ] = None
    rows: Annotated[
        bool, option("Whether the report holds rows' ids and texts.", OUTPUT, "--rows/--no-rows")
    ] = True
    out: Annotated[
        Path | None,
        option(
            "Write your table with each row's cluster and checks: .csv, .parquet, or .npy for labels alone.",
            OUTPUT,
            metavar="FILE",
        ),
    ] = None
    tree: Annotated[
        Path | None,
        option("Write the nested families of clusters: .csv, .parquet or .json.", OUTPUT, metavar="FILE"),
    ] = None
    save: Annotated[
        Path | None, option("Write a model, with which assign labels new rows.", OUTPUT, metavar="FILE")
    ] = None
    require: Annotated[
        list[str] | None,
        option(
            'Exit with status 3 unless it holds, such as "quality>=0.6", "coverage>=90%", verdict=clear, '
            'split=0, "misfiled<=20" or, for assign, drifted=false, and for match, gone=0. Repeatable.',
            OUTPUT,
            metavar="CONDITION",
        ),
    ] = None
    require_clusters: Annotated[
        bool, option("Exit with status 3 if the verdict is none.", OUTPUT, "--require-clusters")
    ] = False

    separator: Annotated[str | None, option("One character, tab or space.", READING, metavar="CHAR")] = None
    decimal: Annotated[str | None, option("The decimal mark: . or ,", READING, metavar="CHAR")] = None
    encoding: Annotated[str | None, option("Such as utf-8 or cp1252.", READING, metavar="NAME")] = None
    header: Annotated[
        bool | None, option("Whether the first row holds names.", READING, "--header/--no-header")
    ] = None
    skip_rows: Annotated[int | None, option("Lines above the table.", READING, metavar="N")] = None
    sheet: Annotated[str | None, option("The sheet of a workbook.", READING, metavar="NAME")] = None
    array: Annotated[str | None, option("The array of an .npz.", READING, metavar="NAME")] = None
    missing: Annotated[
        list[str] | None,
        option("A further word or number that marks a missing value.", READING, metavar="WORD"),
    ] = None
