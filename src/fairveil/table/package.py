"""Reads the column types and hierarchy labels that a release's `datapackage.json` records."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from fairveil.errors import InputError
from fairveil.table.cells import Labels
from fairveil.table.kinds import Kind

PACKAGE = "datapackage.json"
PACKAGE_FORMAT = 1


@dataclass(frozen=True)
class Package:
    """`files` has the data file, and then anatomy's table of sensitive values.

    Each of the `related` tables has a package of its own, as their columns may share names.
    """

    files: tuple[str, ...]
    types: dict[str, Kind]
    roles: dict[str, str]
    labels: dict[str, Labels]
    related: dict[str, Package] = field(default_factory=dict)

    @property
    def tables(self) -> list[Package]:
        return [self, *self.related.values()]

    @property
    def text(self) -> list[str]:
        """The columns that are text, however like numbers or dates their cells look."""
        return [n for n, kind in self.types.items() if kind == "category" or self.labels[n]]

    @property
    def weights(self) -> str | None:
        return next((name for name, role in self.roles.items() if role == "weight"), None)

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Package:
        package = _ours(Path(path))
        if package is None:
            raise InputError(f"{path} is not the {PACKAGE} of a fairveil release.")
        return package

    @classmethod
    def beside(cls, table: str | os.PathLike[str]) -> Package | None:
        """The package of `table`, if that is the data file of one of our releases."""
        path = _absolute(table)
        return next((one for one in _in_folder(path.parent) if one.files[0] == path.name), None)

    @classmethod
    def describing(cls, table: str | os.PathLike[str]) -> Package | None:
        """The package of any table of one of our releases, or of one part of a Parquet folder."""
        path = _absolute(table)
        if path.suffix == path.parent.suffix == ".parquet":
            path = path.parent
        return next((one for one in _in_folder(path.parent) if path.name in one.files), None)


def _absolute(table: str | os.PathLike[str]) -> Path:
    return Path(os.path.abspath(os.path.expanduser(table)))


def _in_folder(folder: Path) -> list[Package]:
    package = _ours(folder / PACKAGE) if os.path.isfile(folder / PACKAGE) else None
    return package.tables if package else []


def _ours(path: Path) -> Package | None:
    """None for another tool's package. One that cannot be read may be ours, so it is refused."""
    try:
        keys = json.loads(path.read_bytes())
        if not isinstance(keys, dict) or "fairveil" not in keys:
            return None
        stated = keys["fairveil"]["format"]
        if stated == PACKAGE_FORMAT:
            names, resources = keys["fairveil"].get("tables", {}), keys["resources"]
            related = {
                n: _parsed([one for one in resources if one["name"] == n.lower()]) for n in names
            }
            own = [one for one in resources if one.get("name") not in map(str.lower, names)]
            return replace(_parsed(own), related=related)
        if not stated > PACKAGE_FORMAT:
            raise ValueError
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise InputError(
            f"{path} is damaged, and a release cannot be read without it. Get a new copy. If it "
            "is not of a fairveil release, move it out of the table's folder."
        ) from None
    raise InputError(
        f"{path} has format {stated}, which needs a newer fairveil: this one reads format "
        f"{PACKAGE_FORMAT}. Upgrade it."
    )


def _role(column: Any) -> str:
    """Whatever its role in the plan, a pseudonym is no more a feature than an identifier is."""
    return "identifier" if column.get("treated", {}).get("pseudonym") else column["role"]


def _parsed(resources: Any) -> Package:
    first, *others = (resource["path"] for resource in resources)
    fields = {
        column["fairveil"].get("name", column["name"]): column["fairveil"]
        for resource in resources
        for column in resource["schema"]["fields"]
    }
    return TypeAdapter(Package).validate_python(
        {
            "files": (first, *others),
            "types": {name: column["type"] for name, column in fields.items()},
            "roles": {name: _role(column) for name, column in fields.items()},
            "labels": {name: column["labels"] for name, column in fields.items()},
        }
    )
