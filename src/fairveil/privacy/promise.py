"""k, l and t for sets of people, across the tables and releases in which an outsider sees them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fairveil.arrays import Indexes
from fairveil.plan.sections import Privacy
from fairveil.privacy.criteria import Criteria, Guarded, Ints, criteria_over, satisfies, tally_space

# The column in which a method is given each row's block. No table has such a name.
BLOCK = "\0block"
HELD_BACK = -1


@dataclass(frozen=True)
class Promise:
    """What must hold of any people whom an outsider can tell from the others."""

    asked: Privacy
    guarded: Sequence[Guarded] = ()

    @cached_property
    def criteria(self) -> Criteria:
        asked = self.asked
        return criteria_over(self.guarded, asked.k or 1, asked.l, asked.c, asked.t)

    @cached_property
    def _space(self) -> Ints:
        return tally_space(self.criteria)

    def take(self, people: Indexes) -> Promise:
        return replace(self, guarded=[one.take(people) for one in self.guarded])

    def holds(self, people: Indexes) -> bool:
        return satisfies(self.criteria, people.astype(np.int32), self._space)

    def cut(self, people: Indexes, latest: int) -> int:
        """A late place, up to `latest`, before and after which it holds. 0 where none was found."""
        tails = _growing(max(len(people) - latest, self.criteria.k), len(people))
        places = (len(people) - tail for tail in tails)
        return next((at for at in places if self.holds(people[at:]) and self.holds(people[:at])), 0)


def _growing(size: int, end: int) -> Iterator[int]:
    while size < end:
        yield size
        size += 1 + size // 32


@dataclass(frozen=True)
class Guide:
    """What related tables and earlier releases ask of the main table's classes, by person.

    No class may span two `blocks`, and those in `HELD_BACK` are left out. Blocks lie within
    `parts`, the people whom the earlier releases do not tell apart, and `earlier` has the
    sensitive values that those showed.
    """

    blocks: Indexes
    parts: Indexes
    earlier: Sequence[Guarded] = ()

    def take(self, people: Indexes) -> Guide:
        earlier = [one.take(people) for one in self.earlier]
        return Guide(self.blocks[people], self.parts[people], earlier)


def members_of(groups: Indexes, order: Indexes | None = None) -> list[Indexes]:
    """The places that hold each group's number, in `order`, which may leave some out."""
    order = np.arange(len(groups)) if order is None else order
    order = order[np.argsort(groups[order], kind="stable")]
    return np.split(order, np.flatnonzero(np.diff(groups[order])) + 1) if len(order) else []
