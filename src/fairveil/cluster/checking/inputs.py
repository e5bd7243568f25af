"""What each task of the verifier is given: how to read the parts, and what is known of them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from fairveil.arrays import Indexes
from fairveil.cluster.pieces import TEXT, Piece
from fairveil.cluster.reading import Reading, found_in
from fairveil.cluster.sampling import sample_of
from fairveil.findings import Check
from fairveil.pipeline.names import bind
from fairveil.pipeline.notation import pool_labels
from fairveil.plan import Plan
from fairveil.privacy.verifier import (
    unpooled,
)
from fairveil.table.cells import Labels
from fairveil.table.kinds import Kind, kind_of
from fairveil.table.reading import load


@dataclass(frozen=True)
class Origin:
    """What a release knows of its parts, and a stranger does not.

    `truth` has, by part, a file with each row's place, person and true values. The `drawn` columns
    are true of what a treatment drew. `real` are files of people's IDs. The written cells of the
    source's rows at `sampled` are handed back.
    """

    truth: dict[str, Path]
    labels: dict[str, Labels]
    drawn: list[str]
    real: list[Path]
    sampled: Indexes
    checks: list[Check]


@dataclass(frozen=True)
class Checking:
    """`reading` covers every column of the parts. The fields after `origin` are filled on the way.

    `shown` are the columns that an outsider could know, and `ours` those that hold pseudonyms.
    """

    reading: Reading
    weights: str | None
    scratch: Path
    origin: Origin | None = None
    shares: int = 0
    files: list[Path] = field(default_factory=list)
    tallies: dict[str, pd.Series] = field(default_factory=dict)
    ours: list[str] = field(default_factory=list)
    shown: list[str] = field(default_factory=list)

    @property
    def plan(self) -> Plan:
        return self.reading.plan

    @property
    def coded(self) -> str | None:
        columns = self.plan.columns
        there = columns.person_codes and columns.person in self.reading.types
        return columns.person if there else None

    @property
    def survey(self) -> str | None:
        name = self.plan.columns.survey_weight
        return name if name in self.reading.types else None

    @property
    def own(self) -> list[str]:
        return [n for n in self.reading.types if n not in (self.weights, self.coded, self.survey)]

    @property
    def pseudonymous(self) -> list[str]:
        rules = self.plan.treated
        return [name for name in self.own if name in rules and rules[name].pseudonym]

    @property
    def linking(self) -> list[str]:
        return [self.coded] if self.coded else self.pseudonymous

    def sensitive_in(self, table: pd.DataFrame) -> dict[str, pd.Series]:
        pools, names = pool_labels(self.plan), self.plan.columns.sensitive
        return {name: unpooled(table[name], pools.get(name)) for name in names}


def reading_of_ours(plan: Plan, types: Mapping[str, Kind]) -> Reading:
    """Reads parts that fairveil wrote from columns of these types."""
    plan = plan.changed(input=None, columns={"missing": []})
    notation = (*plan.columns.quasi, *pool_labels(plan))
    written = {name: "category" if name in notation else types[name] for name in types}
    cells = [name for name, kind in written.items() if kind == "category"]
    return Reading(plan, written, cells=cells)


def reading_of_any(pieces: list[Piece], plan: Plan, stated: Mapping[str, Kind] | None) -> Reading:
    """Reads any parts. They may hold columns besides those that their package has `stated`."""
    names = pieces[0].columns()
    plan = bind(plan, names, [*plan.columns.quasi, *plan.columns.sensitive], "the file")
    if stated is not None:
        return reading_of_ours(plan, {name: stated.get(name, "category") for name in names})
    quasi, sensitive, drawn = plan.columns.quasi, plan.columns.sensitive, sample_of(pieces, 0)
    with found_in(drawn.place):
        typed = load(drawn.table, plan, cells=quasi, used=sensitive).frame
    types = {name: kind_of(column) for name, column in typed.items()}
    # Other columns are only compared, so their text need not be understood.
    counted = (*sensitive, plan.columns.survey_weight)
    types |= {n: "category" for n in names if n not in counted and drawn.table[n].type == TEXT}
    return Reading(plan, types, sensitive, quasi)
