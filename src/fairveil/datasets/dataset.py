"""A table that comes with a plan."""

from __future__ import annotations

import tomllib
from dataclasses import dataclass, field

import pandas as pd

from fairveil.plan import Plan


@dataclass(frozen=True, eq=False)
class Dataset:
    """A table, a commented TOML plan for releasing it, and whom to credit for it."""

    name: str
    table: pd.DataFrame = field(repr=False)
    plan_text: str = field(repr=False)
    credit: str

    @property
    def plan(self) -> Plan:
        return Plan.from_dict(tomllib.loads(self.plan_text))
