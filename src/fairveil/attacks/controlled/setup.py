"""The people whom an attack aims at, and the two tables that it is run on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fairveil.attacks.controlled.columns import Column, Ints, Truth
from fairveil.attacks.inputs import AttackInput, NotRun
from fairveil.table.cells import as_cells

GUESSES, QUICK_GUESSES, FEWEST_GUESSES = 2000, 500, 200
FEWEST_PEOPLE = 2
# Every guess is held against the whole release, since a sample of it would misstate the risk.
# Past this many rows, fewer guesses are made instead.
_FULL_EFFORT_ROWS = 100_000

Table = dict[str, Column]


@dataclass(frozen=True)
class Targets:
    """One row for each person aimed at: the members' rows first, then the control's."""

    rows: Ints
    members: int


def shared_columns(given: AttackInput) -> list[str]:
    names = [name for name in given.members.table if name in given.released]
    if not names:
        raise NotRun("The release has none of the original's columns to compare people with.")
    return names


class AttackSetup:
    """The people and columns that an attack works with, as released and as in the original.

    Rows are counted through the members, then the control, then any `others`.
    """

    def __init__(
        self, given: AttackInput, names: list[str], quick: bool, others: Sequence[pd.DataFrame] = ()
    ) -> None:
        self.given = given
        members, control = given.members, given.control
        if not len(given.released):
            raise NotRun("The release has no rows.")
        if len(pd.unique(members.person)) < FEWEST_PEOPLE:
            raise NotRun(f"It needs at least {FEWEST_PEOPLE} people in the original.")
        self.control = control if control is not None and len(control.table) else None
        sides = [members] if self.control is None else [members, self.control]
        self.member_rows = len(members.table)
        codes = [pd.factorize(side.person)[0] for side in sides]
        self.member_people = int(codes[0].max()) + 1
        self.person = np.concatenate([codes[0], *(c + self.member_people for c in codes[1:])])
        self.control_people = int(self.person.max()) + 1 - self.member_people

        wanted = QUICK_GUESSES if quick else GUESSES
        rows = max(len(given.released), self.member_rows, _FULL_EFFORT_ROWS)
        self.guesses = max(wanted * _FULL_EFFORT_ROWS // rows, FEWEST_GUESSES)

        self.released: Table = {}
        self.original: Table = {}
        tables = [side.table for side in sides] + list(others)
        # Other people widen a column's domain, so columns that are read with them are not shared.
        read = {} if others else given.columns_read
        for name in names:
            if name not in read:
                truth = Truth(pd.concat([table[name] for table in tables], ignore_index=True))
                released = Column(truth, given.released[name], given.labels.get(name))
                read[name] = released, Column(truth, as_cells(members.table[name]), None)
            self.released[name], self.original[name] = read[name]

    def one_row_each(self, rows: Ints, rng: np.random.Generator) -> Ints:
        """Places in `rows` of up to `guesses` people, one row each, so guesses are independent."""
        order = rng.permutation(len(rows))
        firsts = order[~pd.Index(self.person[rows[order]]).duplicated()]
        return rng.permutation(firsts)[: self.guesses]

    def targets(self, rng: np.random.Generator) -> Targets:
        members, control = np.split(np.arange(len(self.person)), [self.member_rows])
        members, control = (rows[self.one_row_each(rows, rng)] for rows in (members, control))
        return Targets(np.concatenate([members, control]), len(members))

    def sampling_notes(self, targets: Targets) -> list[str]:
        if targets.members < self.guesses or self.member_people <= self.guesses:
            return []
        return [
            f"It aimed at a sample of {targets.members:,} of the {self.member_people:,} people, "
            "and searched the whole release for each."
        ]
