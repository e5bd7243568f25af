import gzip
import hashlib
import zipfile

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from fairveil.errors import InputError
from fairveil.plan import Plan
from fairveil.plan.input import Input
from fairveil.table.reading import limits, load, read_table

CLEAN = "name,age,zip\nJosé Müller,39,02139\nNA,50,10001\nFrançois Dupont,7,94110\n"
EXPECTED = pd.DataFrame(
    {
        "name": ["José Müller", "NA", "François Dupont"],
        "age": [39, 50, 7],
        "zip": ["02139", "10001", "94110"],
    }
)


@pytest.fixture
def saved(tmp_path):
    def save(content, name="t.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


SAVED_AS = {
    "clean": CLEAN,
    "semicolon": CLEAN.replace(",", ";"),
    "tab": CLEAN.replace(",", "\t"),
    "bar": CLEAN.replace(",", "|"),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    **{code: CLEAN.encode(code) for code in ("utf-8-sig", "utf-16", "utf-16-be", "cp1252")},
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "padding": CLEAN.replace(",", " ,\xa0"),
    "all quoted": '"' + CLEAN.strip().replace(",", '","').replace("\n", '"\n"') + '"\n"","",""',
    "padded quotes": '"' + CLEAN.strip().replace(",", '" , "').replace("\n", '"\n"') + '"',
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,\n \n,\n"),
    "empty columns": "," + CLEAN.replace("\n", ",,\n,")[:-1],
    "spare separator in rows": CLEAN.replace("\n", ",\n").replace("zip,", "zip"),
    "spare separator in header": CLEAN.replace("zip", "zip,"),
    "title": "Patients\n" + CLEAN,
    "padded title": "Patients,,\n,,\n" + CLEAN,
    "title with commas": "Patients, ward 3\nSaved: today, noon, by us, all\n\n" + CLEAN,
    "totals": CLEAN + "Total,96,\n",
    "header again": CLEAN.replace("NA,", "name,age,zip\nNA,"),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_any_saved_form_reads_as_the_clean_one(saved, form):
    assert_frame_equal(read_table(saved(SAVED_AS[form], "T.CSV")), EXPECTED)


def test_decisions_name_and_hash(saved):
    content = ("Patients\n" + CLEAN.replace(",", ";") + "\n").encode("utf-16")
    loaded = load(saved(content))
    assert loaded.decisions == (
        "The encoding is UTF-16.",
        "The separator is a semicolon.",
        "Skipped 1 line above the table.",
        "Skipped 1 empty row.",
    )
    assert (loaded.name, loaded.sha256) == ("t.csv", hashlib.sha256(content).hexdigest())


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_first_accent_comes_late(saved, encoding):
    text = "name,age\n" + "Ann Smith,1\n" * 30_000 + "José Müller,2\n"
    assert read_table(saved(text.encode(encoding)))["name"].iloc[-1] == "José Müller"


def test_a_guessed_code_page_is_shown_and_can_be_set(saved):
    path = saved("name\nLefèvre\n".encode("cp1252"))
    assert any("guess" in decision for decision in load(path).decisions)
    assert read_table(path, encoding="cp1252")["name"].tolist() == ["Lefèvre"]


def test_zip(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("folder/t.csv", CLEAN)
        archive.writestr("__MACOSX/folder/._t.csv", "x")
    assert_frame_equal(read_table(tmp_path / "t.zip"), EXPECTED)
    with zipfile.ZipFile(tmp_path / "t.zip", "a") as archive:
        archive.writestr("other.csv", CLEAN)
    with pytest.raises(InputError, match="archive of 2 files"):
        load(tmp_path / "t.zip")


def test_unpacking_has_a_limit(saved, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(InputError, match="unpacks to over"):
        load(saved(gzip.compress(b"a" * 10**6)))


def test_repeated_absent_and_empty_columns(saved):
    frame = read_table(saved(",a, a ,a.1,note\n0,1,2,3,\n1,4,5,6,\n"))
    assert list(frame) == ["column_1", "a", "a.2", "a.1", "note"]
    assert frame["a.2"].tolist() == [2, 5]
    assert frame["note"].isna().all()


def test_a_row_called_total_that_is_no_sum_stays(saved):
    assert read_table(saved("cover,age\nPart,30\nNone,40\nTotal,50\n"))["age"].sum() == 120


def test_quotes(saved):
    frame = read_table(saved('height,note\n5\'11",x\n6,"a, ""b""\nc"\n'), mixed="text")
    assert frame.to_numpy().tolist() == [["5'11\"", "x"], ["6", 'a, "b"\nc']]


def test_separators_inside_values(saved):
    frame = read_table(saved("jobs,age\n{a|b},1\n{c|d},2\n"))
    assert frame["jobs"].tolist() == ["{a|b}", "{c|d}"]
    frame = read_table(saved("patient;doctor\n" + "Li, Jo;O'Neil, Bo\nLee, Ann;Li, Jo\n" * 10))
    assert frame.iloc[0].tolist() == ["Li, Jo", "O'Neil, Bo"]


def test_two_separators_that_split_alike_are_not_guessed_between(saved):
    path = saved("{c|d};no;{c|d};O'Neil, Bo\n{a|b};no;{c|d};Lee, Ann\n" * 10)
    with pytest.raises(InputError, match=r"splits evenly.*separator ="):
        read_table(path, header=False)
    assert read_table(path, header=False, separator=";").shape == (20, 4)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('Title\na,b\n"x\ny",1\n\n \nSECRET,2,3\nz,4\nw,5\n', "line 7 has 3 values"),
        ("a,b\n" + "x,1\n" * 500 + "SECRET", "line 502 has 1 value"),
        ("a,b\nSECRET,y,z\nu,v,w\nq,r,s\n", "line 2 has 3 values"),
        ('a,b\nx,1\ny,"SECRET\nz,3\n', "quote that opens on line 3"),
        ('a,b\n"SECRET,1\n"z",3\n', "quote that opens on line 2"),
        ("SECRET,39\nBob,40\n", "line 1 looks like data.*header = false"),
        ("SECRET,Male\nAnn,Female\nBob,Male\n", "line 1 looks like data"),
        ("SECRET,?,1\nAnn,2,3\nBob,4,5\n", "line 1 looks like data"),
        ("", "is empty"),
        ("\ufeff\n ,,\n", "is empty"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" * 9, "binary"),
        (b"\x1f\x8bSECRET", "cannot be unpacked"),
        (b"PAR1SECRETPAR1", "cannot be read as Parquet"),
        ("a,b\né,1\n".encode() + b"x,2\n" * 30_000 + b"SECRET\xe9,3\n", "line 30,003"),
        (",".join(["a"] * 20_001), "limit is 20,000"),
    ],
    ids=range(15),
)
def test_refusal_names_the_cause_and_no_value(saved, content, message):
    with pytest.raises(InputError, match=message) as refusal:
        load(saved(content))
    assert "SECRET" not in str(refusal.value)
    assert refusal.value.__context__ is None or refusal.value.__suppress_context__


def test_what_is_no_table(saved, tmp_path):
    for source, message in [
        (tmp_path / "absent.csv", "Cannot read"),
        (saved("x", "book.XLSX"), "cannot be read as a workbook"),
        (tmp_path, "is a folder"),
        ([1, 2], "not list"),
    ]:
        with pytest.raises(InputError, match=message):
            load(source)


def test_layout_settings(saved):
    path = saved("a b c\n2019 2020\n1 2\n")
    frame = read_table(path, separator="space", skip_lines=1, header=True)
    assert frame.to_dict("list") == {"2019": [1], "2020": [2]}
    plan = Plan.from_dict({"columns": {}, "input": {"separator": " ", "skip_lines": 9}})
    frame = load(path, plan, settings=Input(skip_lines=1, header=False)).frame
    assert frame.to_dict("list") == {"column_1": [2019, 1], "column_2": [2020, 2]}
    with pytest.raises(InputError, match="Did you mean 'day_first'"):
        read_table(path, dayfirst=True)
    with pytest.raises(InputError, match="should name an encoding"):
        read_table(path, encoding="hex")


def test_parquet_file_and_folder(tmp_path):
    EXPECTED.set_axis([5, 9, 6]).to_parquet(tmp_path / "t.parquet")
    assert_frame_equal(read_table(tmp_path / "t.parquet"), EXPECTED)
    folder = tmp_path / "parts"
    folder.mkdir()
    (folder / "_SUCCESS").touch()
    EXPECTED[:2].to_parquet(folder / "0.parquet")
    EXPECTED[2:].to_parquet(folder / "1.parquet")
    assert_frame_equal(read_table(folder), EXPECTED)
    EXPECTED.assign(more=1).to_parquet(folder / "2.parquet")
    with pytest.raises(InputError, match="differ in their columns"):
        load(folder)


def test_real_tables_agree_with_pandas(real_data):
    bank, adult = real_data / "bank-additional-full.csv", real_data / "adult.data"
    assert_frame_equal(read_table(bank), pd.read_csv(bank, sep=";"))
    expected = pd.read_csv(adult, header=None, skipinitialspace=True, na_values="?")
    found = read_table(adult, {"columns": {"missing": "?"}}, header=False)
    assert_frame_equal(found.set_axis(expected.columns, axis="columns"), expected)


def test_format_samples(format_samples):
    air = read_table(format_samples / "AirQualityUCI.csv", {"columns": {"missing": -200}})
    assert air.shape == (9357, 15)
    assert air.iloc[0, :3].tolist() == [pd.Timestamp("2004-03-10"), "18.00.00", 2.6]
    assert air["CO(GT)"].min() > 0
    assert read_table(format_samples / "latin1.csv")["name"][4] == "Søren Kierkegaard"
    assert list(load(format_samples / "test_utf8_bom.csv").frame) == ["foo", "bar", "baz"]
