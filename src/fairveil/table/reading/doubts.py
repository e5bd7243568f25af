"""What a table leaves open about how to read it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Self


class Doubt(str):
    """A message that a form can put as a question. It is its own text: `cause`, then `advice`.

    `setting` leads to the key of `[input]` that settles it. `choices` are that key's possible
    values, where they depend on the table.
    """

    cause: str
    setting: tuple[str, ...]
    choices: tuple[str, ...]

    def __new__(cls, cause: str, advice: str, *setting: str, choices: Iterable[str] = ()) -> Self:
        doubt = super().__new__(cls, f"{cause} {advice}")
        doubt.cause, doubt.setting, doubt.choices = cause, setting, tuple(choices)
        return doubt

    @property
    def advice(self) -> str:
        return self[len(self.cause) + 1 :]

    def because(self, cause: str) -> Self:
        return type(self)(cause, self.advice, *self.setting, choices=self.choices)

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self.cause, self.advice
