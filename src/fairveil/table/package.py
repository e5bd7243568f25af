"""Reads the column types and hierarchy labels that a release's `datapackage.json` records."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass
from pathlib import Path

from fairveil.errors import InputError
from fairveil.table.cells import Labels
from fairveil.table.kinds import Kind

PACKAGE = "datapackage.json"


@dataclass(frozen=True)
class Package:
    file: str
    types: dict[str, Kind]
    roles: dict[str, str]
    labels: dict[str, Labels]

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Package:
        try:
            resources = json.loads(Path(path).read_text(encoding="utf-8"))["resources"]
            fields = {
                field["fairveil"].get("name", field["name"]): field["fairveil"]
                for resource in resources
                for field in resource["schema"]["fields"]
            }
            return cls(
                file=resources[0]["path"],
                types={name: field["type"] for name, field in fields.items()},
                roles={name: field["role"] for name, field in fields.items()},
                labels={name: field["labels"] for name, field in fields.items()},
            )
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from None
        except (ValueError, LookupError, TypeError, AttributeError):
            raise InputError(f"{path} is not the {PACKAGE} of a fairveil release.") from None

    @classmethod
    def beside(cls, table: str | os.PathLike[str]) -> Package | None:
        """The package of `table`, if that is the data file of one of our releases."""
        try:
            package = cls.read(Path(table).parent / PACKAGE)
        except InputError:
            return None
        return package if package.file == Path(table).name else None
