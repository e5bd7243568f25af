"""A database's tables and keys, and which table a name means."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from fairveil.errors import InputError, nearest
from fairveil.table.kinds import caseless

_MOST_LISTED = 40


@dataclass(frozen=True)
class Relation:
    """A table or a view. `label` is its name, after its schema's unless that is the default."""

    schema: str | None
    name: str
    label: str
    view: bool = False

    @property
    def qualified(self) -> str:
        return f"{self.schema}.{self.name}" if self.schema else self.name


@dataclass(frozen=True)
class ForeignKey:
    """Its `columns` point at the columns `referred` of the table whose label is `table`."""

    columns: tuple[str, ...]
    table: str
    referred: tuple[str, ...]


@dataclass(frozen=True)
class Layout:
    width: int
    primary_key: tuple[str, ...]
    foreign_keys: tuple[ForeignKey, ...]


def only_table(relations: Sequence[Relation]) -> Relation | None:
    tables = [one for one in relations if not one.view] or relations
    return tables[0] if len(tables) == 1 else None


def meant_by(name: str, relations: Sequence[Relation]) -> list[Relation]:
    """An exact name wins over one that differs in case."""
    exact = [one for one in relations if name in (one.label, one.qualified)]
    return exact or [
        one for one in relations if caseless(name) in (caseless(one.label), caseless(one.qualified))
    ]


def chosen(name: str | None, relations: Sequence[Relation], database: str) -> Relation:
    if not relations:
        raise InputError(f"There are no tables in {database}.")
    labels = [one.label for one in relations]
    listed = ", ".join(map(repr, labels[:_MOST_LISTED]))
    if len(labels) > _MOST_LISTED:
        listed += " and others, which `fairveil inspect` lists"
    if name is None:
        if only := only_table(relations):
            return only
        raise InputError(
            f"There are several tables in {database}: {listed}. Name one with --table-name or "
            "[input] table_name. For a second table, such as a control or a population, end its "
            "address with ?table_name=NAME, as in sqlite:///file.db?table_name=NAME."
        )
    found = meant_by(name, relations)
    if len(found) > 1:
        raise InputError(
            f"{name!r} could mean {len(found)} tables in {database}. Spell it as the database "
            f"does, or use [input] query. It has {listed}."
        )
    if not found:
        meant = nearest(name, labels)
        hint = f"Did you mean {meant!r}? " if meant else ""
        raise InputError(f"There is no table {name!r} in {database}. {hint}It has {listed}.")
    return found[0]
