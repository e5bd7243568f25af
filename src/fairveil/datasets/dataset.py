"""A table that comes with a plan."""

from __future__ import annotations

import tomllib
from dataclasses import dataclass, field

import pandas as pd

from fairveil.plan import Plan

# How every benchmark's plan ends.
METHODS = """
[privacy]
method = "mondrian"
{criteria}

[fairness]
method = "reweigh"
"""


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


def benchmark(
    name: str, table: pd.DataFrame, roles: str, credit: str, criteria: str = "k = 10"
) -> Dataset:
    """A table with its text as categories, and a plan that adds the usual methods to `roles`."""
    text = table.select_dtypes(exclude="number").columns
    typed = table.astype(dict.fromkeys(text, "category")).reset_index(drop=True)
    return Dataset(name, typed, roles + METHODS.format(criteria=criteria), credit)
