"""Refuses treatments that do not suit their columns' roles, or the rest of the plan."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from fairveil.errors import InputError, mistakes_of
from fairveil.plan import Plan
from fairveil.plan.mistakes import Lack
from fairveil.privacy.harbor.clauses import check_released
from fairveil.privacy.roles.identifier_kinds import POOLED_AGE
from fairveil.privacy.treatments.coarsening import Treatments
from fairveil.table.kinds import FIRST_MOMENT, LAST_MOMENT, positions


def budget_mistakes(plan: Plan) -> Iterator[str]:
    """Under ε, no row may change what becomes of another."""
    for name, rule in plan.treated.items():
        for key in rule.among("rare", "swap"):
            yield f"[treatments] {name}.{key} looks at other rows, outside ε. Remove it."


def role_mistakes(plan: Plan) -> Iterator[str]:
    """Of a plan that spells names as its table does."""
    columns, target = plan.columns, plan.target and plan.target.column
    if (rule := plan.treatments.get(columns.person or "")) and rule.given:
        yield f"[treatments] {columns.person} says whose row each is, so it takes only pseudonym."
    for name in plan.treatments.keys() & {*columns.design}:
        yield f"[treatments] {name} is the survey's weight or household, which takes none."
    for name, rule in plan.treated.items():
        where = f"[treatments] {name}"
        if rule.pseudonym and name in (target, *plan.protected):
            yield f"{where} is the target or protected, so it takes no pseudonym."
        for title, analysis in plan.analyses.items():
            if rule.pseudonym and name in analysis.columns:
                yield f"[analyses] {title} names {name!r}, whose pseudonyms say nothing. Remove it."
        if rule.days_since == name:
            yield f"{where}.days_since names the column itself. Name the date to count from."
        if rule.level and name not in columns.hierarchies:
            text = f"{where}.level needs a hierarchy. Give one under [columns] hierarchies."
            yield Lack(text, "columns.hierarchies")
        if name in columns.hierarchies:
            for key in rule.among("shift_days", "noise", "pseudonym"):
                yield f"{where}.{key} makes values that no hierarchy lists. Remove one of the two."
        if plan.risk.population and name in columns.quasi and (rule.is_secret or rule.rare):
            yield (
                f"{where} cannot be applied alike to [risk] population, so its classes could not "
                "be counted there. Remove one of the two."
            )
    shifts = {name: rule.shift_days for name, rule in plan.treated.items() if rule.shift_days}
    if len(set(shifts.values())) > 1:
        yield (
            f"[treatments] shift_days differs among {', '.join(map(repr, shifts))}. A person has "
            "one offset for all their dates, so give each the same."
        )
    yield from _harbor_mistakes(plan)


def _harbor_mistakes(plan: Plan) -> Iterator[str]:
    if (harbor := plan.safe_harbor) is None:
        return
    for name, rule in plan.treated.items():
        where, clause = f"[treatments] {name}", harbor.treated.get(name)
        clashing = rule.among("days_since", "shift_days", "unit", "pseudonym")
        # These could move an age across 90, which would then be spelled as the pool or out of it.
        clashing += rule.among("round", "noise") if clause in ("ages", "birth_dates") else []
        if clause and clashing:
            yield f"{where}.{clashing[0]} and [safe_harbor] {clause} cannot both apply. Keep one."
        elif name in plan.released and name not in harbor.allow:
            if rule.shift_days:
                yield (
                    f"{where} is shifted, and [safe_harbor] allows no part of a date but the year. "
                    "List it in [safe_harbor] dates instead, or use days_since."
                )
            if rule.pseudonym:
                yield (
                    f"{where} is a pseudonym, and [safe_harbor] allows no code that is derived "
                    "from a person's own data. Withhold it, or use [columns] person_codes."
                )
            if rule.days_since in harbor.birth_dates:
                yield _tells_age(name)


def _tells_age(name: str) -> str:
    return (
        f"[treatments] {name}.days_since gives an age in days, which [safe_harbor] does not allow "
        "past 89 years. Release the age in years, under [safe_harbor] ages."
    )


def screen_treated(plan: Plan, table: Mapping[str, pd.Series]) -> None:
    """Safe Harbor's screen for identifiers, on the treated values."""
    if (harbor := plan.safe_harbor) is None:
        return
    for name, rule in plan.treated.items():
        if name not in plan.released or name in harbor.allow:
            continue
        if not rule.days_since:
            column = table[name].dt.year if rule.unit == "year" else table[name]
            check_released({name: column}, [name], harbor)
        elif (table[name].abs() >= POOLED_AGE * 365).any():
            raise InputError(_tells_age(name))


def value_mistakes(treatments: Treatments, exact: pd.DataFrame) -> Iterator[str]:
    """What the rows show, so not under ε."""
    first, last = positions(pd.Series(np.array([FIRST_MOMENT, LAST_MOMENT])))
    for name, rule in treatments.rules.items():
        if rule.level:
            yield from mistakes_of(treatments.hierarchies[name].check_covers, exact[name])
        if rule.shift_days:
            # Such a date stands for "never". Anyone can guess it, and so read off the offset.
            places = positions(exact[name])
            if (near := np.minimum(places - first, last - places) <= rule.shift_days + 1).any():
                yield (
                    f"[treatments] {name}.shift_days meets a date at the end of the calendar, "
                    f"first in data row {near.argmax() + 1:,}. List it under [columns] missing."
                )
