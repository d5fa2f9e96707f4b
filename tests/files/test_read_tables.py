import bz2
import gzip
import io
import lzma

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import pytest

from clustergauge import InputError
from clustergauge.data.columns.choosing import choose_columns
from clustergauge.files import limits
from clustergauge.files.formats import delimited
from clustergauge.files.read import ReadOptions, read_table

CLEAN = "town,x,y\nZürich,1.5,10\nGenève,2.25,\nBern,-3,1200\n"
VALUES = [[1.5, 10], [2.25, np.nan], [-3, 1200]]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(content, name="t.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(str(tmp_path / name), ReadOptions(**options))

    return read


def assert_clean(table):
    assert list(table.data.columns) == ["town", "x", "y"]
    assert list(table.data.index) == [1, 2, 3]
    assert list(table.data["town"]) == ["Zürich", "Genève", "Bern"]
    np.testing.assert_array_equal(choose_columns(table.data).values, VALUES)


SAME = {
    "clean": CLEAN,
    "decimal commas": GERMAN,
    "thousands": GERMAN.replace("1200", "1.200,0"),
    "currency": CLEAN.replace("1200", '"$1,200.00"'),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", ", "),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "blank rows": CLEAN.replace("\n", "\n\n") + ",,\n",
    "title": "Survey\nRows,3\n\n" + CLEAN,
    "sep line": "sep=;\n" + GERMAN,
    "footer": CLEAN + "Total,0.75,1210\n\nSource: us\n",
    "units row": CLEAN.replace("y\n", "y\n,mm,kg\n"),
    "units in cells": CLEAN.replace("0\n", "0 kg\n"),
    "missing word": CLEAN.replace("2.25,", "2.25,n/a"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 with no mark": CLEAN.encode("utf-16-le"),
    "big-endian with no mark": CLEAN.encode("utf-16-be"),
    "classic Mac OS": CLEAN.replace("\n", "\r"),
    "spaces before quotes": CLEAN.replace("1.5", '  "1.5"'),
    "windows": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),  # a timestamp would vary test IDs by worker
    "bzip2": bz2.compress(CLEAN.encode(), 1),
    "xz": lzma.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("form", SAME)
def test_reads_like_the_clean_file(read, form):
    assert_clean(read(SAME[form]))


@pytest.mark.parametrize("orient", ["records", "columns", "index", "split", "lines"])
def test_json(read, orient):
    frame = pd.read_csv(io.StringIO(CLEAN))
    text = frame.to_json(orient="records", lines=True) if orient == "lines" else frame.to_json(orient=orient)
    assert_clean(read(text, "t.json"))


def test_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Data")
    rows = [["town", "x", "y"], ["Zürich", 1.5, 10], ["Genève", "2,25"], ["Bern", -3, 1200]]
    for row in [["Survey"], [], *rows]:
        sheet.append(row)
    book.save(path := tmp_path / "t.xlsx")
    assert_clean(read_table(str(path)))
    with pytest.raises(InputError, match="--sheet"):
        read_table(str(path), ReadOptions(sheet="No"))
    sheet["XFD1048576"] = 1
    book.save(path)
    with pytest.raises(InputError, match="GiB"):
        read_table(str(path))


def test_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(SAME["gzip"])))
    assert_clean(read_table("-"))


@pytest.mark.parametrize(
    "text", ["1.5,2\n3,4.5\n", "1,5;2\n3;4,5\n", "  1.5   2\n 3 4.5\n", "# by savetxt\n1.5,2\n3,4.5\n"]
)
def test_no_header(read, text):
    assert read(text).data.to_dict("list") == {0: [1.5, 3], 1: [2, 4.5]}


def test_numbers_as_a_header(read):
    assert list(read("0,1\n1.5,2.5\n3.5,4.5\n").data) == ["0", "1"]
    assert list(read("land,1990,2000\na,1,2\nb,3,4\n").data) == ["land", "1990", "2000"]
    assert list(read('"x" "y"\n"a" 1 2\n"b" 3 4\n').data) == ["Unnamed: 0", "x", "y"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a;b\n1.234;5\n2.345;6\n", r"'1\.234'.*row 1.*--decimal"),
        ('a,b\n"1,234",5\n7,6\n', r"'1,234'.*--decimal"),
        ("x\n1,5\n2,5\n", "--separator"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "row 2 has 3 values"),
        ("a,b,c\n1,2,3\n4,5,6\n7,8", "cut short"),
        ('a,b\n1,"x\n2,y\n', "quote"),
        ('a,b\n1,y\n2,"x\n3,"y"\n', "from line 3 on: a quote"),
        (bytes(100), "not text"),
        ("", "empty"),
        ("a,b\n", "no rows"),
        ('[{"a": 1}, {"a"', "not valid JSON"),
        (SAME["gzip"][:-12], "cut short"),
        (b"PAR1 and no more", "damaged"),
        (b"\x80\x04K\x01.", "pickles"),
    ],
)
def test_refusals_name_the_cause(read, content, message):
    with pytest.raises(InputError, match=f"t.csv.*{message}"):
        read(content)


def test_options_settle_ambiguity(read):
    assert read("a;b\n1.234;5\n", decimal=",").data["a"][1] == 1234
    assert read("a;b\n1.234;5\n", decimal=".").data["a"][1] == 1.234
    assert list(read("x\n1,5\n2,5\n", separator=";").data["x"]) == [1.5, 2.5]
    assert list(read("p,q\na,b\n1,2\n", skip_rows=1).data) == ["a", "b"]
    assert read("a,b\n-999.0,2\n1,lost\n3,4\n", missing=("-999", "lost")).data.isna().sum().tolist() == [1, 1]


def test_stray_word_among_decimal_commas(read):
    with pytest.raises(InputError, match="'x' has 'oops' in row 2"):
        choose_columns(read(GERMAN.replace("2,25", "oops")).data)


@pytest.mark.parametrize("german", [False, True])
@pytest.mark.parametrize(
    "last",
    [
        "b,1.5,7",
        "NA,,1",
        "b,oops,7",
        "b,1.5,7.5",
        "b,1.5,007",
        ",,",
        "Total,1,2",
        "b,1.5,1.000",
        "b,1.000,7",
        "end: x",
    ],
)
def test_long_files_read_like_short_ones(read, monkeypatch, last, german):
    text = "Title\n\nt,x,n\n" + "a,2.5,3\n" * 30 + last + "\n"
    text = text.replace(",", ";").replace("2.5", "2,5").replace("1.5", "1,5") if german else text
    short = read(text, "it's [1]*.csv")
    read("decoy\n1\n", "it's 1.csv")
    monkeypatch.setattr(delimited, "HEAD_BYTES", 2)
    long = read(text, "it's [1]*.csv")
    pd.testing.assert_frame_equal(long.data, short.data)
    assert set(long.decisions) == set(short.decisions)


@pytest.mark.parametrize("word", ["Москва", "Київ", "São Paulo", "cœur", "Łódź", "°C", "東京", "서울", "😀"])
def test_valid_utf8_is_never_taken_for_a_code_page(word, read):
    table = read("name\n" + f"{word}\nb\n" * 3)
    assert list(table.data["name"]) == [word, "b"] * 3 and not table.decisions


@pytest.mark.parametrize(
    ("word", "encoding"), [("Zürich", "cp1252"), ("Новосибирск", "cp1251"), ("東京 ﾃｽﾄ", "cp932")]
)
def test_windows_code_pages_are_detected_and_noted(word, encoding, read):
    table = read(("name,x\n" + f"{word},1.5\n" * 20).encode(encoding))
    assert set(table.data["name"]) == {word} and [note.code for note in table.decisions] == ["encoding"]


def test_the_only_accent_of_a_long_file_decides_its_encoding(read):
    content = ("town,x\n" + "Bern,1.5\n" * 400_000 + "Málaga é,2\n").encode("cp1252")
    assert read(content).data["town"].iloc[-1] == "Málaga é"
    with pytest.raises(InputError, match="another --encoding"):
        read(content, encoding="utf-8")


@pytest.mark.parametrize("separator", [",", "§"])
def test_a_block_never_ends_inside_quotes(separator, read, monkeypatch):
    texts = [f'say "{row}"{separator}\n\nand\n' * (row % 7) + "end" for row in range(60)]
    content = pd.DataFrame({"x": range(60), "text": texts, "more": texts}).to_csv(index=False, sep=separator)
    monkeypatch.setattr(delimited, "HEAD_BYTES", 2)
    table = read(content, separator=separator).data
    assert table.to_dict("list") == {"x": list(range(60)), "text": texts, "more": texts}


@pytest.mark.parametrize("dialect", [{}, {"sep": ";", "decimal": ","}])
def test_floats_are_read_bit_for_bit(dialect, read):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(2000, 3)) * 10.0 ** rng.integers(-300, 300, (2000, 3))
    content = pd.DataFrame(values, columns=list("abc")).to_csv(index=False, **dialect)
    np.testing.assert_array_equal(read(content).data, values)


def test_compression_bomb(read, monkeypatch):
    monkeypatch.setattr(limits, "RATIO_EXEMPT_BYTES", 2**20)
    with pytest.raises(InputError, match="unpacks to more"):
        read(gzip.compress(b"0" * 2**22))


def test_one_column_with_decimal_commas(read):
    assert list(read("x\n1,5\n2,25\n3\n", decimal=",").data["x"]) == [1.5, 2.25, 3]
    assert read("1,5\n2,25\n", decimal=",").data.to_dict("list") == {0: [1.5, 2.25]}


@pytest.mark.parametrize(
    ("last", "n_rows"),
    [
        ("Total,12,60", 3),
        ("Mean,4,20", 3),
        ("Sum,12,60\nAverage,4,20", 3),
        ("Total,5,25", 4),
        ("Mean,2,30", 4),
    ],
)
def test_a_summary_row_is_known_by_its_name_and_its_numbers(read, last, n_rows):
    assert len(read(f"firm,x,y\nShell,2,10\nBP,4,20\nEni,6,30\n{last}\n").data) == n_rows


@pytest.mark.parametrize(("usual", "odd"), [("{} mm", "4 cm"), ("${}", "€4"), ("{}%", "0.4")])
def test_another_unit_in_a_column_is_named(read, usual, odd):
    text = "x,y\n" + "".join(f"{usual.format(1.5 * at)},{at % 3}.5\n" for at in range(12)) + f"{odd},1.5\n"
    with pytest.raises(InputError, match=r"'x' has .* in row 13"):
        choose_columns(read(text).data)


def test_labels_and_codes_keep_their_spelling(read):
    table = read("part,phone,x\n1.1,+493012345678,0.5\n1.10,+493087654321,1.5\n1.1,+493011111111,2\n").data
    assert list(table["part"]) == ["1.1", "1.10", "1.1"]
    assert table["phone"][1] == "+493012345678"


def test_a_series_as_pandas_saves_it(read):
    table = read(pd.Series(["a", "b", "a"], name="group").to_csv()).data
    assert list(table["group"]) == ["a", "b", "a"]


def test_parquet_folders_keep_their_partition_column(tmp_path):
    duckdb.sql("SELECT range / 2 AS x, range // 3 AS site FROM range(6)").write_parquet(
        str(tmp_path / "sites"), partition_by=["site"]
    )
    assert list(read_table(str(tmp_path / "sites")).data["site"]) == [0, 0, 0, 1, 1, 1]


@pytest.mark.parametrize("odd", ["1_5", "0x10", "007", "1e400", "-", "NA", "+3", "2.50", '"1,5"', "−3"])
@pytest.mark.parametrize("column", ["x", "n", "region"])
def test_an_odd_cell_far_down_a_long_file_is_read_as_in_a_short_one(odd, column, read, monkeypatch):
    rows = np.arange(150)
    cells = {
        "x": [f"{row}.25" if row != 2 else "NA" for row in rows],
        "n": list(map(str, rows % 7)),
        "region": [("NA", "EU", "AS")[row % 3] for row in rows],
        "risk": [("None", "low", "-")[row % 3] for row in rows],
    }
    cells[column][130] = odd
    text = "\n".join(map(",".join, [cells, *zip(*cells.values(), strict=True), []]))
    short = read(text).data
    monkeypatch.setattr(delimited, "HEAD_BYTES", 12)
    pd.testing.assert_frame_equal(read(text).data, short)
    assert short["risk"].notna().all()


def test_a_long_file_from_excel_with_a_wrapped_heading(read):
    table = read('"length\n(mm)",width\r\n' + "1.5,2.25\r\n" * 9000)
    assert table.data.shape == (9000, 2) and table.data.sum().tolist() == [13500, 20250]


def test_a_styled_empty_cell_is_no_part_of_a_sheet(tmp_path):
    book = openpyxl.Workbook()
    for row in [["town", "x", "y"], ["Zürich", 1.5, 10], ["Genève", 2.25], ["Bern", -3, 1200]]:
        book.active.append(row)
    book.active["XFD1048576"].font = openpyxl.styles.Font(bold=True)
    book.save(tmp_path / "t.xlsx")
    assert_clean(read_table(str(tmp_path / "t.xlsx")))


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("% shapes\n@RELATION a\n@attribute x numeric\n@data\n1\n", "ARFF"),
        ("1 1:0.5 4:2 9:1\n-1 2:0.5 3:1 7:1\n", "LIBSVM"),
        ("%%MatrixMarket matrix coordinate real general\n2 2 1\n1 1 5\n", "Matrix Market"),
    ],
)
def test_other_formats_of_text_are_refused_by_name(text, name, read):
    with pytest.raises(InputError, match=name):
        read(text)


@pytest.mark.parametrize(
    ("cells", "names"),
    [
        ('[null, 2], ["0.5", "1.5"]', ["x", "v.0", "v.1"]),
        ("null, [1, 2]", ["x", "v.0", "v.1"]),
        ("[1], [1, 2]", ["x", "v"]),
    ],
)
def test_only_lists_of_one_length_are_vectors_in_json(cells, names, read):
    assert list(read(f'{{"x": [1, 2], "v": [{cells}]}}', "t.json").data) == names


def test_json_records_beside_a_list_of_their_columns(read):
    table = read('{"columns": ["x", "y"], "data": [{"x": 1, "y": 2}, {"x": 3, "y": 4}]}', "t.json")
    assert table.data.to_dict("list") == {"x": [1, 3], "y": [2, 4]}
