"""The `[input]` section: settings that settle what a file leaves ambiguous."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator

from fairveil.plan.base import Section
from fairveil.plan.sections import Word

SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "bar": "|", "space": " "}


def _character(value: Any) -> Any:
    return SEPARATORS.get(value.lower(), value) if isinstance(value, str) else value


class Input(Section):
    """A setting that is absent is worked out from the table, where the table shows it."""

    encoding: str | None = Field(
        default=None, description="The text's encoding, such as utf-8 or cp1252."
    )
    separator: Annotated[Literal[",", ";", "\t", "|", " "], BeforeValidator(_character)] | None = (
        Field(
            default=None,
            description="What stands between values: comma, semicolon, tab, bar or space.",
        )
    )
    sheet: str | None = Field(default=None, description="The name of the workbook's sheet to read.")
    skip_lines: int | None = Field(
        default=None, ge=0, description="How many lines are above the header."
    )
    skip_footer: int | None = Field(
        default=None, ge=0, description="How many lines are under the table."
    )
    header: bool | None = Field(
        default=None, description="Whether the first row holds column names."
    )
    units_row: bool | None = Field(
        default=None, description="Whether the row under the header holds units, and is skipped."
    )
    labels: bool | None = Field(
        default=None,
        description="Whether SPSS, Stata and SAS codes are read as their value labels.",
    )
    catalog: str | None = Field(
        default=None,
        description="The sas7bcat file of value labels, relative to the table's folder.",
    )
    decimal: Literal[".", ","] | None = Field(default=None, description="The decimal mark.")
    day_first: bool | None = Field(default=None, description="Whether 01/02/2020 is 1 February.")
    latest_year: int | None = Field(
        default=None, ge=100, le=9999, description="The last year that a two-digit year can mean."
    )
    mixed: Annotated[Literal["text", "missing"], Word] | None = Field(
        default=None,
        description="For entries such as >89 among numbers: keep text, or make them missing.",
    )
    case: Annotated[Literal["keep", "merge"], Word] | None = Field(
        default=None,
        description="For values such as Male and male: keep them apart, or merge them.",
    )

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
)
