"""Turns a text file's bytes into UTF-8."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator

from fairveil.errors import InputError
from fairveil.table.reading.doubts import Doubt

_SAMPLE_BYTES = 100_000


def to_utf8(data: bytes, name: str, encoding: str | None) -> tuple[bytes, str]:
    """The text without a byte order mark, and the encoding that it had."""
    encoding = encoding or _detected(data)
    if encoding is not None:
        try:
            data = data.decode(encoding).encode().removeprefix(codecs.BOM_UTF8)
        except (UnicodeError, LookupError) as error:
            line = line_at(data, getattr(error, "start", 0))
            cause = f"{name} is not {encoding} text at line {line:,}."
            advice = (
                'Save it as UTF-8, or name its encoding under [input], such as encoding = "cp1252".'
            )
            raise InputError(Doubt(cause, advice, "encoding")) from None
    if encoding is None or b"\0" in data:
        raise InputError(
            f"{name} holds binary data, and is neither delimited text nor Parquet. Save the table "
            "as CSV. If it is text, name its encoding under [input]."
        )
    return data, encoding


def _detected(data: bytes) -> str | None:
    # chardet reads only a file's start, and would call it ASCII where the first accent is late.
    if data.isascii() and b"\0" not in data:
        return "utf-8"
    import chardet

    telling = re.search(rb"[^\x01-\x7f]", data)
    assert telling is not None
    start = max(0, telling.start() - 1000)
    return chardet.detect(data[start : start + _SAMPLE_BYTES])["encoding"]


def is_guess(encoding: str) -> bool:
    return not encoding.lower().startswith("utf")


def marked_encoding(data: bytes, has_header: bool) -> str | None:
    """By a byte order mark, or by the NUL that UTF-16 puts in a header's first letter."""
    for encoding in ("utf-8", "utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be"):
        if data.startswith("\ufeff".encode(encoding)):
            return encoding
    if has_header and b"\0" in data[:2]:
        return "utf-16-le" if data[0] else "utf-16-be"
    return None


def encodings_of(line: bytes) -> Iterator[str]:
    """What one line may be in, likeliest first."""
    if recoded(line, "utf-8") == line:
        yield "utf-8"
        return
    yield "cp1252"
    if detected := _detected(line):
        yield detected


def recoded(data: bytes, encoding: str) -> bytes:
    """As UTF-8, with U+FFFD for bytes that do not fit."""
    return data.decode(encoding, "replace").encode(errors="replace")


def by_line(data: bytes) -> tuple[bytes, int | None]:
    """As UTF-8, with each line that is not taken for Excel's cp1252; and the first such line."""
    try:
        data.decode()
    except UnicodeDecodeError as error:
        lines = (recoded(line, next(encodings_of(line))) for line in data.splitlines(keepends=True))
        return b"".join(lines), line_at(data, error.start)
    return data, None


def line_at(data: bytes, offset: int) -> int:
    ends = data.count(b"\n", 0, offset) + data.count(b"\r", 0, offset)
    return 1 + ends - data.count(b"\r\n", 0, offset)
