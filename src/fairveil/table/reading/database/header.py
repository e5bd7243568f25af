"""Knows a SQLite file by its first bytes."""

from __future__ import annotations

import os
from pathlib import Path

MAGIC = b"SQLite format 3\0"

# The files that a snapshot has open. Closing any handle on a file drops all of the process's POSIX
# locks on it, which would let a writer in, so these are not opened again.
held: list[tuple[int, int]] = []


def identity(path: Path) -> tuple[int, int]:
    found = path.stat()
    return found.st_dev, found.st_ino


def is_sqlite(path: Path) -> bool:
    path = Path(os.path.expanduser(path))
    try:
        if not path.is_file():
            return False
        if identity(path) in held:
            return True
        with path.open("rb") as file:
            return file.read(len(MAGIC)) == MAGIC
    except OSError:
        return False
