"""Arguments that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, TypeVar

from typer import Argument, Option

from fairveil.errors import InputError

# A table is a str, as a Path would drop a slash from a database's address.
Table = Annotated[
    str, Argument(help="The source: a file or a database's address.", show_default=False)
]
File = Annotated[str, Argument(help="A table, whoever made it.", show_default=False)]
PlanFile = Annotated[Path, Option("--plan", help="The plan, a TOML file.", show_default=False)]
Out = Annotated[Path, Option(help="The folder to write to.")]
ReportOut = Annotated[Path | None, Option("--out", help="Write the report to this folder.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object and no summary.")]
Force = Annotated[bool, Option("--force", help="Replace an earlier output.")]
Seed = Annotated[int | None, Option(min=0, help="Repeat a run exactly.")]
Key = Annotated[str | None, Option(help="The release's private/key.csv.")]
Scheduler = Annotated[str | None, Option(help="Run on Dask: local, or a scheduler's address.")]
Jobs = Annotated[
    int | None, Option(min=1, help="How many processes; by default, all cores for large work.")
]

T = TypeVar("T")


def split_list(option: str, text: str | None, read: Callable[[str], T]) -> list[T] | None:
    try:
        return None if text is None else [read(part) for part in text.split(",") if part.strip()]
    except ValueError:
        kind = "whole numbers" if read is int else "numbers"
        raise InputError(f"{option} takes {kind} with commas between them.") from None
