"""A folder of files is one table, with the same rows on one machine and in a cluster's pieces."""

import gzip

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal
from support import MARK

from fairveil import InputError, read_table
from fairveil.cluster import text_files
from fairveil.cluster.pieces import files_of
from fairveil.plan.input import Input
from fairveil.table.reading import load

ROW = np.arange(60)
TABLE = pd.DataFrame(
    {
        "age": 20 + ROW,
        "note": [f'{MARK} "{row}",\nand more' if row % 3 else "plain" for row in ROW],
        "zip": np.where(ROW < 30, "02139", "10001"),
        "year": 2020 + ROW % 2,
    }
)


@pytest.fixture
def in_pieces(tmp_path_factory, monkeypatch):
    monkeypatch.setattr(text_files, "BLOCK_BYTES", 400)

    def read(folder, **settings):
        scratch = tmp_path_factory.mktemp("scratch")
        pieces, _ = text_files.as_pieces(files_of(folder), Input(**settings), scratch)
        return read_table(pa.concat_tables(one.read() for one in pieces)), len(pieces)

    return read


def write(folder, **files):
    for name, content in files.items():
        (file := folder / name.replace("_", ".")).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def test_csv_files_are_typed_together(tmp_path):
    """The second file alone would have its ZIPs read as numbers."""
    second = TABLE[30:].iloc[:, ::-1].to_csv(index=False, lineterminator="\r\n")
    write(tmp_path, a_csv=TABLE[:30].to_csv(index=False), b_csv_gz=gzip.compress(second.encode()))
    write(tmp_path, c_csv="age,note,zip,year\n")
    assert_frame_equal(read_table(tmp_path), read_table(TABLE))
    assert read_table(tmp_path).zip[0] == "02139"


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_large_file_is_cut_between_its_rows(tmp_path, in_pieces, end):
    text = TABLE.to_csv(index=False, lineterminator=end, sep=";")
    write(tmp_path, a_csv=f"A title{end}{text}Made on a Monday{end}")
    found, pieces = in_pieces(tmp_path, skip_lines=1, skip_footer=1)
    assert pieces > 3
    assert_frame_equal(found, read_table(TABLE))


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ("Total,,,121230\n", "could hold totals"),
        (f"1,{MARK}\n", "lines passed over.* has 2 values"),
    ],
)
def test_a_block_is_not_misread(tmp_path, in_pieces, last, message):
    write(tmp_path, a_csv=TABLE.to_csv(index=False) + last)
    with pytest.raises(InputError, match=message) as refusal:
        in_pieces(tmp_path)
    assert MARK not in str(refusal.value)


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_subfolders_name_their_columns_values(tmp_path, in_pieces, suffix):
    folders = {"02139": "02139", "10001": "a%2Fb", "": "__HIVE_DEFAULT_PARTITION__"}
    table = TABLE.assign(zip=TABLE.zip.mask(ROW > 50, ""))
    for (code, year), rows in table.groupby(["zip", "year"]):
        (folder := tmp_path / f"zip={folders[code]}" / f"year={year}").mkdir(parents=True)
        getattr(rows[["age", "note"]], f"to_{suffix}")(folder / f"0.{suffix}", index=False)
    here = read_table(tmp_path)
    assert_frame_equal(in_pieces(tmp_path)[0], here)
    expected = read_table(table.replace({"10001": "a/b"}))
    assert_frame_equal(here.sort_values("age", ignore_index=True), expected)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"b_csv": "age,pay\n1,2\n"}, "differ in their columns"),
        ({f"name={MARK}/b_csv": "age,sex\n1,F\n"}, "differ in their columns"),
        ({"b_csv": "age;sex\n1;F\n"}, "differ in their separator"),
        ({"README_md": "age,sex\n1,F\n"}, "CSV files alone"),
        (
            {f"name={MARK}/b_csv": "age,sex\n1,F\n2,M\n3\n"},
            r"b.csv \(file 2 of the folder\), line 4",
        ),
    ],
)
def test_files_that_are_not_one_table_are_refused(tmp_path, in_pieces, files, message):
    write(tmp_path, a_csv="age,sex\n30,F\n", **files)
    for read in (read_table, in_pieces):
        with pytest.raises(InputError, match=message) as refusal:
            read(tmp_path)
        assert MARK not in str(refusal.value)


def test_a_doubt_names_its_file(tmp_path):
    rows = "age,sex\n" + "30,F\n" * 20
    write(tmp_path, a_csv=rows, b_csv=f"{rows}{MARK},M\n")
    with pytest.raises(InputError, match=r"line 22 of b\.csv"):
        load(tmp_path, used=["age"])
