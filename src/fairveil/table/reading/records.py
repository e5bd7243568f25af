"""The grammar of delimited text: where quotes open and close, and where records start."""

from __future__ import annotations

import re
from collections.abc import Iterator

from fairveil.errors import InputError
from fairveil.table.reading.decoding import line_at

_QUOTED = rb'"(?:[^"]++|"")*+"'


class Records:
    """The text from one line of a file on. Its quotes are checked, as pyarrow forgives them."""

    def __init__(self, data: bytes, separator: str, first_line: int = 1) -> None:
        self.separator = separator
        self._first_line = first_line
        self._stop = stop = re.escape(separator.encode()) + rb"\r\n"
        self._opening = rb"(?<![^%b])" % stop
        self._closing = rb"(?![^%b])" % stop
        self.data = self.unpadded(data)
        # A quote inside a value, as in 5'11", is an ordinary character.
        self._quoting = rb'%b%b%b|(?<=[^%b])"' % (self._opening, _QUOTED, self._closing, stop)

    def unpadded(self, data: bytes) -> bytes:
        """Without the spaces round quoted values."""
        if self.separator == " " or not (b' "' in data or b'" ' in data):
            return data
        return re.sub(rb"%b *+(%b) *+%b" % (self._opening, _QUOTED, self._closing), rb"\1", data)

    def check_quotes(self, name: str, start: int) -> None:
        if self.data.find(b'"', start) < 0:
            return
        sound = re.compile(rb'(?:[^"]++|%b)*+' % self._quoting).match(self.data, start)
        if sound and sound.end() < len(self.data):
            raise InputError(
                f"In {name}, a quote that opens on line {self.line(sound.end()):,} is not closed "
                'at the end of its value. Close it, and write a quote inside a value as "".'
            )

    def line(self, offset: int) -> int:
        return self._first_line - 1 + line_at(self.data, offset)

    def scan(self, start: int = 0) -> Iterator[re.Match[bytes]]:
        """Each record, in group 1; the match takes in its line end."""
        record = rb'(?!\Z)((?:[^"\r\n]++|%b|")*+)(?:\r\n?|\n|\Z)' % self._quoting
        return re.compile(record).finditer(self.data, start)

    def end_of_whole(self, data: bytes, start: int = 0, most: int | None = None) -> int:
        """Where the last record ends that is whole in `data`, which may stop anywhere."""
        record = rb'(?:[^"\r\n]++|%b)*+(?:\r\n|\r(?!\Z)|\n)' % self._quoting
        times = b"*+" if most is None else b"{0,%d}+" % most
        found = re.compile(rb"(?:%b)%b" % (record, times)).match(data, start)
        return found.end() if found else start

    def fields(self, record: bytes) -> list[bytes]:
        """A record's fields as they are written, with their quotes."""
        field = rb"%b(?:%b%b|[^%b]*+)" % (self._opening, _QUOTED, self._closing, self._stop)
        return [match[0] for match in re.finditer(field, record)]


def is_quoted(field: bytes) -> bool:
    return re.fullmatch(_QUOTED, field) is not None


def unquoted(field: bytes) -> str:
    return (field[1:-1].replace(b'""', b'"') if is_quoted(field) else field).decode()
