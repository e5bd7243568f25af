import datetime as dt
import gzip
import struct
import subprocess
import sys
import zipfile

import openpyxl
import pandas as pd
import pyreadstat
import pytest
from pandas.testing import assert_frame_equal

from fairveil.compat import TEXT
from fairveil.errors import InputError
from fairveil.table.reading import limits, load, read_table

HEADER = ["name", "age", "zip", "weight"]
PEOPLE = [["Ann", 39, "02139", 1.234], ["Bob", 50, "10001", 2.5], ["Eve", 7, "94110", 3.0]]
EXPECTED = pd.DataFrame(PEOPLE, columns=HEADER)


def xlsx(folder, rows, **other_sheets):
    book = openpyxl.Workbook()
    for title, content in {"People": rows, **other_sheets}.items():
        sheet = book.create_sheet(title)
        for row in content:
            sheet.append(row)
    book.save(folder / "t.XLSX")
    return folder / "t.XLSX"


def rewritten(path, old, new):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    assert any(old in part for part in parts.values())
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, part in parts.items():
            archive.writestr(name, part.replace(old, new))
    return path


def ods(folder, rows, row_attributes="", cell_attributes=""):
    def cell(value):
        if isinstance(value, str):
            kind, text = 'office:value-type="string"', f"<text:p>{value}</text:p>"
        else:
            kind, text = f'office:value-type="float" office:value="{value}"', ""
        return f"<table:table-cell {kind} {cell_attributes}>{text}</table:table-cell>"

    padding = '<table:table-cell table:number-columns-repeated="1000"/>'
    body = "".join(
        f"<table:table-row {row_attributes}>{''.join(map(cell, row))}{padding}</table:table-row>"
        for row in rows
    )
    body += f'<table:table-row table:number-rows-repeated="1000000">{padding}</table:table-row>'
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    with zipfile.ZipFile(folder / "t.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="People">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    return folder / "t.ods"


def csv(folder, rows):
    lines = (",".join(map(str, [*row, "", "", "", ""][:4])) for row in rows)
    (folder / "t.csv").write_text("\n".join(lines) + "\n")
    return folder / "t.csv"


LAYOUTS = {
    "clean": [HEADER, *PEOPLE],
    "title": [["Patients"], [], HEADER, *PEOPLE],
    "wordy title": [["a", "long", "", "title"], ["of", "ours"], HEADER, *PEOPLE],
    "note": [HEADER, *PEOPLE, ["Note"]],
    "notes set apart": [HEADER, *PEOPLE, [], ["Confidential"], ["Ward 3 only"]],
    "words under numbers": [HEADER, *PEOPLE, ["", "in whole years"]],
    "totals and source": [HEADER, *PEOPLE, ["Total", 96], ["Source: ward list"]],
}


@pytest.mark.parametrize("save", [xlsx, ods, csv])
class TestLayout:
    @pytest.mark.parametrize("layout", LAYOUTS)
    def test_reads_as_the_clean_table(self, tmp_path, save, layout):
        assert_frame_equal(read_table(save(tmp_path, LAYOUTS[layout])), EXPECTED)

    def test_last_row_that_may_be_a_person(self, tmp_path, save):
        path = save(tmp_path, [HEADER, *PEOPLE, ["Zoe"]])
        with pytest.raises(InputError, match=r"(row|line) 5 on.*skip_footer"):
            load(path)
        assert len(read_table(path, skip_footer=0)) == 4
        assert_frame_equal(read_table(path, skip_footer=1), EXPECTED)
        assert len(read_table(save(tmp_path, [HEADER, *PEOPLE, ["Zoe", 8]]))) == 4

    @pytest.mark.parametrize("units", [["", "years", "", "kg"], ["", "-", "", "-"]])
    def test_units(self, tmp_path, save, units):
        path = save(tmp_path, [HEADER, units, *PEOPLE])
        with pytest.raises(InputError, match=r"(row|line) 2 looks like units.*units_row"):
            read_table(path, mixed="missing")
        assert_frame_equal(read_table(path, units_row=True), EXPECTED)

    @pytest.mark.parametrize("ids", [["P001", "P002", "P003"], ["F", "M", "F"]])
    def test_text_with_no_header(self, tmp_path, save, ids):
        rows = [[i, *words] for i, words in zip(ids, ["abc", "def", "ghi"], strict=True)]
        with pytest.raises(InputError, match="header = false"):
            load(save(tmp_path, rows))

    def test_late_stray(self, tmp_path, save):
        path = save(tmp_path, [HEADER, *PEOPLE * 100, ["Zoe", "over 89", "10001", 1]])
        with pytest.raises(InputError, match=r"'age'.*(row|line) 302.*mixed"):
            load(path, used=["age"])

    def test_long_numbers(self, tmp_path, save):
        ids = [1234567890123456789, 1234567890123456788]
        path = save(
            tmp_path, [["id", "age"], *([i, 3] for i in ([11, 22] if save is xlsx else ids))]
        )
        if save is xlsx:
            for old, new in zip([11, 22], ids, strict=True):
                rewritten(path, b"<v>%d<" % old, b"<v>%d<" % new)
        assert read_table(path)["id"].tolist() == list(map(str, ids))


def test_which_sheet(tmp_path):
    path = xlsx(tmp_path, [HEADER, *PEOPLE], Codes=[["a"], [1]])
    for settings in ({}, {"sheet": "absent"}):
        with pytest.raises(InputError, match=r"--sheet.* name one of: 'People', 'Codes'\."):
            read_table(path, **settings)
    assert_frame_equal(read_table(path, sheet=" people"), EXPECTED)


def test_cells_that_hold_numbers_have_no_decimal_mark_to_mistake(tmp_path):
    path = xlsx(tmp_path, [["a", "b"], [1.234, 1.234], [2, "0,5"], [3, "0,7"]])
    assert read_table(path, decimal=",").to_dict("list") == {
        "a": [1.234, 2, 3],
        "b": [1.234, 0.5, 0.7],
    }
    with pytest.raises(InputError, match="'b'"):
        load(path, used=["b"])


def test_cells_that_python_takes_for_equal_stay_apart(tmp_path):
    rows = [["answer"], [1], [True], [0], [False], ["maybe"], [" maybe "], ["1"]]
    found = read_table(xlsx(tmp_path, rows), {"columns": {"categorical": ["answer"]}})
    assert list(found.answer) == ["1", "True", "0", "False", "maybe", "maybe", "1"]


def test_dates_errors_and_formulas(tmp_path):
    born = dt.datetime(1980, 2, 1, 10, 30)
    path = xlsx(tmp_path, [["born", "x"], [born, "#DIV/0!"], [born.date(), "=1+1"]])
    with pytest.raises(InputError, match="formula on row 3 has no saved value"):
        load(path)
    with zipfile.ZipFile(path) as archive:
        empty = b"<v />" if b"<v />" in archive.read("xl/worksheets/sheet2.xml") else b"<v></v>"
    loaded = load(rewritten(path, empty, b"<v>2</v>"))
    assert loaded.frame["born"].tolist() == [born, pd.Timestamp("1980-02-01")]
    assert loaded.frame["x"].fillna(-1).tolist() == [-1, 2]
    assert "Read 1 error cell as missing." in loaded.decisions


WRITERS = {"sav": pyreadstat.write_sav, "dta": pyreadstat.write_dta, "xpt": pyreadstat.write_xport}


@pytest.mark.parametrize("suffix", WRITERS)
def test_statistics_files_whole_and_cut(tmp_path, suffix):
    path, frame = tmp_path / f"t.{suffix}", EXPECTED.assign(age=[0, 50, 7])
    WRITERS[suffix](frame, path)
    assert_frame_equal(read_table(path), frame)
    path.write_bytes(path.read_bytes()[: -150 if suffix == "dta" else -30])
    with pytest.raises(InputError, match="damaged"):
        load(path)


def test_labels_and_user_missing(tmp_path):
    frame = pd.DataFrame({"job": [1, 8, 9], "age": [30, 99, 90], "s": list("axb"), "id": 2.0**52})
    pyreadstat.write_sav(
        frame,
        path := tmp_path / "t.sav",
        variable_value_labels={
            "job": {1: "Cook", 8: "Other", 9: "Other"},
            "age": {90: "90 or more"},
        },
        missing_ranges={"age": [99], "s": ["x"]},
    )
    loaded = load(path)
    assert loaded.frame["job"].tolist() == ["Cook", "Other (8)", "Other (9)"]
    assert loaded.frame["s"].isna().tolist() == [False, True, False]
    assert loaded.frame["id"][0] == "4503599627370496"
    assert list(loaded.doubts) == ["age"]
    assert read_table(path, labels=False)["age"].fillna(-1).tolist() == [30, -1, 90]


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods", "sav", "dta", "sas7bdat", "xpt"])
@pytest.mark.parametrize("start", [b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", b"PK\x03\x04"])
def test_damaged(tmp_path, suffix, start):
    (path := tmp_path / f"t.{suffix}").write_bytes(start + bytes(range(256)) * 8)
    with pytest.raises(InputError, match=r"damaged.*password"):
        load(path)


def test_polars():
    pl = pytest.importorskip("polars")

    frame = pl.DataFrame(EXPECTED.to_dict("list")).with_columns(pl.col("name").cast(pl.Categorical))
    assert_frame_equal(read_table(frame), EXPECTED)
    more = pl.DataFrame({"id": [2**62 + 1, None], "day": [dt.date(2020, 2, 1), None]})
    assert read_table(more).iloc[0].tolist() == [str(2**62 + 1), pd.Timestamp("2020-02-01")]


def test_categories_have_a_limit(monkeypatch):
    monkeypatch.setattr(limits, "MAX_CATEGORIES", 2)
    with pytest.raises(InputError, match="'name' has over 2 different values"):
        load(EXPECTED)


CAPPED = """
import resource, sys
from fairveil.errors import InputError
from fairveil.table.reading import load
resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
for path in sys.argv[1:]:
    try:
        load(path)
    except InputError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's resource limits")
def test_refusals_under_a_cap_on_memory_and_time(tmp_path):
    def folder():
        (made := tmp_path / str(len(list(tmp_path.iterdir())))).mkdir()
        return made

    def file(name, content):
        (path := folder() / name).write_bytes(content)
        return path

    def swollen(path):
        with (
            zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive,
            archive.open("big", "w") as part,
        ):
            for _ in range(257):
                part.write(bytes(2**20))
        return path

    pyreadstat.write_sav(EXPECTED, tmp_path / "t.sav")
    sav = (tmp_path / "t.sav").read_bytes()
    many = 'table:number-rows-repeated="1000000"', 'table:number-columns-repeated="16000"'
    cases = {
        file("t.gz", gzip.compress(bytes(2**20)) * 300): "unpacks to over",
        swollen(folder() / "t.zip"): "unpacks to over",
        swollen(xlsx(folder(), [HEADER])): "unpacks to over",
        rewritten(xlsx(folder(), [HEADER]), b'"D1"', b'"XFD1048576"'): "row 1,048,576",
        ods(folder(), [["a"]], *many): "row 1,000,000",
        ods(folder(), [["a" * 10**5]], many[0]): "unpacks to over",
        file("t.sav", sav[:80] + struct.pack("<i", 10**8) + sav[84:]): "unpacks to over",
        file("t.csv", b"a," * 10**6): "limit is 20,000",
        file("t.csv", b"a,b\n1," + b"x" * (10**6 + 1)): "1,000,000 characters",
    }
    done = subprocess.run(
        [sys.executable, "-c", CAPPED, *cases], capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    for line, message in zip(done.stdout.splitlines(), cases.values(), strict=True):
        assert message in line


@pytest.mark.parametrize("name", ["deaths.xlsx", "deaths.xls"])
@pytest.mark.parametrize("sheet", ["arts", "other"])
def test_sample_sheets(format_samples, name, sheet):
    frame = read_table(format_samples / name, sheet=sheet)
    assert frame.shape == (10, 6)
    lived = (frame["Date of death"] - frame["Date of birth"]).dt.days // 365.25
    assert frame["Age"].tolist() == lived.tolist()


def test_other_samples(format_samples):
    def read(name, shape, **settings):
        frame = read_table(format_samples / name, **settings)
        assert frame.shape == shape
        return frame

    assert read("Absenteeism_at_work.xls", (740, 21))["ID"].duplicated().any()
    electric = read("electric.sav", (240, 13))
    assert electric["DAYOFWK"].isna().sum() == 130
    texts = [name for name, column in electric.items() if column.dtype == TEXT]
    assert texts == ["FIRSTCHD", "DAYOFWK", "VITAL10", "FAMHXCVR"]
    spss, stata = read("sample_missing.sav", (7, 7)), read("sample.dta", (5, 7))
    assert_frame_equal(spss[:5], stata)
    assert spss[["mynum", "mylabl", "myord"]][5:].isna().all(axis=None)
    assert stata.iloc[0, 2:6].tolist() == [
        *pd.to_datetime(["2018-05-06 00:00:00", "2018-05-06 10:10:10"]),
        *("Male", "low"),
    ]
    assert list(read("missing_test.dta", (1, 9)).dropna(axis="columns")) == ["var9"]
    for settings in ({}, {"catalog": "formats.sas7bcat"}):
        sas = read("hadley.sas7bdat", (8, 7), **settings)
        assert set(sas["workshop"]) == {"R", "SAS"}
        assert set(sas["gender"].dropna()) == {"Female", "Male"}


def test_compas_keeps_every_row_and_repeated_column(real_data):
    path = real_data / "compas-scores-two-years.csv"
    frame, expected = read_table(path, case="keep"), pd.read_csv(path)
    assert (list(frame), len(frame)) == (list(expected), len(expected))
    for name in expected.select_dtypes("number").dropna(axis="columns", how="all"):
        same = frame[name].equals(expected[name])
        assert same, name


def test_a_code_that_is_text_in_one_part_and_a_number_in_another_is_refused(tmp_path):
    pd.DataFrame({"zip": ["02139"]}).to_parquet(tmp_path / "a.parquet")
    pd.DataFrame({"zip": [2139]}).to_parquet(tmp_path / "b.parquet")
    with pytest.raises(InputError, match="'zip' is text in some files"):
        read_table(tmp_path)
