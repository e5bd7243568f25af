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

    encoding: str | None = None
    separator: Annotated[Literal[",", ";", "\t", "|", " "], BeforeValidator(_character)] | None = (
        None
    )
    skip_lines: int | None = Field(default=None, ge=0)
    header: bool | None = None
    decimal: Literal[".", ","] | None = None
    day_first: bool | None = None
    latest_year: int | None = Field(default=None, ge=100, le=9999)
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
