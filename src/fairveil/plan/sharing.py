"""The `[sharing]` section: who gets the release, and what an outsider is taken to know."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from fairveil.errors import suggest
from fairveil.findings import CODES
from fairveil.plan.base import Section, lower_keys
from fairveil.plan.sections import Word

ALL = "all"


def _names_or_all(value: Any) -> Any:
    if isinstance(value, str):
        return ALL if value.strip().lower() == ALL else [value]
    if isinstance(value, list | tuple) and all(isinstance(name, str) for name in value):
        return list(value)
    raise ValueError('should be a list of columns, or "all"')


class Sharing(Section):
    access: Annotated[Literal["public", "controlled"], Word]
    recipient: str | None = None
    purpose: str | None = None
    assessor: str | None = None
    attempt: float | None = Field(default=None, gt=0, le=1)
    outsider_knows: Annotated[list[str] | Literal["all"], BeforeValidator(_names_or_all)] = Field(
        default_factory=list
    )
    events_known: int | None = Field(default=None, ge=1)
    accept: Annotated[dict[str, str], BeforeValidator(lower_keys)] = Field(default_factory=dict)

    def _conflicts(self) -> Iterator[str]:
        if self.access == "public" and self.attempt is not None:
            yield 'attempt is for access = "controlled": with a public table, someone will try'
        for code, reason in self.accept.items():
            if code not in CODES:
                yield f"accept names {code!r}, which is no caution's code. {suggest(code, CODES)}"
            elif not reason.strip():
                yield f"accept gives no reason for {code!r}. Say why it does no harm here"

    @property
    def named(self) -> list[str]:
        return [] if isinstance(self.outsider_knows, str) else self.outsider_knows

    def known(self, quasi: Sequence[str], shown: Sequence[str]) -> list[str]:
        """The `shown` columns that the outsider knows; all, as knowing none would be no test."""
        described = [name for name in shown if name in (*quasi, *self.named)]
        return described if described and self.outsider_knows != ALL else list(shown)
