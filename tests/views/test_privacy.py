"""An ignored column appears nowhere, and what is shared rests on five distinct rows."""

import json
import re
import zipfile

import numpy as np
import pytest
from hard_use import (
    QUICK,
    N,
    corner_table,
    document,
    labelled_table,
    reloaded,
    score,
)
from scipy import sparse
from sklearn.cluster import KMeans

import clustergauge as cg


def test_an_ignored_column_of_ids_is_not_in_the_report(tmp_path):
    """A column in ignore= describes nothing, so it does not name the rows either."""
    numbers = [f"000-{10 + row % 80}-{1000 + 7 * row}" for row in range(N)]
    cg.evaluate(corner_table().assign(ssn=numbers), "label", ignore=["ssn"], **QUICK).to_html(
        tmp_path / "report.html"
    )
    page = (tmp_path / "report.html").read_text("utf-8")
    assert sum(number in page for number in numbers) == 0


def test_a_report_of_groups_without_rows_names_no_row(tmp_path):
    """The reason that a group failed must not carry a row's id onto a page written with rows=False."""
    rows = corner_table().assign(site=np.arange(N) % 2).set_axis([f"patient-{row}" for row in range(N)])
    rows.iloc[4, 0] = np.inf
    cg.evaluate_by(rows, "label", by="site", **QUICK).to_html(tmp_path / "report.html", rows=False)
    assert (tmp_path / "report.html").read_text("utf-8").count("patient-4") == 0


def test_a_report_without_rows_does_not_name_the_batch_of_two_rows(tmp_path):
    """rows=False leaves out whatever is said of fewer than 5 rows, and so the clinic of a cluster of 2."""
    table = labelled_table(300)
    table["clinic"] = np.array(["Rome", "Oslo", "Bern"])[table["lab"]]
    table.loc[:1, ["x", "y", "lab", "clinic"]] = [[77.1, 88.4, 9, "Quietvale"], [77.2, 88.5, 9, "Quietvale"]]
    cg.evaluate(table, "lab", batch="clinic", scores=["silhouette"]).to_html(tmp_path / "r.html", rows=False)
    assert (tmp_path / "r.html").read_text(encoding="utf-8").count("Quietvale") == 0


def test_a_model_holds_no_unmeasured_cell_of_a_single_row(tmp_path):
    """A cluster of one row must not carry that row's e-mail address and note into the model's file."""
    table = labelled_table(300)
    table["email"] = [f"person{i}@example.org" for i in range(300)]
    table["note"] = [f"patient {i} came in with a cold today" for i in range(300)]
    table.loc[0, ["x", "y", "lab", "note"]] = [77.1, 88.4, 9, "patient has a rare disease of the liver"]
    cg.evaluate(table, "lab", **QUICK).save(tmp_path / "model.cgm")
    assert cg.load(tmp_path / "model.cgm").space["columns"] == ["x", "y"]
    document = zipfile.ZipFile(tmp_path / "model.cgm").read("model.json").decode()
    assert [cell for cell in ("person0@example.org", "rare disease") if cell in document] == []


def page_of(result, folder, rows=False):
    result.to_html(folder / "page.html", rows=rows)
    return (folder / "page.html").read_text("utf-8")


@pytest.mark.parametrize("place", ["alone", "in a large cluster"])
def test_copies_of_one_row_do_not_make_its_cells_shared(place, tmp_path):
    table = labelled_table().assign(
        note=[f"patient {row} came in with a cold" for row in range(200)], score=0.0
    )
    table["clinic"], table["town"] = (
        np.array(["Rome", "Oslo"])[table.index % 2],
        np.array(["Ulm", "Pau"])[table.index % 2],
    )
    table.loc[0, ["note", "clinic", "town", "score"]] = [
        "has porphyria of the liver",
        "Quietvale",
        "Lonely",
        1.0,
    ]
    table.loc[0, "lab"] = 9 if place == "alone" else table.loc[0, "lab"]
    table = table.iloc[np.r_[:200, [0] * 150]].reset_index(drop=True)
    words = (sparse.csr_array(table[["score"]]), ["rare_marker"])
    result = cg.evaluate(
        table.drop(columns="score"), "lab", batch="clinic", truth=table["town"], describe=words, **QUICK
    )
    assert (
        "rare_marker" in str(result.to_dict())
        and "Quietvale" in str(result.to_dict())
        and "Lonely" in result.contingency.index
    )
    shared = page_of(result, tmp_path) + " ".join(reloaded(result).clusters["description"])
    assert [word for word in ("porphyria", "Quietvale", "Lonely", "rare_marker") if word in shared] == []


def test_a_mean_of_one_known_value_is_not_shared(tmp_path):
    table = labelled_table().assign(salary=np.random.default_rng(0).normal(50, 5, 200))
    table.loc[table["lab"] == 0, "salary"] = [987] + [np.nan] * (np.sum(table["lab"] == 0) - 1)
    result = cg.evaluate(table, "lab", metric="gower", **QUICK)
    assert "987" in result.clusters["description"][0]
    text = re.sub(r"data:image[^\"]*|<script.*?</script>", "", page_of(result, tmp_path), flags=re.DOTALL)
    assert not re.search(r"\b987\b", text + " ".join(reloaded(result).clusters["description"]))


@pytest.mark.parametrize("n_copies", [0, 20])
def test_a_group_of_two_rows_is_not_named(n_copies, tmp_path):
    table = labelled_table().assign(site=["Quietvale"] * 2 + ["Rome", "Oslo"] * 99)
    table = table.iloc[np.r_[:200, np.arange(n_copies) % 2]].reset_index(drop=True)
    for by in ("site", [table["site"], table["x"] > 99]):
        page = page_of(cg.evaluate_by(table, "lab", by=by, **QUICK), tmp_path)
        assert "Quietvale" not in page and "small group 1" in page and "Rome" in page


def test_an_ignored_column_describes_no_new_group_and_its_name_is_not_saved(tmp_path):
    def people(seed):
        return labelled_table(seed=seed).assign(
            patient_id=np.arange(200) + 880_000, diagnosis=["porphyria"] * 50 + ["cold"] * 150
        )

    result = cg.evaluate(people(0), "lab", describe=people(0), ignore=["diagnosis", "patient_id"], **QUICK)
    result.save(tmp_path / "model.cgm")
    later = people(1)
    later.loc[:49, ["x", "y"]] = 60 + np.random.default_rng(0).normal(size=(50, 2))
    found = cg.load(tmp_path / "model.cgm").assign(later)
    saved = zipfile.ZipFile(tmp_path / "model.cgm").read("model.json").decode()
    shown = json.dumps([result.to_dict(), found.to_dict()])
    assert len(found.new_groups) == 1 and not re.search(
        "porphyria|diagnosis|patient_id|8800[0-9]{2}\\b", saved + re.sub(r"\d\.\d+", "", shown)
    )


def test_a_key_still_names_the_rows(tmp_path):
    labelled_table().assign(order_id=np.arange(200) * 7 + 880_000).to_csv(tmp_path / "data.csv", index=False)
    found = document(score(tmp_path, "data.csv", "--key", "order_id", "--report", "page.html", labels="lab"))
    assert found["space"]["columns"] == ["x", "y"] and "880007" in (tmp_path / "page.html").read_text("utf-8")


def test_another_librarys_error_does_not_carry_a_cell_into_a_report_without_rows(tmp_path):
    class Failing(KMeans):
        def fit(self, X, *args, **options):
            if self.n_clusters == 2:
                raise ValueError("cannot use the cell 77.125")
            return super().fit(X, *args, **options)

    rows, grid = labelled_table()[["x", "y"]], {"n_clusters": [2, 3]}
    ranking = cg.search(rows, estimator=Failing(random_state=0), grid=grid, stability=False)
    assert "77.125" in page_of(ranking, tmp_path, rows=True)
    assert "77.125" not in page_of(ranking, tmp_path)
