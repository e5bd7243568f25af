"""The plan: which columns play which role, and what the release must meet."""

from __future__ import annotations

import math
import os
import pprint
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import tomli_w
from pydantic import BeforeValidator, Field, ValidationError, model_validator

from fairveil.errors import InputError
from fairveil.plan.base import Section, lower_keys
from fairveil.plan.domains import Domain
from fairveil.plan.file import read_keys
from fairveil.plan.input import Input
from fairveil.plan.messages import explain
from fairveil.plan.sections import (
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


def _open_ends(bounds: Any) -> Any:
    """JSON has no infinity, so the plan in a report has null for an open bound."""
    if not isinstance(bounds, list) or len(bounds) != 2:
        return bounds
    lowest, highest = bounds
    return [-math.inf if lowest is None else lowest, math.inf if highest is None else highest]


Bounds = Annotated[list[float], Field(min_length=2, max_length=2), BeforeValidator(_open_ends)]


class Plan(Section):
    """A checked plan. Read one with `Plan.load`, or build one with `Plan.from_dict`."""

    format: Literal[1] = 1
    input: Input = Input()
    columns: Columns
    target: Target | None = None
    protected: dict[str, Protected] = Field(default_factory=dict)
    privacy: Privacy | None = None
    fairness: Fairness | None = None
    model: Model = Model()
    safe_harbor: SafeHarbor | None = None
    risk: Risk = Risk()
    attacks: Attacks | None = None
    domains: dict[str, Domain] = Field(default_factory=dict)
    limits: Annotated[dict[str, Bounds], BeforeValidator(lower_keys)] = Field(default_factory=dict)

    def __init__(self, /, **keys: Any) -> None:
        try:
            super().__init__(**keys)
        except ValidationError as error:
            raise InputError(f"In the plan, {explain(error, type(self))}") from None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for name, (lowest, highest) in self.limits.items():
            if not lowest <= highest:
                raise ValueError(f"[limits] {name} should be [lowest, highest], in that order")
        target = self.target.column if self.target else None
        if target in (*self.columns.quasi, *self.columns.identifiers):
            raise ValueError(
                f"the target {target!r} is released as it is, so it cannot be in quasi or "
                "identifiers"
            )
        if self.columns.person and self.columns.person in (target, *self.protected):
            raise ValueError("the person column cannot be the target or protected")
        if target in self.protected:
            raise ValueError(f"{target!r} cannot be both the target and a protected column")
        return self

    @property
    def released(self) -> list[str]:
        """The columns that a release holds."""
        columns = self.columns
        target = [self.target.column] if self.target else []
        return list(dict.fromkeys([*columns.quasi, *columns.sensitive, *columns.keep, *target]))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a TOML plan. Paths inside it are relative to the file."""
        path = Path(path)
        plan = cls.from_dict(read_keys(path))
        if plan.risk.population:
            plan = plan.changed(
                risk={"population": str(path.parent.resolve() / plan.risk.population)}
            )
        beside = {
            name: str(path.parent.resolve() / file)
            for name, file in plan.columns.hierarchies.items()
        }
        return plan.changed(columns={"hierarchies": beside}) if beside else plan

    @classmethod
    def from_dict(cls, keys: dict[str, Any]) -> Self:
        """Build a plan from the keys that its TOML file would hold."""
        if not isinstance(keys, dict):
            raise InputError(f"A plan's keys should be a dict, not {type(keys).__name__}.")
        return cls(**{str(name): value for name, value in keys.items()})

    def to_dict(self) -> dict[str, Any]:
        return {"format": self.format} | self.model_dump(exclude_unset=True, exclude_none=True)

    def __repr__(self) -> str:
        return f"Plan.from_dict({pprint.pformat(self.to_dict(), sort_dicts=False, compact=True)})"

    def to_toml(self) -> str:
        return tomli_w.dumps(self.to_dict())

    def changed(self, **sections: dict[str, Any] | None) -> Self:
        """A copy with these keys set in their sections; None removes a section.

        A section that is given a `method` starts afresh, as options belong to their method.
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


PlanLike = Plan | dict[str, Any] | str | os.PathLike[str]


def as_plan(plan: PlanLike) -> Plan:
    if isinstance(plan, Plan):
        return plan
    return Plan.from_dict(plan) if isinstance(plan, dict) else Plan.load(plan)
