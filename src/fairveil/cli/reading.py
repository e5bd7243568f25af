"""The plan's `[input]` settings, as options of every command that reads a table."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from fairveil.errors import InputError, refuse

if TYPE_CHECKING:
    from fairveil.plan import PlanAt

Settings = dict[str, Any]

OPTIONS: dict[str, Any] = {
    "sheet": Annotated[str | None, Option(metavar="NAME", help="Which sheet of a workbook.")],
    "table_name": Annotated[
        str | None, Option(metavar="NAME", help="Which table or view of a database.")
    ],
    "query": Annotated[str | None, Option(metavar="SQL", help="A SELECT, in place of a table.")],
    "encoding": Annotated[str | None, Option(metavar="NAME", help="Such as utf-8 or cp1252.")],
    "separator": Annotated[
        str | None, Option(metavar="NAME", help="comma, semicolon, tab, bar or space.")
    ],
    "skip_lines": Annotated[int | None, Option(metavar="N", help="Lines above the header.")],
    "skip_footer": Annotated[int | None, Option(metavar="N", help="Lines under the table.")],
    "header": Annotated[
        bool | None, Option("--header/--no-header", help="Whether the first line names columns.")
    ],
    "units_row": Annotated[
        bool | None,
        Option("--units-row/--no-units-row", help="Whether to skip units under the header."),
    ],
    "labels": Annotated[
        bool | None,
        Option("--labels/--no-labels", help="Read SPSS, Stata and SAS codes as their labels."),
    ],
    "catalog": Annotated[
        str | None, Option(metavar="FILE", help="SAS value labels, from the table's folder.")
    ],
    "decimal": Annotated[str | None, Option(metavar="MARK", help="The decimal mark: . or ,")],
    "day_first": Annotated[
        bool | None, Option("--day-first/--month-first", help="How to read 01/02/2020.")
    ],
    "latest_year": Annotated[
        int | None, Option(metavar="YEAR", help="The latest year that two digits can mean.")
    ],
    "dates": Annotated[
        list[str] | None,
        Option(
            metavar="COLUMN=true|false|DAY",
            help="Whether its numbers are dates, or days from DAY. Repeatable; or just false.",
        ),
    ],
    "mixed": Annotated[
        str | None, Option(metavar="text|missing", help="For entries such as >89 among numbers.")
    ],
    "case": Annotated[str | None, Option(metavar="merge|keep", help="For Male beside male.")],
}


def reads_table(command: Callable[..., None]) -> Callable[..., None]:
    """Show the command's `settings` parameter as `OPTIONS`, and pass it those that were given."""

    @functools.wraps(command)
    def with_options(**arguments: Any) -> None:
        given = {key: value for key in OPTIONS if (value := arguments.pop(key)) is not None}
        if dates := given.pop("dates", None):
            given["dates"] = _dates(dates)
        command(**arguments, settings=_checked(given))

    own = [p for p in inspect.signature(command).parameters.values() if p.name != "settings"]
    added = [
        inspect.Parameter(key, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=option)
        for key, option in OPTIONS.items()
    ]
    with_options.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
    with_options.__annotations__ = {p.name: p.annotation for p in (*own, *added)}
    return with_options


def _dates(entries: list[str]) -> dict[str, str | bool] | bool:
    truth = {"true": True, "false": False}
    if [entry.lower() for entry in entries] == ["false"]:
        return False
    dates: dict[str, str | bool] = {}
    for entry in entries:
        column, _, said = entry.rpartition("=")
        if not column:
            raise InputError("--dates takes COLUMN=true, COLUMN=false or COLUMN=1960-01-01.")
        dates[column] = truth.get(said.strip().lower(), said.strip())
    return dates


def _checked(settings: Settings) -> Settings:
    from pydantic import ValidationError

    from fairveil.plan.input import Input
    from fairveil.plan.messages import reason

    try:
        Input.model_validate(settings)
    except ValidationError as error:
        problems = {str(one["loc"][0]).replace("_", "-"): one for one in reversed(error.errors())}
        refuse(f"--{name} {reason(one['msg'])}." for name, one in reversed(problems.items()))
    return settings


def plan_with(path: Path, settings: Settings) -> "PlanAt":
    """The job reads the plan, so that it knows the file, and can list all of its mistakes."""
    from fairveil.plan import PlanAt

    return PlanAt(path, settings)
