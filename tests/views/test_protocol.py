"""A new kind of result needs only its record and its page, and a note needs only to mark what it quotes."""

import ast
import copy
import dataclasses
import pickle
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
from hard_use import QUICK, labelled_table, reloaded, score
from matplotlib.figure import Figure
from sklearn.cluster import KMeans

import clustergauge as cg
from clustergauge._base.notes import Note
from clustergauge._base.row_values import RowValue
from clustergauge.api.protocol import Result
from clustergauge.views.blocks import Heading, Plot, Plots
from clustergauge.views.page import Page, Section, aside
from clustergauge.views.plain_data import document
from clustergauge.views.tables import table_of

SOURCES = [ast.parse(path.read_text("utf-8")) for path in Path(cg.__file__).parent.rglob("*.py")]
QUOTING = Note("new_code", f"Row {RowValue('patient-7', 'HIDDEN')} was odd.")


@dataclasses.dataclass(frozen=True, repr=False)
class Census(Result):
    sizes: dict
    decisions: list

    def _page(self, has_rows=True):
        def bars(ax):
            ax.bar(range(len(self.sizes)), self.sizes.values())

        table = table_of({"Town": list(self.sizes), "People": list(map(str, self.sizes.values()))}, ["Town"])
        section = Section("Towns", [table, aside("Counted in May."), Plots([Plot(bars, "Bars", (4, 3))])])
        options = {"decisions": self.decisions, "plots": {"bars": bars}, "overview": [[bars]]}
        return Page("Census", [Heading("Two towns")], [section], **options)

    def to_dict(self):
        return document(self, "sizes decisions")


def report(result, folder, rows=False):
    result.to_html(folder / "report.html", rows=rows)
    return (folder / "report.html").read_text("utf-8")


def calls_of(name):
    nodes = (node for tree in SOURCES for node in ast.walk(tree) if isinstance(node, ast.Call))
    return [node for node in nodes if getattr(node.func, "id", None) == name]


def test_a_new_kind_of_result_gets_every_view(tmp_path):
    census = Census({"Ulm<b>": 126, "Pau": 77}, [QUOTING])
    terminal, notebook, page = repr(census), census._repr_html_(), report(census, tmp_path, rows=True)
    for text in (terminal, notebook, page):
        assert all(words in text for words in ("Two towns", "Pau", "126", "Row patient-7 was odd."))
        assert ("Counted in May." in text) == ("<img" in text) == (text is page)
    assert "Ulm<b>" in terminal and "Ulm&lt;b&gt;" in notebook and "Ulm&lt;b&gt;" in page
    assert census.to_dict()["decisions"] == [{"code": "new_code", "message": "Row patient-7 was odd."}]
    census.plot(ax=(ax := Figure().subplots()))
    assert [bar.get_height() for bar in ax.patches] == [126, 77]


def test_nothing_asks_which_kind_a_result_is():
    kinds = {
        base.__name__
        for kind in (cg.Evaluation, cg.Ranking, cg.Assignment, cg.Breakdown)
        for base in (kind, *kind.__bases__)
    }
    asked = {getattr(node, "id", None) for call in calls_of("isinstance") for node in ast.walk(call.args[1])}
    assert asked & kinds == set()


def test_the_pages_do_not_import_matplotlib():
    program = "import sys, clustergauge as cg; cg.Ranking, cg.Assignment, cg.Breakdown; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout.split()
    assert "clustergauge.views.plots.maps" in modules and "matplotlib" not in modules


@pytest.mark.parametrize("copied", [lambda x: x, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_new_note_loses_its_row_values_in_a_report_without_rows(copied, tmp_path):
    page = report(copied(Census({"Pau": 77}, [QUOTING])), tmp_path)
    assert "Row HIDDEN was odd." in page and "patient-7" not in page


def test_no_note_is_built_from_a_message_that_has_lost_its_marks():
    quoted = (
        node for call in calls_of("Note") for node in ast.walk(call) if isinstance(node, ast.FormattedValue)
    )
    assert [ast.unparse(node) for node in quoted if getattr(node.value, "attr", None) == "message"] == []


class Tattling(KMeans):
    def fit(self, X, y=None, sample_weight=None):
        warnings.warn("I saw patient-7", stacklevel=1)
        return super().fit(X)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "judge",
    [
        lambda X: cg.evaluate(X, Tattling(3), **QUICK),
        lambda X: cg.compare(X, {"quiet": KMeans(3), "loud": Tattling(9)}, **QUICK),
        lambda X: cg.evaluate_by(X, Tattling(3), np.arange(len(X)) % 2, **QUICK),
    ],
    ids=["evaluation", "ranking", "breakdown"],
)
def test_a_clusterers_warning_is_a_row_value(judge, tmp_path):
    result = judge(labelled_table()[["x", "y"]])
    assert "I saw patient-7" in repr(result) and "patient-7" not in report(result, tmp_path)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("n_rows", "is_named"), [(4, False), (40, True)])
def test_a_note_on_one_group_keeps_its_marks_and_names_no_small_group(n_rows, is_named, tmp_path):
    sites = ["Quietvale"] * n_rows + ["Rome"] * (200 - n_rows)

    class OnFewRows(KMeans):
        def fit(self, X, y=None, sample_weight=None):
            if len(X) == n_rows:
                warnings.warn("I saw patient-7", stacklevel=1)
            return super().fit(X)

    result = cg.evaluate_by(labelled_table()[["x", "y"]], OnFewRows(2), sites, **QUICK)
    assert "In group Quietvale: I saw patient-7" in [note.message for note in result.findings]
    page = report(result, tmp_path)
    assert "patient-7" not in page and ("Quietvale" in page) == ("In group" in page) == is_named


def test_a_note_on_a_file_of_labels_keeps_its_marks(tmp_path):
    labelled_table()[["x", "y"]].to_csv(tmp_path / "data.csv", index=False)
    (tmp_path / "labels.txt").write_text("\n".join(["patient-7", *"ab" * 100]))
    for flag, is_quoted in (("--rows", True), ("--no-rows", False)):
        score(tmp_path, "data.csv", "--report", "page.html", flag, labels="labels.txt")
        assert ("patient-7" in (tmp_path / "page.html").read_text("utf-8")) == is_quoted


def test_a_new_category_is_named_without_rows_only_if_many_rows_have_it(tmp_path):
    table = labelled_table().assign(town=["Ulm", "Pau"] * 100)
    model = reloaded(cg.evaluate(table, "lab", metric="gower", **QUICK))
    result = model.assign(table.assign(town=["Quietvale"] + ["Bern"] * 19 + ["Ulm"] * 180))
    assert "Quietvale" in repr(result)
    page = report(result, tmp_path)
    assert "has new values in 20 rows: &#39;Bern&#39;." in page and "Quietvale" not in page
