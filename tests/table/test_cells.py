import pytest

from fairveil import InputError
from fairveil.table.cells import Cell, parse, write_range, write_set, write_value
from fairveil.table.hierarchy import Hierarchy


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
