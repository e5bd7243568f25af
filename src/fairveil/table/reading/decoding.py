"""Turns a text file's bytes into UTF-8."""

from __future__ import annotations

import codecs
import re

from fairveil.errors import InputError

_SAMPLE_BYTES = 100_000


def to_utf8(data: bytes, name: str, encoding: str | None) -> tuple[bytes, str]:
    """The text without a byte order mark, and the encoding that it had."""
    encoding = encoding or _detected(data)
    if encoding is not None:
        try:
            data = data.decode(encoding).encode().removeprefix(codecs.BOM_UTF8)
        except (UnicodeError, LookupError) as error:
            line = line_at(data, getattr(error, "start", 0))
            raise InputError(
                f"{name} is not {encoding} text at line {line:,}. Save it as UTF-8, or name its "
                'encoding under [input], such as encoding = "cp1252".'
            ) from None
    if encoding is None or b"\0" in data:
        raise InputError(
            f"{name} holds binary data, and is neither delimited text nor Parquet. Save the table "
            "as CSV. If it is text, name its encoding under [input]."
        )
    return data, encoding


def _detected(data: bytes) -> str | None:
    # chardet reads only a file's start, and would call it ASCII where the first accent is late.
    telling = re.search(rb"[^\x01-\x7f]", data)
    if telling is None:
        return "utf-8"
    import chardet

    start = max(0, telling.start() - 1000)
    return chardet.detect(data[start : start + _SAMPLE_BYTES])["encoding"]


def line_at(data: bytes, offset: int) -> int:
    ends = data.count(b"\n", 0, offset) + data.count(b"\r", 0, offset)
    return 1 + ends - data.count(b"\r\n", 0, offset)
