"""Rows that are counted in bulk give what the XML parser gives for them."""

import io
from dataclasses import replace
from xml.parsers.expat import ExpatError
from zipfile import ZipFile

import numpy as np
import pytest

from fairveil.table.reading import survey
from fairveil.table.reading.plain_rows import tally

SHARED = np.array([3, 50, 700])
PLAIN = [
    '<c r="B{n}"><v>12</v></c><c r="XFD{n}" s="3"/>',
    '<c r="AB{n}" s="1" t="n"><v>-0.30000000000000004E-7</v></c>',
    '<c r="B{n}"><v>999999999999999</v></c>',
    '<c r="XFD1048576" t="s"><v>2</v></c>',
    '<c r="B{n}" t="e"><f>1/0</f><v>#DIV/0!</v></c><c r="C{n}" t="b"><v>1</v></c>',
    '<c r="B{n}" t="str"><f t="shared" si="0"/><v></v></c>',
    '<c r="B{n}" t="inlineStr"><is><t xml:space="preserve"> r="Z9" </t></is></c>',
    '<c r="B{n}" t="inlineStr"><is><t></t></is></c><c r="C{n}" t="s"></c>',
    "",
]
OTHERS = [
    '<c r="B{n}"><v>1234567890123456</v></c>',
    '<c r="B{n}"><f>1+1</f></c>',
    '<c r="B{n}"><f>1+1</f><v></v></c>',
    '<c r="B{n}" t="str"><f>1+1</f></c>',
    "<c><v>1</v></c><c><v>1</v></c>",
    '<c t="s" r="B{n}"><v>1</v></c>',
    '<c r="B{n}" t="inlineStr"><is><r><t>a</t></r><r><t>b</t></r></is></c>',
    '<c r="B{n}" t="str"><v><![CDATA[</row><row r="99"></row>]]></v></c>',
]
BROKEN = [
    '<c r="B{n}"><v>1</c>',
    '<c r="B{n}" r="C{n}"><v>1</v></c>',
    '<c r="B{n}" t="str"><v>&nothing;</v></c>',
    '<c r="B{n}" t="str"><v>\x01</v></c>',
    '<c r="B{n}" t="str"><v>\udcff</v></c>',
]


def rows(cells, first=1, count=4):
    numbers = range(first, first + count)
    return "".join(f'<row r="{n}" spans="1:3">{cells.format(n=n)}</row>' for n in numbers)


def surveyed(xml):
    with ZipFile(io.BytesIO(), "w") as archive:
        text = f"<worksheet><sheetData>{xml}</sheetData></worksheet>"
        archive.writestr("sheet", text.encode(errors="surrogateescape"))
        return survey._Worksheet(SHARED).read(archive, "sheet").sheet


def both_ways(monkeypatch, xml):
    """In blocks of many sizes, which cut through every tag."""
    found = []
    for size in (*range(190, 260), 2**20):
        monkeypatch.setattr(survey, "_BLOCK", size)
        found.append(surveyed(xml))
    monkeypatch.setattr(survey, "tally", lambda *_: None)
    return found, surveyed(xml)


@pytest.mark.parametrize("cells", PLAIN + OTHERS)
def test_the_survey_is_the_parsers(monkeypatch, cells):
    assert bool(tally(rows(cells).encode(), SHARED)) == (cells in PLAIN)
    unnumbered = "<row><c><v>1234567890123456</v></c></row>"
    xml = rows(PLAIN[0]) + rows(cells, 5) + rows(PLAIN[0], 9, 8) + unnumbered
    found, expected = both_ways(monkeypatch, xml)
    assert all(one == expected for one in found)


def test_text_never_counts_for_less(monkeypatch):
    xml = rows('<c r="A{n}" t="inlineStr"><is><t>é &amp; 字</t></is></c>')
    found, expected = both_ways(monkeypatch, xml)
    assert found[-1].characters >= expected.characters
    assert replace(found[-1], characters=expected.characters) == expected


def test_rows_in_a_comment_do_not_count(monkeypatch):
    xml = f"{rows(PLAIN[0])}<!--{rows(PLAIN[1], 5, 20)}-->"
    found, expected = both_ways(monkeypatch, xml)
    assert expected.written == 4
    assert all(one == expected for one in found)


@pytest.mark.parametrize("cells", BROKEN)
def test_broken_rows_reach_the_parser(cells):
    with pytest.raises(ExpatError):
        surveyed(rows(PLAIN[0]) + rows(cells, 5))


def test_a_string_that_the_workbook_lacks_is_an_error():
    with pytest.raises(LookupError):
        surveyed(rows(PLAIN[0]) + rows('<c r="A{n}" t="s"><v>3</v></c>', 5))
