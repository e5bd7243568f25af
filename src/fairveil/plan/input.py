"""The `[input]` section: settings that settle what a file leaves ambiguous."""

from __future__ import annotations

import datetime as dt
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator

from fairveil.plan.base import Section
from fairveil.plan.sections import Word

SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "bar": "|", "space": " "}


def _character(value: Any) -> Any:
    return SEPARATORS.get(value.lower(), value) if isinstance(value, str) else value


def _day_zero(value: Any) -> Any:
    """TOML reads a date without quotes as a date."""
    if isinstance(value, bool):
        return value
    try:
        return str(dt.date.fromisoformat(str(value) if isinstance(value, dt.date) else value))
    except (TypeError, ValueError):
        raise ValueError('should be true, false, or a day 0 such as "1960-01-01"') from None


Dated = Annotated[bool | str, BeforeValidator(_day_zero)]


class Input(Section):
    """A setting that is absent is worked out from the table, where the table shows it."""

    encoding: str | None = None
    separator: Annotated[Literal[",", ";", "\t", "|", " "], BeforeValidator(_character)] | None = (
        None
    )
    sheet: str | None = None
    table_name: str | None = Field(default=None, min_length=1)
    query: str | None = Field(default=None, min_length=1)
    skip_lines: int | None = Field(default=None, ge=0, le=10**12)
    skip_footer: int | None = Field(default=None, ge=0, le=10**12)
    header: bool | None = None
    units_row: bool | None = None
    labels: bool | None = None
    catalog: str | None = None
    decimal: Literal[".", ","] | None = None
    day_first: bool | None = None
    latest_year: int | None = Field(default=None, ge=100, le=9999)
    # Whether a column's numbers are dates. A date says that they count days from it.
    dates: dict[str, Dated] | Literal[False] | None = None
    mixed: Annotated[Literal["text", "missing"], Word] | None = None
    case: Annotated[Literal["keep", "merge"], Word] | None = None

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            "a".encode("utf-8" if name is None else name)
        except (LookupError, ValueError):
            raise ValueError('should name an encoding, such as "utf-8" or "cp1252"') from None
        return name


# A plan's [input] describes the source. These settings override it for a file that fairveil wrote.
WRITTEN = Input(
    encoding="utf-8",
    separator=",",
    skip_lines=0,
    skip_footer=0,
    header=True,
    units_row=False,
    decimal=".",
    dates=False,
)
