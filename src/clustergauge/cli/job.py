"""What happens before and after a command's one library call."""

import contextlib
import json
import re
import shlex
import subprocess
import sys
from collections.abc import Collection, Iterator
from dataclasses import fields, replace
from typing import Any

import pandas as pd
import typer
from rich.console import Console

from .._base.errors import InputError
from .._base.interrupts import finishing_with
from .._base.notes import Note
from ..api.results import Evaluation, Ranking
from ..cluster.dbscan import checked_radius
from ..compute import blocks
from ..data.annotated import is_anndata
from ..files.inputs import Inputs, Request, read_inputs
from ..files.read import ReadOptions
from ..files.write import check_out_format, check_outputs, write_out
from ..geometry.distances.table import kind_of
from ..judge.options import Options
from ..views import terminal
from .messages import Messages
from .options import Common

NO_CLUSTERS = 3
_PLOT_FORMATS = (".png", ".svg", ".pdf", ".jpg", ".jpeg")
_STANDARDISED = Note(
    "standardised",
    "Standardised the columns, so that none counts more for its unit. To use them as given: --scale none.",
)


def split(lists: list[str] | None, whole_names: Collection[str] = ()) -> list[str] | None:
    """Repeated and comma-separated values as one list. A column whose name has a comma stays whole."""
    if not lists:
        return None
    names = (
        name
        for text in lists
        for name in ([text] if text in whole_names else map(str.strip, text.split(",")))
    )
    return [name for name in names if name]


def _weights_by_name(lists: list[str] | None) -> dict[str, float] | None:
    """A name may itself hold commas."""
    weights = {}
    for text in lists or ():
        for pair in re.findall(r"[^=]*=[^,]*|.+", text.rstrip(", ")) or [text]:
            name, _, weight = pair.lstrip(", ").rpartition("=")
            try:
                weights[name.strip()] = float(weight if name else "")
            except ValueError:
                raise InputError(
                    f"--column-weights takes NAME=WEIGHT, such as age=2,region=0.5, not {pair!r}."
                ) from None
    return weights or None


class Job:
    inputs: Inputs

    def __init__(self, common: Common, stack: contextlib.ExitStack) -> None:
        self.common, self._stack = common, stack
        self.messages = stack.enter_context(Messages())
        stack.enter_context(finishing_with(self.messages.stop))  # the bar hides the cursor
        stack.enter_context(blocks.reporting(self.messages.progress))
        stack.enter_context(blocks.threads(common.jobs))

    @classmethod
    @contextlib.contextmanager
    def running(cls, common: Common) -> Iterator["Job"]:
        with contextlib.ExitStack() as stack:
            yield cls(common, stack)

    def checked_eps(self, eps: Any, min_samples: int) -> Any:
        on_earth = self.common.lat is not None or self.common.lon is not None
        checked_radius(eps, min_samples, "haversine" if on_earth else self.common.metric)
        if on_earth and not isinstance(eps, str):
            raise InputError(f"With coordinates, eps needs a unit: {eps:g}km, {eps:g}m or {eps:g}mi.")
        return eps

    def read(
        self,
        labels: list[str],
        *,
        clustering: bool = False,
        may_stream: bool = False,
        scheduler: str | None = None,
    ) -> tuple[Any, list[tuple[str, Any]], dict[str, Any]]:
        """The data, each labeling with its name, and the options that the library's functions share."""
        common = self.common
        if len(common.describe or ()) > 1:
            raise InputError("Give --describe once. Name several columns as A,B, or put them in one file.")
        named: dict[str, Any] = vars(common) | {"describe": common.describe[0] if common.describe else None}
        vectors, sides = (
            {name: named[name] for name in names if named[name] is not None}
            for names in (("truth", "batch", "sample_weight"), ("describe", "map"))
        )
        specs = [*labels, *vectors.values()]
        self._check_outputs([*specs, *sides.values()])
        if scheduler is not None:
            self._stack.enter_context(_connected(scheduler))
        settings: dict[str, Any] = vars(common) | {"label_columns": tuple(specs)}
        reading = ReadOptions(**{field.name: settings[field.name] for field in fields(ReadOptions)})
        columns = (
            split(common.columns) if common.lat is None or common.lon is None else [common.lat, common.lon]
        )
        request = Request(
            common.data,
            specs,
            reading,
            common.key,
            columns,
            split(common.ignore) or [],
            kind_of(common.metric).counts_every_flag,
            sides,
        )
        weighs_or_logs = common.sample_weight is not None or common.log
        may_stream = may_stream and not (kind_of(common.metric).is_mixed or weighs_or_logs)
        self.inputs = inputs = read_inputs(request, may_stream=may_stream, on_workers=scheduler is not None)
        if common.out is not None and inputs.table is None:
            raise InputError(
                "--out needs every row's scores, which data read in blocks does not keep. Omit it."
            )

        names = [str(key) for key in getattr(inputs.data, "columns", ())]
        standardises = clustering and common.lat is None and kind_of(common.metric).wants_scaling
        usual = "standard" if standardises and not is_anndata(inputs.data) else "none"
        # An option that has one name in both places is passed on as it is.
        options = {
            field.name: settings[field.name] for field in fields(Options) if field.name in settings
        } | {
            **{name: given for name, (_, given) in zip(vectors, inputs.labels[len(labels) :], strict=True)},
            **inputs.sides,
            "scale": usual if common.scale is None else common.scale.value,
            "noise": common.noise.value,
            # A label may itself have a comma.
            "noise_label": common.noise_label
            and [*dict.fromkeys([*common.noise_label, *(split(common.noise_label) or ())])],
            "scores": split(common.scores),
            "rng": common.seed,
            "columns": split(common.columns, names),
            "log": split(common.log, names),
            "column_weights": _weights_by_name(common.column_weights),
            "ignore": [*(split(common.ignore, names) or ()), *([common.key] if names and common.key else ())],
        }
        return inputs.data, inputs.labels[: len(labels)], options

    def _check_outputs(self, specs: list[str]) -> None:
        common = self.common
        if common.out is not None:
            check_out_format(common.out)
        if common.plot is not None and common.plot.suffix.lower() not in _PLOT_FORMATS:
            raise InputError(
                f"Cannot draw {common.plot}: give --plot a name that ends in .png, .svg or .pdf."
            )
        check_outputs(
            [path for path in (common.out, common.plot, common.report) if path], [common.data, *specs]
        )

    def finish(self, result: Evaluation | Ranking, name: str | None = None) -> None:
        common = self.common
        best = result if isinstance(result, Evaluation) else result.best
        chose_scale = common.scale is None and best.space["scale"] != "none"
        decisions = [*self.inputs.decisions, *[_STANDARDISED] * chose_scale, *best.decisions]
        if common.out is not None and self.inputs.table is not None:
            whole = len(best.points) == len(best.labels)
            rows = best.points if whole else pd.DataFrame({"cluster": best.labels})
            decisions += write_out(common.out, self.inputs.table, rows)
        best = replace(best, name=name or best.name, decisions=decisions)
        result = best if isinstance(result, Evaluation) else replace(result, best=best)
        as_typed = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
        result = replace(result, command=as_typed(["clustergauge", *sys.argv[1:]]))
        if common.plot is not None:
            from ..views.plots import save

            save(result, common.plot)
        if common.report is not None:
            result.to_html(common.report, rows=common.rows)

        self.messages.stop()
        if common.json:
            print(json.dumps(result.to_dict(), allow_nan=False, indent=2), flush=True)
        elif sys.stdout.isatty():
            Console().print(terminal.summary(result))
        else:
            print(terminal.as_text(result), flush=True)
        for path in filter(None, (common.out, common.plot, common.report)):
            self.messages.say(f"Wrote {path}")
        if common.require_clusters and result.verdict == "none":
            raise typer.Exit(NO_CLUSTERS)


def _connected(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask. Install clustergauge with its dask extra.") from None
    try:
        return Client(address, timeout=10)
    except (OSError, ValueError):  # the second is for an address that cannot be parsed
        raise InputError(
            f"No Dask scheduler answers at {address}. Check the address, and that it runs."
        ) from None
