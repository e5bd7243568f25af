"""The `[tables.NAME]` sections: tables of events that are released beside the table of people."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from pydantic import Field

from fairveil.plan.base import Section
from fairveil.plan.input import Input
from fairveil.plan.sections import Columns, Names, Values
from fairveil.plan.treatments import Treatment

_NAME = r"[A-Za-z0-9][A-Za-z0-9_-]{0,62}"
# The files that a release may hold anyway.
_TAKEN = ("data", "sensitive")


class Related(Section):
    """With no `source`, it is the table of its name in the main table's database."""

    source: str | None = None
    input: Input = Input()
    person: str
    quasi: Names = Field(default_factory=list)
    sensitive: Names = Field(default_factory=list)
    keep: Names = Field(default_factory=list)
    identifiers: Names = Field(default_factory=list)
    categorical: Names = Field(default_factory=list)
    missing: Values = Field(default_factory=list)
    hierarchies: dict[str, str] = Field(default_factory=dict)
    treatments: dict[str, Treatment] = Field(default_factory=dict)
    rows_per_person: int | None = Field(default=None, ge=1)

    @property
    def columns(self) -> Columns:
        """Its roles, as they would stand in a plan of its own."""
        return Columns(**self.model_dump(include=set(Columns.model_fields), exclude_unset=True))

    def _conflicts(self) -> Iterator[str]:
        yield from self.columns._conflicts()
        for name, rule in self.treatments.items():
            yield from (f"treatments.{name}: {conflict}" for conflict in rule._conflicts())
        if "://" in (self.source or ""):
            yield (
                "source should be a file. For a table of the main table's database, leave it out, "
                'or give input = { table_name = "…" }'
            )


def name_conflicts(names: Iterable[str]) -> Iterator[str]:
    """Each name becomes that of a file, on systems that do not tell case apart too."""
    for name, times in Counter(name.lower() for name in names).items():
        if not re.fullmatch(_NAME, name) or name in _TAKEN:
            yield (
                f"[tables] cannot have the name {name!r}: use letters, digits, _ and -, and not "
                f"{' or '.join(_TAKEN)}. A database's own name for it goes in input.table_name"
            )
        elif times > 1:
            yield f"[tables] has {name!r} in two spellings; rename one"
