"""What inspecting a table finds. Nothing here holds a person's value."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

from fairveil.privacy.roles.settling import Settlement
from fairveil.table.reading.database.catalog import ForeignKey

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
    survey_weight: bool = False
    """It seems to say how many people of a population each row stands for."""
    household: bool = False
    """It seems to identify a household or a family."""
    unclear: bool = False
    """Its meaning was not recognized, and it is coarse enough that an outsider might know it."""


@dataclass(frozen=True)
class Plausible:
    """The risk if an outsider knew the unclear columns as well as the quasi-identifiers."""

    added: tuple[str, ...]
    unique_rows: int
    unique_share: float
    prosecutor_mean: float


@dataclass(frozen=True)
class TableEntry:
    """A table or a view of a database. `columns` is their number."""

    name: str
    view: bool
    columns: int
    primary_key: tuple[str, ...]
    foreign_keys: tuple[ForeignKey, ...]
    unreadable: str | None = field(default=None, metadata={"json": False})
    """Why it cannot be read beside the main table."""


@dataclass(frozen=True)
class RelatedGuess:
    """A table whose foreign key `person` points at the main one. `name` is its name in the plan."""

    name: str
    table_name: str
    person: str
    rows: int
    most_rows: int
    """Of one person."""
    people: int
    columns: tuple[ColumnGuess, ...]
    doubts: dict[str, str]
    input: dict[str, Any] = field(metadata={"json": False})
    settlement: Settlement = field(metadata={"json": False})


@dataclass(frozen=True)
class Inspection:
    """A table as it is today. The risks are None where no quasi-identifier was found.

    Of a database with no table named, it has `tables` and no `columns`.
    """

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
    plausible: Plausible | None = None
    """None where no column is unclear."""
    person: str | None = None
    """The column by which people are counted. A row is unique if only its own person matches it."""
    settled: dict[str, str] = field(default_factory=dict)
    """How the starter plan settles some of the doubts. The columns are guessed as so read."""
    tables: tuple[TableEntry, ...] = ()
    related: tuple[RelatedGuess, ...] = ()
    not_followed: dict[str, str] = field(default_factory=dict)
    """The tables that lead to this one and that the starter plan leaves out, and why."""
