"""Turns CSV files into Parquet files of their text, which can then be read in pieces."""

from __future__ import annotations

import gzip
import re
import zlib
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from fairveil.cluster import pieces
from fairveil.cluster.exchange import whole_file
from fairveil.cluster.pieces import Piece, pieces_of
from fairveil.cluster.reading import found_in
from fairveil.errors import InputError
from fairveil.findings import Note
from fairveil.parallel import run_tasks
from fairveil.plan.input import Input
from fairveil.table.reading.decoding import line_at
from fairveil.table.reading.files import read_text_part
from fairveil.table.reading.folders import Part, check_form
from fairveil.table.reading.layout import find_separator
from fairveil.table.reading.limits import long_row
from fairveil.table.reading.records import Records
from fairveil.table.reading.text import Text

# A file of more than this is read in blocks of about this size.
BLOCK_BYTES = 16 * 2**20

_TOTALS = re.compile(rb'(?i)[\s,;|"]*(?:grand )?(?:totals?|sum):?[\s,;|"]')


@dataclass(frozen=True)
class _Converting:
    settings: Input
    scratch: Path
    block_bytes: int
    group_rows: int


def as_pieces(parts: list[Part], settings: Input, scratch: Path) -> tuple[list[Piece], list[str]]:
    """The pieces of any files, and what was decided in reading those that are text."""
    if not parts[0].is_text:
        return pieces_of(parts), []
    converting = _Converting(settings, scratch, BLOCK_BYTES, pieces.ROWS_AT_ONCE // 2)
    found = run_tasks("Reading the text files", _convert, converting, list(enumerate(parts)))
    decisions = list(dict.fromkeys(one for _, told in found for one in told))
    check_form(decisions)
    return pieces_of([block for blocks, _ in found for block in blocks]), decisions


def _convert(converting: _Converting, task: tuple[int, Part]) -> tuple[list[Part], list[str]]:
    (number, part), blocks, decisions = task, list[Part](), list[str]()
    for data, settings, passed in _blocks(part, converting):
        # Lines are counted within a block, so the reader is told what to add.
        where = f"{part.name}, with {passed:,} lines passed over below the header"
        with found_in(where) if passed else nullcontext():
            raw = read_text_part(data, part, settings)
        decisions += [
            Note(one.code, f"{one} Lines are counted in {where}.", one.columns)
            if passed and isinstance(one, Note)
            else one
            for one in raw.decisions
        ]
        table = pa.table({name: _cells(Text.of(text)) for name, text in raw.columns.items()})
        file = converting.scratch / f"text-{number}-{len(blocks)}.parquet"
        with whole_file(file) as partial:
            pq.write_table(table, partial, row_group_size=converting.group_rows)
        blocks.append(replace(part, file=file, is_text=False))
    return blocks, decisions


def _cells(text: Text) -> pa.Array:
    return pc.if_else(text.filled, text.values, None).take(text.codes)


def _chunks(part: Part, size: int) -> Iterator[bytes]:
    with part.named(), part.file.open("rb") as file:
        stream = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
        try:
            while chunk := stream.read(size):
                yield chunk
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise InputError(f"{part.file.name} cannot be unpacked: it is damaged.") from None


def _blocks(part: Part, converting: _Converting) -> Iterator[tuple[bytes, Input, int]]:
    """Whole rows under the file's header, how to read them, and the lines that lay between."""
    settings, chunks = converting.settings, _chunks(part, converting.block_bytes)
    data, ahead = next(chunks, b""), next(chunks, b"")
    if not ahead:
        yield data, settings, 0
        return
    settings = _stated(data, part, settings)
    assert settings.separator
    grammar = Records(b"", settings.separator)
    head = data[: _below_header(data, grammar, settings)]
    data, passed = data[len(head) :], 0
    while True:
        # The last block keeps the rows above its end, by which a footer is told from them.
        following = next(chunks, b"")
        if not following and len(ahead) < converting.block_bytes // 4:
            data, ahead = data + ahead, b""
        later = {"units_row": False} if passed else {}
        if not ahead:
            _refuse_totals(data, part, settings)
            yield head + data, settings.model_copy(update=later), passed
            return
        if not (end := grammar.end_of_whole(data)):
            raise long_row(part.name, limit=converting.block_bytes)
        yield head + data[:end], settings.model_copy(update=later | {"skip_footer": 0}), passed
        passed += line_at(data, end) - 1
        data, ahead = data[end:] + ahead, following


def _stated(data: bytes, part: Part, settings: Input) -> Input:
    """No block may settle for itself what the file's form is."""
    if b"\0" in data:
        raise InputError(
            f"{part.name} is too large to read whole, and is not UTF-8. Save it so, or split it."
        )
    form = {
        "encoding": settings.encoding or "utf-8",
        "separator": settings.separator or find_separator(data, part.name),
        "skip_lines": settings.skip_lines or 0,
    }
    return settings.model_copy(update=form)


def _below_header(data: bytes, grammar: Records, settings: Input) -> int:
    skipped = list(islice(re.finditer(rb"\r\n?|\n", data), settings.skip_lines))
    start = skipped[-1].end() if skipped else 0
    return start if settings.header is False else grammar.end_of_whole(data, start, most=1)


def _refuse_totals(data: bytes, part: Part, settings: Input) -> None:
    """The reader knows a row of totals by its sums, which are not those of one block."""
    last = data.rstrip(b" \t,;|\r\n").replace(b"\r", b"\n").rpartition(b"\n")[2]
    if settings.skip_footer is None and _TOTALS.match(last):
        raise InputError(
            f"The last row of {part.name} could hold totals. Under [input], set skip_footer = 1 "
            "to skip it, or skip_footer = 0 if it is data."
        )
