"""The plan: which columns play which role, and what the release must meet."""

from __future__ import annotations

import math
import os
import pprint
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

import tomli_w
from pydantic import BeforeValidator, Field, ValidationError, model_validator

from fairveil.addresses import PASSWORD_IN_PLAN, holds_password
from fairveil.errors import InputError, refuse
from fairveil.plan.analyses import Analysis
from fairveil.plan.base import Section, folded, lower_keys
from fairveil.plan.domains import Domain
from fairveil.plan.file import read_keys
from fairveil.plan.input import Input
from fairveil.plan.mistakes import Lack
from fairveil.plan.paths import files_named
from fairveil.plan.rules import Rules
from fairveil.plan.salvage import Salvage, conflicts, salvage
from fairveil.plan.sections import (
    Assess,
    Attacks,
    Columns,
    Fairness,
    Model,
    Privacy,
    Protected,
    Risk,
    SafeHarbor,
    Target,
)
from fairveil.plan.sharing import Sharing
from fairveil.plan.tables import Related, name_conflicts
from fairveil.plan.treatments import Treatment


def _open_ends(bounds: Any) -> Any:
    """JSON has no infinity, so the plan in a report has null for an open bound."""
    if not isinstance(bounds, list) or len(bounds) != 2:
        return bounds
    lowest, highest = bounds
    return [-math.inf if lowest is None else lowest, math.inf if highest is None else highest]


Bounds = Annotated[list[float], Field(min_length=2, max_length=2), BeforeValidator(_open_ends)]


class Plan(Section):
    """A checked plan: which columns play which role, and what the release must meet.

    Read one with `Plan.load`, or build one with `Plan.from_dict`. Each parameter but `format` is
    a section of the TOML file. A key that is unknown, or of the wrong type, raises InputError.

    Parameters
    ----------
    format : int, default 1
        The version of the plan's format.
    input : dict, default {}
        How to read the table, where it leaves that ambiguous.
    columns : dict
        The columns' roles, such as `quasi`, `sensitive`, `keep` and `identifiers`.
    target : dict, default None
        The `column` that a recipient would predict, with `favorable`, `at_least` or `at_most`.
    protected : dict, default {}
        For each protected column, how its values fall into groups.
    treatments : dict, default {}
        For a column, what is done to it before any method sees it, such as `top` or `shift_days`.
    privacy : dict, default None
        The privacy `method` and its options.
    fairness : dict, default None
        The mitigation's `method` and its options.
    model : dict, default {}
        The `estimator` and `threshold` of the model that the release is judged by.
    safe_harbor : dict, default None
        The columns that HIPAA's clauses apply to.
    risk : dict, default {}
        The `population` and `threshold` that risk is measured against.
    attacks : dict, default None
        Which attacks to `run`, and their options. By default, all that apply.
    domains : dict, default {}
        Each column's public bounds or values, for differential privacy.
    limits : dict, default {}
        For a metric, the `[lowest, highest]` that a release must stay within.
    sharing : dict, default None
        Who gets the release, what an outsider knows, and the cautions that are accepted.
    analyses : dict, default {}
        By name, the regressions and cross-tables that the release should keep.
    rules : dict, default None
        The columns that are `ordered`, and the values that `never` go together, in synthetic rows.
    assess : dict, default {}
        For `assess` alone: whom to `deidentify`, and how the private model takes `categories`.
    tables : dict, default {}
        By name, the tables of events to release beside this one, each with its `person` and roles.

    Examples
    --------
    >>> from fairveil import Plan
    >>> Plan(columns={"quasi": ["age"]}, privacy={"method": "mondrian", "k": 10}).privacy.k
    10
    """

    format: Literal[1] = 1
    input: Input = Input()
    columns: Columns
    target: Target | None = None
    protected: dict[str, Protected] = Field(default_factory=dict)
    treatments: dict[str, Treatment] = Field(default_factory=dict)
    privacy: Privacy | None = None
    fairness: Fairness | None = None
    model: Model = Model()
    safe_harbor: SafeHarbor | None = None
    risk: Risk = Risk()
    attacks: Attacks | None = None
    domains: dict[str, Domain] = Field(default_factory=dict)
    limits: Annotated[dict[str, Bounds], BeforeValidator(lower_keys)] = Field(default_factory=dict)
    sharing: Sharing | None = None
    analyses: dict[str, Analysis] = Field(default_factory=dict)
    rules: Rules | None = None
    assess: Assess = Assess()
    tables: dict[str, Related] = Field(default_factory=dict)

    def __init__(self, /, **keys: Any) -> None:
        try:
            super().__init__(**keys)
        except ValidationError:
            refuse(salvage(type(self), keys).mistakes)
            raise
        refuse(conflicts(self))

    @model_validator(mode="after")
    def _with_codes(self) -> Self:
        """Related tables join on the person codes, so they need no asking for."""
        columns = self.columns
        if self.tables and columns.person and "person_codes" not in columns.model_fields_set:
            object.__setattr__(self, "columns", columns.model_copy(update={"person_codes": True}))
        return self

    def _conflicts(self) -> Iterator[str]:
        if holds_password(self.risk.population or ""):
            yield PASSWORD_IN_PLAN.removesuffix(".")
        yield from name_conflicts(self.tables)
        if self.tables and not self.columns.person:
            text = "[tables] needs [columns] person, the column that the tables join on"
            yield Lack(text, "columns.person")
        elif self.tables and not self.columns.person_codes:
            yield "[tables] join on the person codes, so remove person_codes = false"
        for name, (lowest, highest) in self.limits.items():
            if not lowest <= highest:
                yield f"[limits] {name} should be [lowest, highest], in that order"
        judged = {"reconstruction_gain", "reconstructed_balanced_error"} & {*self.limits}
        if judged and self.attacks and (weakening := self.attacks.weakening):
            yield (
                f"[attacks] {weakening[0]} can weaken the attack that [limits] {min(judged)} "
                "relies on. Remove one of them"
            )
        target = self.target.column if self.target else None
        if target in (*self.columns.quasi, *self.columns.identifiers):
            yield (
                f"the target {target!r} is released as it is, so it cannot be in quasi or "
                "identifiers"
            )
        if self.columns.person and self.columns.person in (target, *self.protected):
            yield "the person column cannot be the target or protected"
        for key in ("survey_weight", "household"):
            if (name := getattr(self.columns, key)) and name in (target, *self.protected):
                yield f"the {key} column cannot be the target or protected"
        if target in self.protected:
            yield f"{target!r} cannot be both the target and a protected column"
        released = set(map(folded, self.released))
        design = set(map(folded, self.columns.design))
        named = {"[sharing] outsider_knows": self.sharing.named if self.sharing else []}
        named |= {f"[analyses] {title}": one.columns for title, one in self.analyses.items()}
        named |= {"[rules]": self.rules.columns if self.rules else []}
        for key, name in ((key, name) for key, names in named.items() for name in names):
            if folded(name) in design:
                yield f"{key} names {name!r}, which is the survey_weight or household. Take it out"
            elif folded(name) not in released:
                text = f"{key} names {name!r}, which the plan does not release"
                yield Lack(text, "columns.quasi", "columns.sensitive", "columns.keep", "target")

    @property
    def released(self) -> list[str]:
        """The columns that a release holds, apart from a survey's weight and household."""
        columns = self.columns
        target = [self.target.column] if self.target else []
        coded = {folded(name) for name, rule in self.treatments.items() if rule.pseudonym}
        coded -= {folded(columns.person or "")}
        kept = [*columns.keep, *(name for name in columns.identifiers if folded(name) in coded)]
        named = dict.fromkeys([*columns.quasi, *columns.sensitive, *kept, *target])
        return [name for name in named if name not in columns.design]

    @property
    def treated(self) -> dict[str, Treatment]:
        """The treatments that have an effect: those of the released and the protected columns."""
        used = set(map(folded, [*self.released, *self.protected]))
        return {n: rule for n, rule in self.treatments.items() if rule.given and folded(n) in used}

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a plan from its TOML file.

        Parameters
        ----------
        path : path
            The file. Paths inside it are relative to it.

        Examples
        --------
        >>> import fairveil, pathlib
        >>> _ = pathlib.Path("plan.toml").write_text('columns.keep = ["age"]')
        >>> fairveil.Plan.load("plan.toml")
        Plan.from_dict({'format': 1, 'columns': {'keep': ['age']}})
        """
        found = _read(cls, path)
        refuse(found.mistakes)
        return found.plan

    @classmethod
    def from_dict(cls, keys: dict[str, Any]) -> Self:
        """Build a plan from the keys that its TOML file would hold.

        Parameters
        ----------
        keys : dict
            The sections, by name.

        Examples
        --------
        >>> from fairveil import Plan
        >>> Plan.from_dict({"columns": {"keep": ["age"]}}).columns.keep
        ['age']
        """
        if not isinstance(keys, dict):
            raise InputError(f"A plan's keys should be a dict, not {type(keys).__name__}.")
        return cls(**{str(name): value for name, value in keys.items()})

    def to_dict(self) -> dict[str, Any]:
        """The plan as `from_dict` takes it: `format`, and the keys that were given.

        Examples
        --------
        >>> from fairveil import Plan
        >>> Plan(columns={"keep": ["age"]}).to_dict()
        {'format': 1, 'columns': {'keep': ['age']}}
        """
        return {"format": self.format} | self.model_dump(exclude_unset=True, exclude_none=True)

    def __repr__(self) -> str:
        return f"Plan.from_dict({pprint.pformat(self.to_dict(), sort_dicts=False, compact=True)})"

    def to_toml(self) -> str:
        """The plan as the text of a file that `load` reads.

        Examples
        --------
        >>> from fairveil import Plan
        >>> Plan(columns={"person": "id"}).to_toml().splitlines()
        ['format = 1', '', '[columns]', 'person = "id"']
        """
        return tomli_w.dumps(self.to_dict())

    def changed(self, **sections: dict[str, Any] | None) -> Self:
        """A copy of the plan, with some keys set or some sections removed.

        Parameters
        ----------
        **sections : dict or None
            The keys to set in each section; None removes it. A section that is given a `method`
            starts afresh, as options belong to their method.

        Examples
        --------
        >>> from fairveil import Plan
        >>> plan = Plan(columns={"quasi": ["age"]}, privacy={"method": "mondrian", "k": 10})
        >>> plan.changed(privacy={"k": 20}).to_dict()["privacy"]
        {'method': 'mondrian', 'k': 20}
        """
        keys = self.to_dict()
        for name, section in sections.items():
            if section is None:
                keys.pop(name, None)
            elif name in ("privacy", "fairness") and "method" in section:
                keys[name] = section
            else:
                keys[name] = keys.get(name, {}) | section
        return self.from_dict(keys)


def section(name: str, keys: Any) -> Any:
    """One section on its own, checked and worded as it would be in a plan."""
    return getattr(Plan.from_dict({"columns": {}, name: keys}), name)


P = TypeVar("P", bound=Plan)
PlanLike = Plan | dict[str, Any] | str | os.PathLike[str]


@dataclass(frozen=True)
class PlanAt(os.PathLike[str]):
    """A plan's file, and the `[input]` settings that override it."""

    path: Path
    settings: dict[str, Any]

    def __fspath__(self) -> str:
        return str(self.path)


def _read(model: type[P], path: str | os.PathLike[str]) -> Salvage[P]:
    found, home = salvage(model, read_keys(Path(path))), Path(path).parent.resolve()
    keys = found.plan.to_dict()
    for file in files_named(keys):
        file.holder[file.key] = file.from_plan_in(home)
    if isinstance(path, PlanAt) and path.settings:
        keys["input"] = keys.get("input", {}) | path.settings
    return replace(found, plan=salvage(model, keys).plan)


def examine(plan: PlanLike | Salvage[Plan]) -> Salvage[Plan]:
    """The plan with the mistakes in its keys, where `as_plan` would raise them."""
    if isinstance(plan, Salvage):
        return plan
    if isinstance(plan, Plan):
        return Salvage(plan, [], frozenset())
    if isinstance(plan, dict):
        return salvage(Plan, {str(name): value for name, value in plan.items()})
    return _read(Plan, plan)


def as_plan(plan: PlanLike) -> Plan:
    found = examine(plan)
    refuse(found.mistakes)
    return found.plan
