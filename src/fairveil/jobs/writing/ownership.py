"""Tells the files that fairveil wrote from a user's, by what an earlier output says of itself."""

from __future__ import annotations

import json
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from fairveil.errors import InputError
from fairveil.table.package import PACKAGE, Package

PUBLIC, PRIVATE, FRONTIER = "public", "private", "frontier"
REPORT, PAGE, PLAN, KEY = "report.json", "report.html", "plan.toml", "key.csv"
PERSONS = "persons.csv"
RESULTS, TRIALS = "results.csv", "trials.csv"
FRONTIER_MARK, DEMO_MARK = ".fairveil", ".fairveil-demo"

_PARTS = "part-*.parquet"
_STARTER = b"# A starter plan"
# A file manager leaves these in any folder that is looked at.
_LITTER = (".DS_Store", "Thumbs.db", "desktop.ini")
_UNREADABLE = (OSError, ValueError, LookupError, TypeError, RecursionError)


def reported(folder: Path, only: str | None = None) -> set[Path]:
    """The files of the output whose report lies in `folder`, if that is of the kind `only`."""
    with suppress(*_UNREADABLE):
        if not (folder / REPORT).is_file():
            return set()
        report = json.loads((folder / REPORT).read_bytes())
        kind, names = report["kind"], [REPORT, PAGE]
        if kind == "release":
            hashed = [name.partition("/") for name in report["provenance"]["hashes"]]
            names += [PLAN, DEMO_MARK, *(name for place, _, name in hashed if place == PRIVATE)]
            names += [f"../{PUBLIC}/{name}" for place, _, name in hashed if place == PUBLIC]
        elif kind == "tune":
            names += [TRIALS, f"{FRONTIER}/{FRONTIER_MARK}", *[PLAN] * report["passed"]]
            names += [f"{FRONTIER}/{frontier_name(index)}" for index in report["frontier"]]
        elif kind == "assess":
            names.append(RESULTS)
        elif kind not in ("verify", "metrics", "attack"):
            return set()
        if isinstance(report["format"], int) and only in (None, kind):
            return {folder.parent / n[3:] if n.startswith("../") else folder / n for n in names}
    return set()


def frontier_name(index: int) -> str:
    return f"trial-{index + 1}.toml"


def released(out: Path) -> set[Path]:
    """A release's files. Either folder may have been moved away, so each speaks for itself."""
    files = reported(out / PRIVATE, "release")
    with suppress(InputError):
        tables = [n for one in Package.read(out / PUBLIC / PACKAGE).tables for n in one.files]
        files |= {out / PUBLIC / name for name in (*tables, "README.md", PACKAGE)}
        files |= {part for name in tables for part in (out / PUBLIC / name).glob(_PARTS)}
    return files


def starts_with(file: Path, text: bytes) -> bool:
    with suppress(OSError):
        if file.is_file():
            with file.open("rb") as opened:
                return opened.read(len(text)) == text
    return False


def is_starter(file: Path) -> bool:
    return starts_with(file, _STARTER)


def stranger(entry: Path, ours: Collection[Path]) -> Path | None:
    """The first thing at or under `entry` that fairveil did not write. It writes no links."""
    if entry.is_symlink():
        return entry
    if entry.is_dir():
        return next(filter(None, (stranger(one, ours) for one in sorted(entry.iterdir()))), None)
    return None if entry in ours or entry.name in _LITTER else entry
