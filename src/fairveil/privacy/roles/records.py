"""What inspecting a table finds. Nothing here holds a person's value."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

ColumnType = Literal["number", "category", "date", "text"]
Role = Literal["identifier", "quasi", "sensitive", "keep", "withhold"]


@dataclass(frozen=True)
class ColumnGuess:
    """One column: what it holds, the role that it probably plays, and why."""

    name: str
    type: ColumnType
    missing: int
    distinct: int
    """Missing is not counted."""
    role: Role
    protected: bool
    reason: str
    categorical: bool
    """It holds numbers that look like codes."""
    placeholders: tuple[str, ...]
    """Well-known spellings of "missing" that occur in it. `missing` does not count them."""
    looks_like: str | None = None
    """Its kind, if it looks like an identifier that Safe Harbor removes, or like free text."""
    person: bool = False
    """It seems to identify a person, and some people have several rows."""


@dataclass(frozen=True)
class Inspection:
    """A table as it is today. The risks are None where no quasi-identifier was found."""

    rows: int
    columns: tuple[ColumnGuess, ...]
    reading: tuple[str, ...]
    doubts: dict[str, str]
    quasi: tuple[str, ...]
    unique_rows: int
    unique_share: float
    prosecutor_max: float | None
    prosecutor_mean: float | None
    starter_plan: str
