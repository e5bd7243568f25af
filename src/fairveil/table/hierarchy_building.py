"""Builds a hierarchy by putting values, and then groups, into named groups."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property

from fairveil.errors import InputError
from fairveil.table.cells import ANYTHING, Cell, parse
from fairveil.table.hierarchy import Hierarchy
from fairveil.table.kinds import loose


@dataclass(frozen=True)
class Grouping:
    """Each value's groups, from the narrowest. A value may be in none."""

    above: dict[str, tuple[str, ...]]

    @classmethod
    def of(cls, values: Iterable[str], hierarchy: Hierarchy | None = None) -> Grouping:
        paths = hierarchy.paths if hierarchy else {}
        above = {
            value: tuple(label for label in dict.fromkeys(path) if label not in (value, ANYTHING))
            for value, path in paths.items()
        }
        listed = {loose(value): groups for value, groups in above.items()}
        # The column's spelling replaces the file's, as a column may have two and each needs a line.
        own = {value: listed.get(loose(value), ()) for value in values}
        found = set(map(loose, own))
        return cls(own | {value: up for value, up in above.items() if loose(value) not in found})

    @property
    def tops(self) -> dict[str, list[str]]:
        """The groups and values that are in no group, each with the values that it covers."""
        found: dict[str, list[str]] = {}
        for value, groups in self.above.items():
            found.setdefault((value, *groups)[-1], []).append(value)
        return found

    @cached_property
    def _widest(self) -> set[str]:
        return {groups[-1] for groups in self.above.values() if groups}

    def is_group(self, top: str) -> bool:
        return top in self._widest

    def grouped(self, tops: Collection[str], name: str) -> Grouping:
        """With these in a new group, or added to the widest group of that name."""
        name, known = name.strip(), self.tops
        name = next((t for t in known if self.is_group(t) and loose(t) == loose(name)), name)
        if not self.is_group(name):
            self._check_new(name)
        # To a hierarchy, `Male` and `male` are one value, so they move together.
        if not (moved := {loose(v) for top in tops if top != name for v in known.get(top, ())}):
            raise InputError("Tick the values that belong in the group.")
        return Grouping({v: (*up, *[name] * (loose(v) in moved)) for v, up in self.above.items()})

    def _check_new(self, name: str) -> None:
        if not name:
            raise InputError("Give the group a name.")
        taken = {loose(one) for value, groups in self.above.items() for one in (value, *groups)}
        if loose(name) in taken:
            raise InputError("A value or a smaller group has that name. Choose another.")
        if parse(name) != Cell(values=(name,)) or not name.isprintable():
            raise InputError("That name could be read as a range or a set. Choose another.")

    def ungrouped(self, top: str) -> Grouping:
        return Grouping({v: up[:-1] if up[-1:] == (top,) else up for v, up in self.above.items()})

    def hierarchy(self) -> Hierarchy:
        """At each level, a value has its widest group that is no higher."""
        heights: dict[str, int] = {}
        for groups in self.above.values():
            for height, group in enumerate(groups, 1):
                heights[group] = max(heights.get(group, 0), height)
        levels = range(1, max(heights.values(), default=0) + 1)
        rows, spellings = [], dict[str, str]()
        for value, groups in self.above.items():
            itself = spellings.setdefault(loose(value), value)
            labels = ([itself, *(g for g in groups if heights[g] <= n)][-1] for n in levels)
            rows.append([value, *labels, ANYTHING])
        return Hierarchy(rows)
