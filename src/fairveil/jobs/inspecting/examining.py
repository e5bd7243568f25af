"""Reads a table as its starter plan would, and guesses each column's role."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace

from fairveil.plan import Plan
from fairveil.plan.input import Input
from fairveil.privacy.roles.guessing import guess
from fairveil.privacy.roles.people import likely_people
from fairveil.privacy.roles.records import ColumnGuess
from fairveil.privacy.roles.settling import Settlement, settle
from fairveil.privacy.roles.variable_labels import variable_labels
from fairveil.progress import step
from fairveil.table.reading import Loaded, TableLike, load, path_of


@dataclass(frozen=True)
class Examined:
    """`doubts` are those before the `settlement`, and `loaded` is the table after it."""

    loaded: Loaded
    doubts: dict[str, str]
    settlement: Settlement
    labels: dict[str, str]

    def people(self) -> list[str]:
        frame = self.loaded.frame
        found = likely_people(frame) or [
            name
            for name, label in self.labels.items()
            if name in frame and likely_people(frame[name].to_frame(label))
        ]
        return [name for name in found if name not in self.loaded.doubts]

    def guesses(self, people: Collection[str]) -> list[ColumnGuess]:
        frame, columns = self.loaded.frame, []
        with step("Guessing the columns' roles", frame.shape[1]) as advance:
            for name, column in frame.items():
                doubtful, label = name in self.loaded.doubts, self.labels.get(name)
                found = guess(name, column, doubtful=doubtful, label=label, person=name in people)
                spellings = (*self.settlement.missing.get(name, ()), *found.placeholders)
                columns.append(replace(found, placeholders=spellings))
                advance()
        return columns


def examine(table: TableLike, settings: Input, keys: Collection[str] = ()) -> Examined:
    """A database's `keys` are codes, whatever they look like."""

    def read(categorical: list[str], missing: list[str]) -> Loaded:
        columns = {"categorical": list(dict.fromkeys([*keys, *categorical])), "missing": missing}
        return load(table, Plan.from_dict({"columns": columns}), settings=settings)

    loaded = read([], [])
    doubts, settlement = loaded.doubts, settle(loaded.frame, loaded.doubts)
    if settlement.told():
        loaded = read(settlement.categorical, settlement.spellings)
    return Examined(loaded, doubts, settlement, variable_labels(path_of(table), settings.encoding))
