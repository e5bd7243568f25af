"""The keys of a plan that name a file or a database. The page guards exactly these."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

from fairveil.addresses import from_folder


class NamedFile(NamedTuple):
    """`holder[key]` is its path."""

    kind: Literal["hierarchy", "population", "related table", "catalog"]
    holder: dict[str, Any]
    key: str

    @property
    def path(self) -> str:
        return str(self.holder[self.key])

    def from_plan_in(self, home: Path) -> str:
        """A catalog's path is from its table's folder, and the others are from the plan's."""
        if self.kind == "population":
            return from_folder(home, self.path) if self.path else self.path
        if self.kind == "related table":
            return self.path if "://" in self.path else str(home / os.path.expanduser(self.path))
        return self.path if self.kind == "catalog" else str(home / self.path)


def files_named(keys: dict[str, Any]) -> list[NamedFile]:
    """`keys` are as `Plan.to_dict` spells them."""
    return [file for file in _places(keys) if file.key in file.holder]


def _places(keys: dict[str, Any]) -> Iterator[NamedFile]:
    related = list(keys.get("tables", {}).values())
    for section in (keys.get("columns", {}), *related):
        trees = section.get("hierarchies", {})
        yield from (NamedFile("hierarchy", trees, name) for name in trees)
    yield from (NamedFile("catalog", one.get("input", {}), "catalog") for one in (keys, *related))
    yield from (NamedFile("related table", table, "source") for table in related)
    yield NamedFile("population", keys.get("risk", {}), "population")
