"""A table that has been read under a plan, with each column's role."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairveil.arrays import Floats
from fairveil.compat import as_text
from fairveil.errors import InputError
from fairveil.findings import Caution
from fairveil.plan import Plan
from fairveil.privacy.harbor.pooling import Pool
from fairveil.privacy.promise import Guide
from fairveil.privacy.repeats import people_by_column
from fairveil.privacy.secret import Secret
from fairveil.privacy.series.records import Earlier
from fairveil.privacy.treatments.coarsening import Treatments
from fairveil.table.assigning import with_columns
from fairveil.table.cells import Labels, as_cells
from fairveil.table.groups import Groups, groups_of, outcomes
from fairveil.table.hierarchy import Hierarchy
from fairveil.table.kinds import Kind, kind_of
from fairveil.table.reading.by_domain import Fit
from fairveil.table.targets import Values, values_of
from fairveil.table.weights import relative


@dataclass(frozen=True)
class Source:
    """`plan` spells names and values as `table` does. `groups` has one entry a protected column.

    `table` has had the `treatments` that draw nothing, and `exact` holds their columns as they
    were. Once a run has drawn the others, `known` holds those columns as they were before that.
    `domains` are the plan's, for the treated values. `secret` is the steward's, from its file.
    `guide` is what the `related` tables and the `earlier` releases ask of the classes.
    """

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
    fits: tuple[Fit, ...] = ()
    # In place of `outcomes`, for a target of classes or numbers.
    values: Values | None = None
    treatments: Treatments = field(default_factory=Treatments)
    exact: pd.DataFrame | None = None
    known: pd.DataFrame | None = None
    domains: dict[str, Any] | None = None
    secret: Secret | None = None
    related: dict[str, Related] = field(default_factory=dict)
    earlier: tuple[Earlier, ...] = ()
    guide: Guide | None = None
    # What could not be made sure of, in following the earlier releases.
    doubts: tuple[Caution, ...] = ()
    # Of a related table: for each row that was read, whether it is of a person, and so was kept.
    of_someone: NDArray[np.bool_] = field(default_factory=lambda: np.empty(0, dtype=bool))
    # Filled when first needed, and shared by `under`, so that many plans hash one table once.
    _digest: list[int] = field(default_factory=list, init=False, repr=False)
    _codes: dict[Secret, pd.Index] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def untreated(self) -> pd.DataFrame:
        """The table before `[treatments]`, but that `days_since` is the exact number of days."""
        return self.table if self.exact is None else with_columns(self.table, dict(self.exact))

    @property
    def as_known(self) -> pd.DataFrame:
        """`used`, as an outsider can work it out from true values: no draw, and no pseudonym."""
        table = self.used if self.known is None else with_columns(self.used, dict(self.known))
        return table.drop(columns=self.pseudonymous, errors="ignore")

    @property
    def pseudonymous(self) -> list[str]:
        return [name for name, rule in self.treatments.rules.items() if rule.pseudonym]

    @property
    def drawn_columns(self) -> list[str]:
        """Those whose released cells follow from a secret."""
        return [name for name, rule in self.treatments.rules.items() if rule.is_secret]

    @property
    def released(self) -> list[str]:
        """The columns that a release holds, in the table's order."""
        planned = set(self.plan.released)
        return [name for name in self.table.columns if name in planned]

    @property
    def features(self) -> list[str]:
        target = self.plan.target
        return [name for name in self.released if not (target and name == target.column)]

    @property
    def used(self) -> pd.DataFrame:
        """The released columns and the protected ones, which is all that a method may see."""
        seen = (*self.plan.released, *self.plan.protected)
        return self.table[[name for name in self.table if name in seen]]

    @property
    def labels(self) -> dict[str, Labels]:
        labels: dict[str, Labels] = {name: tree.labels for name, tree in self.hierarchies.items()}
        return labels | {n: {**labels.get(n, {}), **pool.labels} for n, pool in self.pools.items()}

    @cached_property
    def person(self) -> NDArray[np.intp] | None:
        """Whose row each is, where the plan says that a person can have several."""
        named = self.plan.columns.person
        return person_numbers(self.table, self.plan) if named in self.table else None

    @cached_property
    def household(self) -> NDArray[np.intp] | None:
        named = self.plan.columns.household
        return household_numbers(self.table, self.plan) if named in self.table else None

    @cached_property
    def survey_weights(self) -> Floats | None:
        """How many people each row stands for."""
        name = self.plan.columns.survey_weight
        return self.table[name].to_numpy(np.float64) if name in self.table else None

    @property
    def sample_weight(self) -> Floats | None:
        """What each row counts for in a rate: its survey weight, scaled to a mean of 1."""
        return relative(self.survey_weights)

    @cached_property
    def likely_people(self) -> dict[str, NDArray[np.intp]]:
        """Whose row each is by each column that looks like an ID, if the plan names no person."""
        columns = self.plan.columns
        others = self.untreated.drop(columns=columns.design, errors="ignore")
        return {} if columns.person else people_by_column(others)

    @cached_property
    def types(self) -> dict[str, Kind]:
        return {name: kind_of(column) for name, column in self.table.items()}

    @property
    def digest(self) -> int:
        """A secret of whoever holds the table: it covers the withheld columns and the row order."""
        if not self._digest:
            digest = hashlib.sha256()
            for _, column in self.untreated.items():
                digest.update(pd.util.hash_pandas_object(column, index=False).to_numpy())
            self._digest.append(int.from_bytes(digest.digest()))
        return self._digest[0]

    def check_hierarchies(self) -> None:
        """Refuses a value that its column's hierarchy has no line for."""
        for name, hierarchy in self.hierarchies.items():
            hierarchy.check_covers(self.table[name])

    def codes_under(self, secret: Secret) -> pd.Index:
        """Each person's code, in the order of `person_ids`."""
        if secret not in self._codes:
            self._codes[secret] = pd.Index(secret.codes(person_ids(self.table, self.plan)[1]))
        return self._codes[secret]

    def take(self, rows: NDArray[np.intp]) -> Source:
        """Some people, to judge a run on. That is of the main table alone."""

        def of(table: pd.DataFrame | None) -> Any:
            return None if table is None else table.take(rows).reset_index(drop=True)

        return replace(
            self,
            table=of(self.table),
            exact=of(self.exact),
            known=of(self.known),
            groups=[groups.take(rows) for groups in self.groups],
            outcomes=None if self.outcomes is None else self.outcomes[rows],
            values=self.values and self.values.take(rows),
            related={},
            earlier=(),
            guide=self.guide and self.guide.take(rows),
        )

    def under(self, plan: Plan) -> Source:
        """The same table and roles, with other methods."""
        return replace(self, plan=plan).sharing_digest(self)

    def sharing_digest(self, other: Source) -> Source:
        """For another source of the same rows: the digest and the codes are not hashed again."""
        object.__setattr__(self, "_digest", other._digest)
        object.__setattr__(self, "_codes", other._codes)
        return self


class Related(NamedTuple):
    """`owners` has each event's row in the main table, and `lineages` what it was released as."""

    source: Source
    owners: NDArray[np.intp]
    lineages: NDArray[np.intp]


def person_numbers(table: pd.DataFrame, plan: Plan) -> NDArray[np.intp]:
    return person_ids(table, plan)[0]


def person_ids(table: pd.DataFrame, plan: Plan) -> tuple[NDArray[np.intp], pd.Index]:
    """Each row's person, and each person's ID."""
    return _numbers(table[plan.columns.person], "To count people, each row must say whose it is.")


def one_row_each(source: Source, need: str) -> pd.Index:
    """Each row's ID, if no two rows have the same."""
    ids = person_ids(source.table, source.plan)[1]
    if again := len(source.table) - len(ids):
        raise InputError(
            f"{need}, and {source.plan.columns.person!r} repeats in {again:,} rows. Make a table "
            "with a row for each person, and name the rest under [tables]."
        )
    return ids


def household_numbers(table: pd.DataFrame, plan: Plan) -> NDArray[np.intp]:
    return household_ids(table, plan)[0]


def household_ids(table: pd.DataFrame, plan: Plan) -> tuple[NDArray[np.intp], pd.Index]:
    need = "For [columns] household, each row needs one; give whoever has none their own."
    return _numbers(table[plan.columns.household], need)


def rows_of(column: pd.Series, people: pd.Index) -> NDArray[np.bool_]:
    """Whether each row is of one of the `people`."""
    codes, ids = _ids(column)
    known = ids.isin(people)
    if slips := int(alike(ids[~known]).isin(alike(people)).sum()):
        raise InputError(
            f"{slips:,} IDs in {column.name!r} differ from the main table's only in case or "
            "leading zeros. Spell them alike in both tables."
        )
    if not known.any():
        raise InputError(f"No ID in {column.name!r} is one of the main table's people.")
    return np.append(known, False)[codes]


def alike(ids: pd.Index) -> pd.Index:
    """The spelling in which an ID is the same after a spreadsheet or a person has retyped it."""
    return ids.str.casefold().str.lstrip("0")


def _ids(column: pd.Series) -> tuple[NDArray[np.intp], pd.Index]:
    codes, ids = pd.factorize(column)
    # Tools write a whole number as 7 or as 7.0, and two halves of one person must not make two.
    ids = as_text(pd.Index(ids)).str.replace(r"^([0-9]+)\.0+$", r"\1", regex=True)
    merged, ids = pd.factorize(ids)
    return np.append(merged, -1)[codes], ids


def _numbers(column: pd.Series, need: str) -> tuple[NDArray[np.intp], pd.Index]:
    codes, ids = _ids(column)
    if (codes < 0).any():
        raise InputError(
            f"{column.name!r} is empty in {(codes < 0).sum():,} rows, first in data row "
            f"{np.argmax(codes < 0) + 1:,}. {need}"
        )
    return codes, ids


def source_of(table: pd.DataFrame, like: Source) -> Source:
    """A typed table with the columns of `like`, under its plan."""
    target, protected = like.plan.target, like.plan.protected
    values = values_of(table[target.column], target.kind) if target and target.kind else None
    return replace(
        like,
        table=table,
        groups=[groups_of(as_cells(table[name]), rule) for name, rule in protected.items()],
        outcomes=outcomes(as_cells(table[target.column]), target)
        if target and not values
        else None,
        values=values,
    )
