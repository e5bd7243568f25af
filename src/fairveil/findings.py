"""Checks, cautions and notes. Each has a stable code, so that no program has to read its text."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

# The metadata of a record's field that the page may read, and that the JSON form leaves out.
UNLISTED = {"json": False}

# The code of a note that every summary shows.
REPLACED = "replaced"
UNMATCHED = "unmatched"
# The code of the check that every caution is mended or accepted.
UNACCEPTED = "unaccepted"

# The cautions, worst first: who can be found, what can be learned, and who is treated unfairly.
CODES = (
    "identifier",
    "no_privacy",
    "unlisted_columns",
    "repeated_people",
    "reidentification",
    "unique_rows",
    "linked_rows",
    "linked_events",
    UNMATCHED,
    "redrawn",
    "unique_households",
    "exact_quasi",
    "weak_epsilon",
    "no_guarantee",
    "singling_out",
    "linkage",
    "homogeneous",
    "inference",
    "membership",
    "attribute_inference",
    "reconstruction",
    "attacks_not_run",
    "held_back",
    "outside_domain",
    "outlier",
    "untrue_label",
    "nothing_sanitized",
    "collapsed",
    "finding_lost",
    "made_worse",
    "useless_model",
    "unfair_recipient",
    "unknown_group",
    "fairness_undefined",
    "no_model",
)


@dataclass(frozen=True)
class Check:
    """One thing that was asked for, beside what was found. If it fails, nothing is released."""

    code: str
    name: str
    asked: str
    found: str
    passed: bool
    columns: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.name}: asked for {self.asked}, found {self.found}"


@dataclass(frozen=True)
class Mend:
    """An edit of the plan that answers a caution: new `roles` by column, and `keys` by path.

    A function among `keys` is given the key's value, so that one mend does not undo another.
    """

    title: str
    keys: Mapping[tuple[str, ...], Any] = field(default_factory=dict)
    roles: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Caution:
    """A reason to think again before sharing. `accepted` is the plan's reason for going on.

    With `[sharing]`, one that is `binding` refuses the release unless it is accepted. `text` ends
    in `advice`, which `mends` has as data where it needs no judgement.
    """

    code: str
    text: str
    columns: tuple[str, ...] = ()
    accepted: str | None = None
    binding: bool = field(default=True, metadata=UNLISTED)
    advice: str = field(default="", compare=False, metadata=UNLISTED)
    mends: tuple[Mend, ...] = field(default=(), compare=False, metadata=UNLISTED)

    @property
    def finding(self) -> str:
        return self.text.removesuffix(self.advice).rstrip()

    def advising(self, advice: str, *mends: Mend) -> Self:
        return replace(self, text=f"{self.text} {advice}", advice=advice, mends=mends)


class Note(str):
    """A fact that asks for no decision. It is its own text, as users have notes as strings."""

    code: str
    columns: tuple[str, ...]

    def __new__(cls, code: str, text: str, columns: Iterable[object] = ()) -> Self:
        note = super().__new__(cls, text)
        note.code, note.columns = code, tuple(map(str, columns))
        return note

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self.code, str(self), self.columns
