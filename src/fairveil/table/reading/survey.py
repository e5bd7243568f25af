"""A pass over a workbook's XML, for its size and for what calamine does not tell.

calamine sets aside memory for every cell up to the last, and ends the process if there is none.
It also gives error cells and formulas with no value as empty, and rounds long whole numbers.
"""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Self
from xml.etree import ElementTree
from xml.parsers import expat
from zipfile import ZipFile

import numpy as np

from fairveil.arrays import Indexes
from fairveil.table.reading.plain_rows import tally

_DIGITS = "0123456789"
_ROW_END = b"</row>"
_BLOCK = 2**20


@dataclass
class Survey:
    """What one sheet holds. Rows and columns count from 1."""

    rows: int = 0
    columns: int = 0
    written: int = 0
    characters: int = 0
    errors: int = 0
    unworked_row: int | None = None
    long_numbers: dict[tuple[int, int], str] = field(default_factory=dict)

    def add(self, row: int, column: int, characters: int) -> None:
        if row > self.rows:
            self.rows = row
        if column > self.columns:
            self.columns = column
        self.written += 1
        self.characters += characters

    def add_number(self, row: int, column: int, spelled: str) -> None:
        if len(spelled) > 15 and re.fullmatch(r"-?[0-9]{16,}", spelled):
            self.long_numbers[row, column] = spelled


def survey_workbook(
    archive: ZipFile, choose: Callable[[list[str]], str]
) -> tuple[str, dict[str, Survey]]:
    """The sheet chosen among those that hold anything, and each sheet that calamine will load."""
    if "content.xml" in archive.namelist():
        surveys = _OpenDocument().read(archive, "content.xml").sheets
        return choose([title for title in surveys if surveys[title].written]), surveys
    parts = {name.lower().replace("\\", "/"): name for name in archive.namelist()}
    shared = _SharedStrings()
    if "xl/sharedstrings.xml" in parts:
        shared.read(archive, parts["xl/sharedstrings.xml"])
    links = ElementTree.fromstring(archive.read(parts["xl/_rels/workbook.xml.rels"]))
    targets = {link.attrib["Id"]: link.attrib["Target"].lower() for link in links}
    sheets = {}
    for sheet in ElementTree.fromstring(archive.read(parts["xl/workbook.xml"])).iterfind(
        ".//{*}sheet"
    ):
        for key, link in sheet.items():
            if key.endswith("}id") and link in targets:
                target = targets[link].removeprefix("/").removeprefix("xl/")
                sheets[sheet.attrib["name"]] = parts[f"xl/{target}"]

    lengths = np.array(shared.lengths, dtype=np.intp)

    def survey(title: str, whole: bool) -> Survey:
        scanner = _Worksheet(lengths)
        return scanner.read(
            archive, sheets[title], lambda: not whole and scanner.sheet.written > 0
        ).sheet

    title = choose([title for title in sheets if survey(title, whole=False).written])
    return title, {title: survey(title, whole=True)}


class _Scanner(ABC):
    text = ""
    length = 0

    def read(self, archive: ZipFile, part: str, enough: Callable[[], bool] = bool) -> Self:
        self.parser = parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler = self.start
        parser.EndElementHandler = self.end
        parser.CharacterDataHandler = self.characters
        with archive.open(part) as stream:
            while block := stream.read(_BLOCK):
                self.feed(block)
                if enough():
                    return self
        parser.Parse(b"", True)
        return self

    def feed(self, xml: bytes) -> None:
        self.parser.Parse(xml)

    @abstractmethod
    def start(self, tag: str, attributes: dict[str, str]) -> None: ...

    @abstractmethod
    def end(self, tag: str) -> None: ...

    def characters(self, text: str) -> None:
        self.length += len(text)
        # Only short text is looked at, and it may arrive in two parts.
        self.text = self.text[-400:] + text


class _SharedStrings(_Scanner):
    def __init__(self) -> None:
        self.lengths: list[int] = []

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if _local(tag) == "si":
            self.length = 0

    def end(self, tag: str) -> None:
        if _local(tag) == "si":
            self.lengths.append(self.length)


class _Worksheet(_Scanner):
    def __init__(self, shared: Indexes) -> None:
        self.sheet, self.shared = Survey(), shared
        self.row = self.column = 0
        self.kind, self.formula, self.valued = "n", False, False
        # In bytes given to the parser: how many there were, and where a row's end tag last began.
        self.parsed, self.row_end = 0, -1

    def feed(self, xml: bytes) -> None:
        """The parser takes the rows that a block cuts through, and any block that is not plain."""
        head, mark, rest = xml.partition(_ROW_END)
        self._parse(head + mark)
        # Only the parser knows that this was a tag, and not part of a comment, say.
        between_rows = self.row_end == self.parsed - len(_ROW_END)
        end = rest.rfind(_ROW_END) + len(_ROW_END)
        if between_rows and (plain := tally(rest[:end], self.shared)):
            sheet, self.row, rest = self.sheet, plain.last_row, rest[end:]
            sheet.rows = max(sheet.rows, plain.rows)
            sheet.columns = max(sheet.columns, plain.columns)
            sheet.written += plain.written
            sheet.characters += plain.characters
            sheet.errors += plain.errors
        self._parse(rest)

    def _parse(self, xml: bytes) -> None:
        self.parser.Parse(xml)
        self.parsed += len(xml)

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        tag = _local(tag)
        self.text, self.length = "", 0
        if tag == "c":
            self.kind, self.formula, self.valued = attributes.get("t", "n"), False, False
            if address := attributes.get("r"):
                letters = address.rstrip(_DIGITS)
                self.row, self.column = int(address[len(letters) :]), _column_number(letters)
            else:
                self.column += 1
        elif tag == "row":
            self.row, self.column = int(attributes.get("r", self.row + 1)), 0
        elif tag == "f":
            self.formula = True

    def end(self, tag: str) -> None:
        tag = _local(tag)
        if tag == "is" or (tag == "v" and (self.length or self.kind != "n")):
            self.valued = True
            if self.kind == "s" and self.length:
                self.length = int(self.shared[int(self.text)])
            elif self.kind == "n":
                self.sheet.add_number(self.row, self.column, self.text)
            self.sheet.errors += self.kind == "e"
            self.sheet.add(self.row, self.column, self.length)
        elif tag == "c" and self.formula and not self.valued:
            self.sheet.unworked_row = self.sheet.unworked_row or self.row
        elif tag == "row":
            self.row_end = self.parser.CurrentByteIndex


class _OpenDocument(_Scanner):
    def __init__(self) -> None:
        self.sheets: dict[str, Survey] = {}
        self.sheet = Survey()
        self.row = self.column = 0
        self.height = 1
        self.cell: dict[str, str] = {}

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "table:table":
            self.sheet = self.sheets.setdefault(attributes.get("table:name", ""), Survey())
            self.row = 0
        elif tag == "table:table-row":
            self.height = int(attributes.get("table:number-rows-repeated", 1))
            self.row, self.column = self.row + self.height, 0
        elif tag.endswith("table-cell"):
            self.cell, self.length = attributes, len(attributes.get("office:string-value", ""))
        elif tag == "text:s":
            self.length += int(attributes.get("text:c", 1))

    def end(self, tag: str) -> None:
        if not tag.endswith("table-cell"):
            return
        width = int(self.cell.get("table:number-columns-repeated", 1))
        self.column += width
        if any(key.startswith("office:") for key in self.cell):
            self.sheet.add(self.row, self.column, self.length * width * self.height)
            self.sheet.errors += (self.cell.get("calcext:value-type") == "error") * width
            if width == self.height == 1:
                self.sheet.add_number(self.row, self.column, self.cell.get("office:value", ""))
        elif "table:formula" in self.cell and not self.length:
            self.sheet.unworked_row = self.sheet.unworked_row or self.row


@cache
def _local(tag: str) -> str:
    return tag.rpartition(":")[2]


@cache
def _column_number(letters: str) -> int:
    if len(letters) > 10:
        raise ValueError("not a cell's address")
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(letters.upper()[::-1]))
