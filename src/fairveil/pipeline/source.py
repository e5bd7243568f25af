"""A table that has been read under a plan, with each column's role."""

from __future__ import annotations

import datetime as dt
import hashlib
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairveil.errors import InputError, suggest
from fairveil.pipeline.names import bind, named_by
from fairveil.plan import Plan
from fairveil.plan.sections import CLAUSES, Value
from fairveil.privacy.harbor.clauses import check_released, treat
from fairveil.privacy.harbor.pooling import Pool
from fairveil.table.cells import Labels, as_cells
from fairveil.table.groups import Groups, groups_of, outcomes, require_numbers
from fairveil.table.hierarchy import Hierarchy
from fairveil.table.kinds import Kind, distinct, kind_of, loose, spell
from fairveil.table.reading import TableLike, load


@dataclass(frozen=True)
class Source:
    """`plan` spells names and values as `table` does. `groups` has one entry a protected column."""

    table: pd.DataFrame
    plan: Plan
    groups: list[Groups]
    outcomes: NDArray[np.int8] | None
    hierarchies: dict[str, Hierarchy] = field(default_factory=dict)
    reading: tuple[str, ...] = ()
    name: str | None = None
    sha256: str | None = None
    pools: dict[str, Pool] = field(default_factory=dict)
    population: pd.DataFrame | None = None
    notes: tuple[str, ...] = ()

    @property
    def released(self) -> list[str]:
        """The columns that a release holds, in the table's order."""
        return [name for name in self.table.columns if name in self.plan.released]

    @property
    def features(self) -> list[str]:
        target = self.plan.target
        return [name for name in self.released if not (target and name == target.column)]

    @property
    def labels(self) -> dict[str, Labels]:
        labels: dict[str, Labels] = {name: tree.labels for name, tree in self.hierarchies.items()}
        return labels | {n: {**labels.get(n, {}), **pool.labels} for n, pool in self.pools.items()}

    @cached_property
    def person(self) -> NDArray[np.intp] | None:
        """Whose row each is, where the plan says that a person can have several."""
        named = self.plan.columns.person
        return person_numbers(self.table, self.plan) if named in self.table else None

    @property
    def types(self) -> dict[str, Kind]:
        return {name: kind_of(column) for name, column in self.table.items()}

    @cached_property
    def digest(self) -> int:
        """A secret of whoever holds the table: it covers the withheld columns and the row order."""
        digest = hashlib.sha256()
        for _, column in self.table.items():
            digest.update(pd.util.hash_pandas_object(column, index=False).to_numpy())
        return int.from_bytes(digest.digest())

    def take(self, rows: NDArray[np.intp]) -> Source:
        return replace(
            self,
            table=self.table.take(rows).reset_index(drop=True),
            groups=[groups.take(rows) for groups in self.groups],
            outcomes=None if self.outcomes is None else self.outcomes[rows],
        )

    def under(self, plan: Plan) -> Source:
        """The same table and roles, with other methods."""
        return replace(self, plan=plan)


def person_numbers(table: pd.DataFrame, plan: Plan) -> NDArray[np.intp]:
    codes = pd.factorize(table[plan.columns.person])[0]
    if (codes < 0).any():
        raise InputError(
            f"{plan.columns.person!r} is empty in {(codes < 0).sum():,} rows, first in data row "
            f"{np.argmax(codes < 0) + 1:,}. To count people, each row must say whose it is."
        )
    return codes


def open_source(table: TableLike, plan: Plan) -> Source:
    harbor, person = plan.safe_harbor, [plan.columns.person] if plan.columns.person else []
    codes = [*plan.columns.categorical, *(harbor.zip if harbor else [])]
    reading = plan.changed(columns={"categorical": codes})
    loaded = load(table, reading, used=[*plan.released, *plan.protected, *person])
    frame, pools, notes = loaded.frame, {}, []
    if not len(frame):
        raise InputError("The table has a header and no rows.")
    plan = bind(plan, list(frame.columns), named_by(plan))
    if plan.safe_harbor and plan.safe_harbor.birth_dates and not plan.safe_harbor.year:
        # The plan as run must pool the same birth years after New Year too.
        plan = plan.changed(safe_harbor={"year": dt.date.today().year})
    if plan.safe_harbor:
        check_released(frame, plan.released, plan.safe_harbor)
        treated = treat(frame, plan.safe_harbor)
        frame, pools, notes = treated.table, treated.pools, treated.notes
    if person:
        person_numbers(frame, plan)
    plan = with_table_values(plan, frame)
    about = loaded.decisions, loaded.name, loaded.sha256, pools, population_of(plan), tuple(notes)
    return source_of(frame, Source(frame, plan, [], None, hierarchies_of(plan), *about))


def population_of(plan: Plan) -> pd.DataFrame | None:
    """The quasi-identifiers of everyone whom the table's people were drawn from."""
    if plan.risk.population is None:
        return None
    if not plan.columns.quasi:
        raise InputError("[risk] population needs quasi-identifiers. Name some, or remove it.")
    quasi, keys = plan.columns.quasi, plan.to_dict()
    roles = {"keep": quasi} | {"categorical": [n for n in plan.columns.categorical if n in quasi]}
    harbor = {
        key: [name for name in value if name in quasi] if key in CLAUSES else value
        for key, value in keys.get("safe_harbor", {}).items()
    }
    own = {"columns": roles | {"missing": plan.columns.missing}}
    try:
        read = open_source(
            plan.risk.population, Plan.from_dict(own | ({"safe_harbor": harbor} if harbor else {}))
        )
    except InputError as error:
        raise InputError(f"In the population table: {error}") from None
    return read.table[read.plan.columns.keep].set_axis(quasi, axis="columns")


def source_of(table: pd.DataFrame, like: Source) -> Source:
    """A typed table with the columns of `like`, under its plan."""
    target, protected = like.plan.target, like.plan.protected
    return replace(
        like,
        table=table,
        groups=[groups_of(as_cells(table[name]), rule) for name, rule in protected.items()],
        outcomes=outcomes(as_cells(table[target.column]), target) if target else None,
    )


def hierarchies_of(plan: Plan) -> dict[str, Hierarchy]:
    for name in plan.columns.hierarchies:
        if name not in plan.columns.quasi:
            raise InputError(
                f"[columns] hierarchies names {name!r}, which is not in quasi. "
                + suggest(name, plan.columns.quasi)
            )
    return {name: Hierarchy.read(path) for name, path in plan.columns.hierarchies.items()}


def with_table_values(plan: Plan, table: pd.DataFrame) -> Plan:
    """The plan with favorable and privileged values spelled as in the table, where all occur."""
    keys = plan.to_dict()
    rules = [(name, rule, "privileged") for name, rule in keys.get("protected", {}).items()]
    if plan.target:
        rules.append((plan.target.column, keys["target"], "favorable"))
    for name, rule, key in rules:
        if key in rule:
            rule[key] = _as_in_table(rule[key], table[name], key)
        elif "at_least" in rule:
            require_numbers(table[name])
            if not (table[name] >= rule["at_least"]).any():
                raise InputError(f"No value of {name!r} reaches at_least = {rule['at_least']:g}.")
    return Plan.from_dict(keys)


def _as_in_table(values: list[Value], column: pd.Series, key: str) -> list[Value]:
    texts = [text for text in distinct(column)[1] if text]
    found: list[Value] = []
    for value in values:
        alike = [text for text in texts if loose(text) == loose(value)]
        if not alike:
            raise InputError(
                f"The {key} value {spell(value)!r} never occurs in {column.name!r}, which has "
                f"{len(texts):,} distinct values. Spell it as the table does."
            )
        is_number = kind_of(column) == "number"
        found += [pd.to_numeric(text).item() if is_number else text for text in alike]
    return found
