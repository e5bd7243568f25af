"""Keeps an address with a password out of messages that repeat a misplaced argument."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stderr
from pathlib import Path
from typing import Any, TextIO

from fairveil.addresses import holds_password


class _Hiding:
    # click writes to a stream's buffer where it finds one.
    buffer = None

    def __init__(self, stream: TextIO, hidden: Sequence[str]) -> None:
        self._stream, self._hidden = stream, hidden

    def write(self, text: str) -> int:
        if isinstance(text, str):
            for one in self._hidden:
                text = text.replace(one, "<address>")
        return self._stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@contextmanager
def passwords_hidden(arguments: Sequence[str]) -> Iterator[None]:
    values = (one.partition("=")[2] if one.startswith("--") else one for one in arguments)
    secret = [one for one in values if holds_password(one)]
    if not secret:
        yield
        return
    spellings = {form for one in secret for form in (one, str(Path(one)))}
    spellings |= {repr(one)[1:-1] for one in spellings}
    stream: Any = _Hiding(sys.stderr, sorted(spellings, key=len, reverse=True))
    with redirect_stderr(stream):
        yield
