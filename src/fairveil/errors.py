"""The errors that fairveil raises on purpose. No message may hold a person's values."""

from __future__ import annotations

import difflib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any


class FairveilError(Exception):
    """Base of every error that fairveil raises on purpose."""


class InputError(FairveilError, ValueError):
    """Bad input or usage. The message names the cause and the fix; the command exits 2."""


@dataclass(frozen=True)
class Check:
    """One thing that was asked for, beside what was found."""

    name: str
    asked: str
    found: str
    passed: bool

    def __str__(self) -> str:
        return f"{self.name}: asked for {self.asked}, found {self.found}"


class GuaranteeError(FairveilError):
    """A guarantee or limit cannot be met; the command exits 1.

    `report` holds the evidence where a job raised the error, and is None where a method did.
    """

    def __init__(self, checks: Iterable[Check], report: Any = None) -> None:
        self.checks = tuple(check for check in checks if not check.passed)
        self.report = report
        super().__init__("; ".join(map(str, self.checks)))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.checks, self.report)


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or lists the known ones."""
    by_folded = {str(option).casefold(): str(option) for option in known}
    nearest = difflib.get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.6)
    if nearest:
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    shown = [repr(option) for option in by_folded.values()]
    if not shown:
        return "There are none to choose from."
    return f"Choose from {', '.join(shown[:12])}{', …' if len(shown) > 12 else '.'}"
