"""Checks a main table and its related ones together, from their cells alone."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from fairveil.arrays import Indexes
from fairveil.compat import as_text
from fairveil.findings import Check
from fairveil.formats import counted
from fairveil.plan import Plan
from fairveil.plan.sections import Privacy
from fairveil.plan.sharing import ALL, Sharing
from fairveil.privacy.diversity import diversity_of
from fairveil.privacy.events.fitting import Histories, fewest_fitting
from fairveil.privacy.events.records import EventRisk, EventTable, Fit
from fairveil.privacy.records import Verification
from fairveil.privacy.risk import classes_of, needed_class
from fairveil.privacy.verifier import diversity_checks
from fairveil.progress import step

# Always measured, whatever the plan says that an outsider knows.
_KNOWN = (0, 1, 2, 3)


class Joined(NamedTuple):
    """A related table, the plan that it has alone, and what was found of it alone."""

    table: pd.DataFrame
    plan: Plan
    found: Verification


def verify_events(
    found: Verification, main: pd.DataFrame, plan: Plan, related: Mapping[str, Joined]
) -> Verification:
    """What was `found` of the main table, with the checks and the risk of the related ones."""
    checks = [
        replace(check, code=f"tables_{check.code}", name=f"{check.name} in {name}")
        for name, one in related.items()
        for check in one.found.checks
    ]
    codes = pd.Index(main[plan.columns.person])
    strays = {
        name: int((~one.table[one.plan.columns.person].isin(codes)).sum())
        for name, one in related.items()
    }
    faults = [f"{counted(n, 'row')} of nobody in {name}" for name, n in strays.items() if n]
    faults += ["codes that repeat or are empty"] * (codes.has_duplicates or codes.hasnans)
    asked = "one row a person in the main table, and every event one of theirs"
    checks.append(Check("keys", "keys", asked, ", ".join(faults) or "as asked", not faults))
    if not faults:
        with step("Counting across the tables"):
            risk, further = _measured(main, plan, related)
        found, checks = replace(found, events=risk), [*checks, *further]
    checks = [*found.checks, *checks]
    return replace(found, checks=checks, passed=all(check.passed for check in checks))


def _histories(
    main: pd.DataFrame,
    plan: Plan,
    related: Sequence[tuple[pd.DataFrame, Plan]],
    outsider: Sharing | None = None,
) -> Histories:
    """By the quasi-identifiers, or by all that the `outsider` knows."""

    def known(table: pd.DataFrame, own: Plan, named: Sequence[str] = ()) -> Indexes:
        names = [*own.columns.quasi, *named]
        if outsider and outsider.outsider_knows == ALL:
            # Nobody knows a pseudonym.
            names = [n for n in own.released if not (n in own.treated and own.treated[n].pseudonym)]
        return classes_of(table, [name for name in names if name in table])

    codes = pd.Index(as_text(main[plan.columns.person]))
    events = [
        (codes.get_indexer(as_text(table[own.columns.person])), known(table, own))
        for table, own in related
    ]
    return Histories(known(main, plan, outsider.named if outsider else ()), events)


def _measured(
    main: pd.DataFrame, plan: Plan, related: Mapping[str, Joined]
) -> tuple[EventRisk, list[Check]]:
    sharing, asked = plan.sharing, plan.privacy or Privacy(method="none")
    promised = sharing.events_known if sharing else None
    needed = needed_class(sharing or Sharing(access="public"), plan.risk.threshold)
    crowd, tables = asked.k or needed, [(one.table, one.plan) for one in related.values()]
    histories, known = _histories(main, plan, tables), sorted({*_KNOWN, promised or 0})
    fewest, exact = fewest_fitting(histories, known, crowd)
    fits = [_fit(number, line, crowd) for number, line in zip(known, fewest, strict=True)]
    groups = pd.Series(histories.groups, as_text(main[plan.columns.person]))
    each = {name: _of_table(one, groups) for name, one in related.items()}
    risk = EventRisk(promised, crowd, fits, exact, each)
    if sharing and sharing.outsider_knows:
        number = risk.judged.known
        lines, exact = fewest_fitting(_histories(main, plan, tables, sharing), [number], crowd)
        risk = replace(risk, in_context=_fit(number, lines[0], crowd), exact=risk.exact and exact)
    checks = []
    for name, one in related.items():
        if most := plan.tables[name].rows_per_person:
            longest = int(one.table[one.plan.columns.person].value_counts().max())
            title, passed = f"rows a person in {name}", longest <= most
            checks.append(Check("rows_per_person", title, f"at most {most}", str(longest), passed))
    if promised and asked.k:
        smallest, title = risk.judged.smallest, f"k with {counted(promised, 'event')} known"
        checks.append(
            Check("events", title, f"at least {asked.k}", str(smallest), smallest >= asked.k)
        )
        # Known events fit a union of whole histories, and l and t survive a union.
        checks += [
            replace(check, code=f"events_{check.code}", name=f"{check.name}, with events known")
            for name in plan.columns.sensitive
            for check in diversity_checks(diversity_of(histories.whole, main[name], asked), asked)
        ]
    return risk, checks


def _fit(known: int, fewest: Indexes, crowd: int) -> Fit:
    shares = (fewest == 1, fewest < crowd, 1 / fewest)
    return Fit(known, int(fewest.min()), *(float(np.mean(one)) for one in shares))


def _of_table(joined: Joined, groups: pd.Series) -> EventTable:
    table, columns = joined.table, joined.plan.columns
    owners = groups.index.get_indexer(as_text(table[columns.person]))
    keys = pd.DataFrame(
        {"group": groups.to_numpy()[owners], "item": classes_of(table, columns.quasi)}
    )
    classes = classes_of(keys, list(keys))
    alike = {n: diversity_of(classes, table[n], None).homogeneous_rows for n in columns.sensitive}
    found = joined.found
    return EventTable(len(table), len(pd.unique(owners)), found.identifiers, found.unlisted, alike)
