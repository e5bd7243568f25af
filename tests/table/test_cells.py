import datetime as dt
import random

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairveil import InputError
from fairveil.plan.input import WRITTEN
from fairveil.table.cells import Cell, parse, write_range, write_set, write_value
from fairveil.table.hierarchy import Hierarchy
from fairveil.table.kinds import spell
from fairveil.table.reading import load
from fairveil.table.writing import write_table


@pytest.mark.parametrize(
    ("written", "text", "cell"),
    [
        (write_range("30", "39"), "[30..39]", Cell(span=(30, 39))),
        (write_range("-1.5", "-1", True), "[-1.5..-1]?", Cell(span=(-1.5, -1), missing=True)),
        (write_range("7", "7"), "7", Cell(values=("7",))),
        (write_set(["a|b", "c}\\"]), r"{a\|b|c\}\\}", Cell(values=("a|b", "c}\\"))),
        (write_set(["a"], True), "{a}?", Cell(values=("a",), missing=True)),
        (write_value("*"), "{*}", Cell(values=("*",))),
        (write_value("[1..2]"), "{[1..2]}", Cell(values=("[1..2]",))),
        (write_value("[70-80)"), "[70-80)", Cell(values=("[70-80)",))),
    ],
)
def test_notation(written, text, cell):
    assert written == text
    assert parse(text) == cell


@pytest.mark.parametrize("separator", [";", ",", "\t"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_hierarchy_reads_alike_however_it_was_saved(tmp_path, separator, encoding):
    text = "Zürich; east ;*\r\n\r\nBern;west;*;\r\nChur;east;*\r\n".replace(";", separator)
    (tmp_path / "h.csv").write_bytes(text.encode(encoding))
    assert Hierarchy.read(tmp_path / "h.csv").labels == {
        "east": ("Zürich", "Chur"),
        "west": ("Bern",),
    }


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([["a", "x", "*"], ["b", "*"]], "Line 2"),
        ([["a", "x"], ["A", "y"]], "repeats"),
        ([], "empty"),
    ],
)
def test_a_broken_hierarchy_is_refused(rows, cause):
    with pytest.raises(InputError, match=cause):
        Hierarchy(rows)


def test_a_hierarchys_header_does_not_make_a_number_a_safe_label():
    rows = [["age", "band"], ["31", "30"], ["32", "30"], ["41", "forties"]]
    assert "30" not in Hierarchy(rows).labels


def test_a_label_spelled_in_two_ways_is_one_label():
    rows = [["a", "Côte"], ["b", "CÔTE"], ["c", "Co\u0302te"]]
    assert Hierarchy(rows).labels == {"Côte": ("a", "b", "c")}


def test_a_quoted_separator_does_not_choose_a_hierarchys_separator(tmp_path):
    (tmp_path / "h.csv").write_text('"a; b", "x, y"\nc, "x, y"\n')
    assert Hierarchy.read(tmp_path / "h.csv").labels == {"x, y": ("a; b", "c")}


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("25;[20, 30[;*\n26;[20, 30[;*;\n", "[20, 30["),
        ("25,a; b,*\n26,c,*\n27,c,*\n", "a; b"),
    ],
)
def test_a_mark_in_a_label_does_not_choose_a_hierarchys_separator(tmp_path, text, label):
    (tmp_path / "h.csv").write_text(text)
    assert Hierarchy.read(tmp_path / "h.csv").paths["25"] == (label, "*")


PIECES = [*"{}[]|\\?*.,;'\"=+-\t\n\r e019aé", "..", "2020-02-30", "2020-01-01", "1e999", "NA"]
ANY_TEXT = st.text() | st.lists(st.sampled_from(PIECES), max_size=8).map("".join)
NUMBERS = st.integers(-(10**15), 10**15) | st.floats(allow_nan=False, allow_infinity=False)


@st.composite
def cells(draw, texts):
    """A cell as it is written, and what it was written to mean."""
    missing, kind = draw(st.booleans()), draw(st.sampled_from(["set", "number", "date"]))
    if kind == "set":
        values = draw(st.lists(texts, max_size=4, unique=True))
        known = tuple(value for value in values if value)
        return write_set(values, missing), Cell(known, missing=missing or "" in values or not known)
    ends = NUMBERS if kind == "number" else st.dates()
    low, high = sorted(draw(st.lists(ends, min_size=2, max_size=2, unique=True)))
    span = (end if kind == "number" else (end - dt.date(1970, 1, 1)).days for end in (low, high))
    return write_range(spell(low), spell(high), missing), Cell(span=tuple(span), missing=missing)


@settings(max_examples=400)
@given(cells(ANY_TEXT))
def test_a_cell_means_what_was_written(cell):
    assert parse(cell[0]) == cell[1]


# The reader strips every value, and CSV holds no NUL.
@pytest.mark.parametrize("ending", ["csv", "parquet"])
@settings(max_examples=50)
@given(st.lists(cells(ANY_TEXT.map(lambda t: t.replace("\0", "").strip())), min_size=1))
def test_cells_survive_a_file(tmp_path_factory, ending, column):
    path = tmp_path_factory.getbasetemp() / f"cells.{ending}"
    write_table(pd.DataFrame({"cell": [text for text, _ in column]}), path)
    back = load(path, cells=["cell"], settings=WRITTEN).frame["cell"]
    assert [parse(spell(text)) for text in back] == [meant for _, meant in column]


def test_any_text_parses_to_a_cell_that_allows_something():
    chance = random.Random(0)
    frames = ["{%s}", "{%s}?", "[%s]", "[1..%s]?", "%s"]
    texts = [
        chance.choice(frames) % "".join(chance.choices(PIECES, k=chance.randrange(5)))
        for _ in range(20_000)
    ]
    # With backtracking, these would take hours.
    texts += [start + piece * 100_000 for start in ("{", "[", "[1..") for piece in "1\\|.}"]
    for text in [*texts, "{" + "a\\||" * 100_000 + "}"]:
        cell = parse(text)
        assert cell.values or cell.span or cell.missing
        assert not cell.span or -float("inf") < cell.span[0] <= cell.span[1] < float("inf")
        assert parse(write_value(text)) == (Cell(values=(text,)) if text else Cell(missing=True))


def test_a_damaged_hierarchy_is_read_whole_or_refused(tmp_path):
    chance, path, read = random.Random(0), tmp_path / "h.csv", 0
    pieces = [piece.encode() for piece in PIECES] + [b"\0", b"\xff\xfe", b"\x81", b"\x1b$", b""]
    for _ in range(300):
        encoding = chance.choice(["utf-8", "utf-8", "utf-16", "cp1252"])
        data = bytearray('Zürich;east;*\n"Bern";west;*\r\nChur;east;*\n'.encode(encoding))
        for _ in range(chance.randrange(1, 4)):
            at = chance.randrange(len(data))
            data[at : at + chance.randrange(3)] = chance.choice(pieces)
        path.write_bytes(data)
        try:
            tree = Hierarchy.read(path)
        except InputError:
            continue
        read += 1
        assert len({len(labels) for labels in tree.paths.values()}) == 1
        assert all(parse(label) == Cell(values=(label,)) for label in tree.labels)
    assert 0 < read < 300
