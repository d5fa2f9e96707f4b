"""What happens before and after a command's one library call."""

import contextlib
import json
import re
import sys
from collections.abc import Collection
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import pandas as pd
import typer
from rich.console import Console

from .._base.atomic import all_or_none
from .._base.errors import InputError
from .._base.interrupts import with_cleanup
from .._base.notes import Note
from ..api.model import Model
from ..api.protocol import Result
from ..cluster.dbscan import checked_radius
from ..compute import blocks
from ..data.columns.choosing import STORED_KINDS
from ..data.columns.lookup import find_column
from ..data.containers.anndata import is_anndata
from ..data.metadata.side_inputs import WithIds
from ..files.guard import guarding
from ..files.inputs import Inputs, Request, read_inputs
from ..files.later import read_later
from ..files.names import read_names
from ..files.read import ReadOptions
from ..files.row_names import with_names_and_texts
from ..files.write import check_out_format, check_tree_format, write_out, write_tree
from ..geometry.distances.table import Kind, kind_of
from ..judge.options import Options
from ..judge.reference_sample import FOR_DISTANCES
from ..metrics.registry import AGAINST_TRUTH, SCORES, by_default
from ..monitoring.storage.archive import is_model_file
from ..views.render import terminal
from .earlier import as_typed, model_in, read_pair, space_of
from .messages import Messages
from .options import Common
from .requirements import OF_ASSIGNMENTS, OF_CLUSTERINGS, OF_JUDGEMENTS, OF_LINEAGES, Requirement

CONDITION_FAILED = 3
_PLOT_FORMATS = (".png", ".svg", ".pdf", ".jpg", ".jpeg")
_STANDARDISED = Note(
    "standardised",
    "Standardised the columns, so that their units do not matter. To use them as given: --scale none.",
)


def split(lists: list[str] | None, whole_names: Collection[str] = ()) -> list[str] | None:
    """Flatten a repeated option's comma-separated values into one list. ``whole_names`` are not split."""
    if not lists:
        return None
    parts = ([text] if text in whole_names else map(str.strip, text.split(",")) for text in lists)
    return [name for names in parts for name in names if name]


def _weights_by_name(lists: list[str] | None) -> dict[str, float] | None:
    """Parse NAME=WEIGHT pairs, in which a name may hold commas."""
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
    _requirements: list[Requirement]
    _chose_scale = False  # whether the command picked the scaling, and not the user or a saved model

    def __init__(self, common: Common, stack: contextlib.ExitStack) -> None:
        self.common, self._stack = common, stack
        self.messages = stack.enter_context(Messages())
        stack.enter_context(with_cleanup(self.messages.stop))  # the bar hides the cursor
        stack.enter_context(blocks.reporting(self.messages.progress))
        stack.enter_context(blocks.threads(common.jobs))

    def checked_eps(self, eps: Any, min_samples: int) -> Any:
        on_earth = self.common.lat is not None or self.common.lon is not None
        checked_radius(eps, min_samples, "haversine" if on_earth else self.common.metric or "euclidean")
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
        by: list[str] | None = None,
        verdicts: bool | None = None,
        hints: str | None = None,
    ) -> tuple[Any, list[tuple[str, Any]], dict[str, Any]]:
        """Return the data, each labeling with its name, and the options for the library's call."""
        common, by, self._chose_scale = self.common, by or None, self.common.scale is None
        self._requirements = [Requirement.of(text, OF_CLUSTERINGS) for text in common.require or ()]
        scores, required = split(common.scores), [each.name for each in self._requirements]
        self._check_together(required, by, verdicts, scheduler)
        named: dict[str, Any] = vars(common) | {"describe": self._describe}
        vectors, sides = (
            {name: named[name] for name in names if named[name] is not None}
            for names in (("truth", "batch", "sample_weight"), ("describe", "map"))
        )
        self._guard_outputs()
        models = {spec: model_in(spec) for spec in (*labels, common.previous) if spec and is_model_file(spec)}
        known = {
            name: spec for name, spec in (("hints", hints), ("previous", common.previous)) if spec is not None
        }
        known = {name: spec for name, spec in known.items() if spec not in models}
        all_labels, labels = labels, [spec for spec in labels if spec not in models]
        specs = [*labels, *vectors.values()]
        if scheduler is not None:
            self._stack.enter_context(_connected(scheduler))
        is_on_earth = common.lat is not None and common.lon is not None
        columns = [str(common.lat), str(common.lon)] if is_on_earth else split(common.columns)
        as_labels = [
            *filter(None, (*labels, *known.values(), common.truth, common.batch)),
            *(by or ()),
            *(split(by) or ()),
        ]
        reading, ignored = self._reading(as_labels), split(common.ignore) or []
        request = Request(
            common.data,
            specs,
            reading,
            common.key,
            columns,
            ignored,
            self._kind.constants,
            sides,
            by or (),
            known,
        )
        needs_memory = common.sample_weight is not None or common.log or labels != all_labels
        may_stream = may_stream and not (self._kind.is_mixed or needs_memory or by is not None)
        about_names: list[Note] = []
        titles = None if common.names is None else read_names(common.names, reading, about_names)
        self.inputs = inputs = read_inputs(request, may_stream=may_stream, on_workers=scheduler is not None)
        inputs.decisions.extend(about_names)
        if common.out is not None and inputs.table is None:
            raise InputError(
                "--out needs every row's scores, which data read in blocks does not keep. Omit it."
            )

        names = [str(key) for key in getattr(inputs.data, "columns", ())]
        standardises = clustering and common.lat is None and self._kind.wants_scaling
        usual = "standard" if standardises and not is_anndata(inputs.data) else "none"
        options = _fields_of(Options, vars(common)) | {
            **{name: given for name, (_, given) in zip(vectors, inputs.labels[len(labels) :], strict=True)},
            **inputs.sides,
            "describe": self._describe_with_ids,
            "metric": common.metric or Options.metric,
            "scale": usual if common.scale is None else common.scale.value,
            "noise": common.noise.value,
            "noise_label": self._noise_labels,
            "scores": _with_required(scores, required),
            "rng": common.seed,
            "names": titles,
            "columns": split(common.columns, names),
            "log": split(common.log, names),
            "column_weights": _weights_by_name(common.column_weights),
            "ignore": split(common.ignore, names) or [],
        }
        options |= {"previous": models[common.previous]} if common.previous in models else {}
        given = dict(zip(labels, inputs.labels, strict=False))
        for spec in (spec for spec in all_labels if spec in models):
            given[spec] = Path(spec).name, models[spec].assign(inputs.data, rng=common.seed).with_new_groups
            if len(all_labels) == 1 and (space := space_of(models[spec], common, inputs.data)):
                options, self._chose_scale = options | space, False
                inputs.decisions.append(Note("space_from_model", "Measured the rows as the model does."))
        if by is not None:
            del options["previous"]
            are_needed = common.require_clusters or set(required) & set(OF_JUDGEMENTS)
            options["verdicts"] = True if are_needed else verdicts
        return _with_key_as_id(inputs.data, common.key), [given[spec] for spec in all_labels], options

    def read_for_match(self, *specs: str) -> tuple[list[Any], dict[str, Any]]:
        """Return the two clusterings, and the options for the library's call."""
        common = self.common
        self._requirements = [Requirement.of(text, OF_LINEAGES) for text in common.require or ()]
        self._guard_outputs()
        found, options, self.inputs = read_pair(specs, common, self._reading([]), self._stack)
        return found, options | {"rng": common.seed, "noise_label": self._noise_labels}

    def read_for_model(self, path: str) -> tuple[Model, Any, Any]:
        """Return the model, the data, and the data's ``describe`` argument."""
        common = self.common
        self._requirements = [Requirement.of(text, OF_ASSIGNMENTS) for text in common.require or ()]
        sides = {} if self._describe is None else {"describe": self._describe}
        self._guard_outputs()
        model = model_in(path)
        request = Request(common.data, [], self._reading([]), common.key, None, [], sides=sides)
        saved = model._reference
        self.inputs = read_later(request, saved.columns, saved.space.schema, self._stack)
        return model, self.inputs.data, self._describe_with_ids

    @property
    def _kind(self) -> Kind:
        return kind_of(self.common.metric or "euclidean")

    @property
    def _noise_labels(self) -> list[str] | None:
        given = self.common.noise_label  # A label may itself have a comma, so it is also kept whole.
        return given and [*dict.fromkeys([*given, *(split(given) or ())])]

    @property
    def _describe(self) -> str | None:
        if len(self.common.describe or ()) > 1:
            raise InputError("Give --describe once. Name several columns as A,B, or put them in one file.")
        return self.common.describe[0] if self.common.describe else None

    @property
    def _describe_with_ids(self) -> Any:
        describe, ids = self.inputs.sides.get("describe"), self.inputs.table and self.inputs.table.ids
        return describe if ids is None else WithIds(describe, ids)

    def _reading(self, label_columns: list[str]) -> ReadOptions:
        flags = _fields_of(ReadOptions, vars(self.common) | {"names": ()})  # --names is not about columns.
        return ReadOptions(**flags, label_columns=tuple(label_columns))

    def _check_together(
        self, required: list[str], by: list[str] | None, verdicts: bool | None, scheduler: str | None
    ) -> None:
        common = self.common
        if common.truth is None and (wanting := [name for name in required if name in AGAINST_TRUTH]):
            raise InputError(
                f"--require names {wanting[0]!r}, which needs true labels. Give them with --truth."
            )
        if common.save is not None and self._kind.is_precomputed:
            raise InputError(FOR_DISTANCES)
        if by is None and verdicts is not None:
            raise InputError(
                "--verdicts and --no-verdicts are for the groups of --by. Add that, or omit them."
            )
        if by is not None and (common.save or common.tree):
            flag = "--save" if common.save else "--tree"
            raise InputError(
                f"{flag} writes one clustering, and --by makes one for each group. Omit one of them."
            )
        if by is not None and common.previous is not None:
            raise InputError(
                "--previous is one clustering, and --by makes one for each group. Omit one of them."
            )
        if by is not None and scheduler is not None:
            raise InputError("--by works on the threads of this machine. Omit --scheduler.")

    def _guard_outputs(self) -> None:
        common = self.common
        if common.out is not None:
            check_out_format(common.out)
        if common.tree is not None:
            check_tree_format(common.tree)
        if common.plot is not None and common.plot.suffix.lower() not in _PLOT_FORMATS:
            raise InputError(
                f"Cannot draw {common.plot}: give --plot a name that ends in .png, .svg or .pdf."
            )
        outputs = common.out, common.tree, common.plot, common.report, common.save
        self._stack.enter_context(guarding([path for path in outputs if path]))

    def finish(self, result: Result[Any], name: str | None = None) -> None:
        common = self.common
        if common.require_clusters:
            self._requirements.append(Requirement.of("verdict!=none", OF_CLUSTERINGS))
        reasons = [(each.text, result._failure(each)) for each in self._requirements]
        outcomes = [{"condition": text, "holds": why is None, "reason": why} for text, why in reasons]
        failed = [each for each in outcomes if not each["holds"]]
        # A clustering that fails must not replace the model in use.
        saved = None if failed else common.save
        closed_pipe = None
        with all_or_none():
            result = self._written(result, name, saved)
            self.messages.stop()
            try:
                self._print(result, outcomes)
            except BrokenPipeError as error:  # a reader such as head has all that it wants
                closed_pipe = error
        if closed_pipe is not None:
            raise closed_pipe
        for path in filter(None, (common.out, common.tree, common.plot, common.report, saved)):
            self.messages.say(f"Wrote {path}")
        for each in failed:
            self.messages.say(f"Failed {each['condition']}: {each['reason']}")
        if failed and common.save is not None:
            self.messages.say(f"Did not write {common.save}, as a condition failed.")
        if failed:
            raise typer.Exit(CONDITION_FAILED)

    def _written(self, result: Result[Any], name: str | None, saved: Path | None) -> Result[Any]:
        """Write every output file. Return the result, with the command line and its decisions added."""
        common, best = self.common, result._labelled
        standardised = self._chose_scale and best.space["scale"] != "none"
        decisions = [*self.inputs.decisions, *[_STANDARDISED] * standardised, *best.decisions]
        if common.out is not None and self.inputs.table is not None:
            whole = len(best.points) == len(best.labels)
            rows = best.points if whole else pd.DataFrame({"cluster": best.labels})
            if common.data:  # match has no data of its own, whose rows a report would name
                describe, ignored = self.inputs.sides.get("describe"), split(common.ignore) or []
                rows = with_names_and_texts(rows, self.inputs.table, describe, ignored)
            decisions += write_out(common.out, self.inputs.table, rows)
        if common.tree is not None:
            write_tree(common.tree, best.tree)
        amended: Any = result._with_labelled(**{"name": name} if name else {}, decisions=decisions)
        result = replace(amended, command=as_typed(["clustergauge", *sys.argv[1:]]))
        if common.plot is not None:
            from ..views.plots.figures import save

            save(result._page(), common.plot)
        if common.report is not None:
            result.to_html(common.report, rows=common.rows)
        if saved is not None:  # the model is written last, so that it is the last file to be replaced
            result._labelled.save(saved)
        return result

    def _print(self, result: Result[Any], outcomes: list[dict[str, Any]]) -> None:
        if self.common.json:
            document = result.to_dict() | ({"requirements": outcomes} if self.common.require else {})
            print(json.dumps(document, allow_nan=False, indent=2), flush=True)
        elif sys.stdout.isatty():
            Console().print(terminal.summary(result._page()))
        else:
            print(result, flush=True)


def _fields_of(record: Any, flags: dict[str, Any]) -> dict[str, Any]:
    """Return the flags that have the same name as a field of the dataclass."""
    return {field.name: flags[field.name] for field in fields(record) if field.name in flags}


def _with_key_as_id(data: Any, key: str | None) -> Any:
    """Mark the key column as an id, which is not measured but may still name the rows in a report."""
    if key is None or not isinstance(data, pd.DataFrame):
        return data
    data = data.copy(deep=False)
    data.attrs[STORED_KINDS] = data.attrs.get(STORED_KINDS, {}) | {find_column(data, key): "id"}
    return data


def _with_required(scores: list[str] | None, required: list[str]) -> list[str] | None:
    """Add the scores that --require tests to ``scores``. None, given or returned, means the defaults."""
    required = [name for name in required if name in SCORES]
    if scores is None and by_default(required) == required:
        return None
    asked = [*(scores or ()), *(name for name in required if name not in by_default(AGAINST_TRUTH))]
    # True labels bring their default scores only while no score against them is named.
    return [*dict.fromkeys(asked + required)] if {*asked} & {*AGAINST_TRUTH} else asked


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
