"""Tells a database's address from a path, without SQLAlchemy and without showing it."""

from __future__ import annotations

import os
import re
from pathlib import Path
from urllib.parse import unquote

PASSWORD_IN_PLAN = (
    "[risk] population holds a password, and a plan is stored with its release. Take it out of "
    "the address, and give it in PGPASSWORD or a password file."
)

_SECRET_KEY = r"(?:pass(?:word|wd)?|pwd|secret|token)\s*="
# Besides `scheme://`, what a slip or `pathlib` makes of one: as a path, a message would show it.
_ADDRESS = re.compile(
    rf"://|^\W*[a-z][\w+]+:/|^(?![a-z]:[\\/]).*:.*@|{_SECRET_KEY}", re.IGNORECASE | re.DOTALL
)
_SQLITE = re.compile(r"sqlite(?:\+pysqlite)?:///(?:file:)?([^?]+)", re.IGNORECASE)


def is_address(table: object) -> bool:
    if not isinstance(table, str | os.PathLike):
        return False
    text = os.fsdecode(table)
    return bool(_ADDRESS.search(text)) and not os.path.lexists(os.path.expanduser(text))


def holds_password(text: str) -> bool:
    if not is_address(text) or _SQLITE.match(text):
        return False
    rest = re.sub(r"^[\w+]+://", "", text)
    return bool(re.search(rf"(?is):.*@|{_SECRET_KEY}", unquote(rest)))


def file_of(table: object) -> Path | None:
    """The path that is given, or that a SQLite address names. None for a server or a frame."""
    if not isinstance(table, str | os.PathLike):
        return None
    if not is_address(table):
        return Path(table)
    match = _SQLITE.match(os.fsdecode(table))
    return Path(unquote(match[1])) if match else None


def without_table(address: str) -> str:
    """The address of the whole database, where this one may end in `?table_name=…`."""
    if not is_address(address):
        return address
    return re.sub(r"(?<=[?&])table_name=[^&@]*(?:&|$)", "", address).removesuffix("?")


def from_folder(home: Path, table: str) -> str:
    """A table that a plan names, with a relative path taken from the plan's folder."""
    if not is_address(table) or os.path.lexists(home / table):
        return str(home / table)
    if (match := _SQLITE.match(table)) is None:
        return table
    folder = Path(str(home).replace("%", "%25").replace("?", "%3F"))
    return f"sqlite:///{folder / match[1]}{table[match.end() :]}"
