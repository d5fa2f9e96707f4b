"""A CSV file that is copied to Parquet in blocks gives the table that it gives when it is read whole."""

import pandas as pd
import pytest

from clustergauge.files.formats import delimited, parquet
from clustergauge.files.formats.large_csv import CsvInParts
from clustergauge.files.local import open_file
from clustergauge.files.read import ReadOptions, read_table

ROWS = "Title\n\nname;x;n\n" + "".join(f"Zürich {row};{row},5;{row % 7}\n" for row in range(200))


@pytest.fixture
def in_parts(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "HEAD_BYTES", 16)
    monkeypatch.setattr(parquet, "PART_ROWS", 70)

    def in_parts(content):
        (tmp_path / "t.csv").write_bytes(content)
        with open_file(str(tmp_path / "t.csv")) as local:
            return CsvInParts.of(local, ReadOptions(), tmp_path / "copy.parquet")

    return in_parts


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("last", ["", "b;NA;\n", "b;1.200,5;2,5\n", "\n;;\nb;1;2\n"])
def test_the_parts_hold_the_whole_table(last, encoding, in_parts, tmp_path):
    parts = in_parts((ROWS + last).encode(encoding))
    whole = read_table(str(tmp_path / "t.csv"))
    found = pd.concat([parts.read(part) for part in range(len(parts.parts))])
    assert len(parts.parts) > 2 and parts.decisions == whole.decisions
    as_floats = {"x": float, "n": float}
    pd.testing.assert_frame_equal(found.astype(as_floats), whole.data.astype(as_floats))


@pytest.mark.parametrize("last", ["Total;20000;594\n", "\nSource: us\n", "b;1\nc;1;2\n"])
def test_a_file_with_a_footer_or_uneven_rows_is_left_to_be_read_whole(last, in_parts):
    assert in_parts((ROWS + last).encode()) is None
