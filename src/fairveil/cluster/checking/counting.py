"""The second pass, a task for each share: its classes are whole, so they can be counted."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from fairveil.arrays import Indexes
from fairveil.cluster.carried import LIKELY, TRUTH, WHO, own_columns, under
from fairveil.cluster.checking.inputs import Checking, Origin
from fairveil.cluster.checking.people import (
    Risks,
    by_value,
    risks_in_classes,
)
from fairveil.cluster.exchange import gather
from fairveil.findings import Check
from fairveil.parallel import run_tasks
from fairveil.privacy.diversity import diversity_of
from fairveil.privacy.identifiers import scan
from fairveil.privacy.identifiers.records import Identifier
from fairveil.privacy.records import Diversity, RepeatedPeople, Risk
from fairveil.privacy.repeats import people_by_column, repeated_people
from fairveil.privacy.risk import (
    Audience,
    classes_of,
    needed_class,
    table_risk,
    unique_with,
)
from fairveil.privacy.survey_checks import class_weight_check, totals_check
from fairveil.privacy.verifier import (
    risk_in_context,
    source_checks,
    treated_check,
)


class Counted(NamedTuple):
    rows: int
    risk: Risk
    with_all: Risk
    in_context: Risk | None
    unique_with: dict[str, float]
    sensitive: list[Diversity]
    repeats: list[RepeatedPeople]
    identifiers: list[Identifier]
    checks: list[Check]
    even: bool
    risks: Risks | Path | None


def count_classes(checking: Checking) -> list[Counted]:
    return [one for one in run_tasks("Verifying", _count, checking, range(checking.shares)) if one]


def _count(checking: Checking, share: int) -> Counted | None:
    plan, rows = checking.plan, gather(checking.files, [share])
    if not len(rows):
        return None
    table, quasi, shown = own_columns(rows), plan.columns.quasi, checking.shown
    classes, person = classes_of(table, quasi), classes_of(rows, [WHO]) if WHO in rows else None
    audience = Audience(person, threshold=plan.risk.threshold)
    checks = _against_source(rows, classes, checking, checking.origin) if checking.origin else []
    even, risks = True, None
    if checking.survey:
        weights = table[checking.survey].to_numpy(np.float64)
        check = class_weight_check(checking.survey, weights, classes)
        even, checks = check.passed, [check] * bool(plan.privacy and plan.privacy.options) + checks
        risks = _risks(rows, classes, checking, share)
    return Counted(
        len(table),
        table_risk(table, quasi, audience),
        table_risk(table, shown, Audience(person)),
        risk_in_context(table[shown], plan, audience),
        unique_with(table, [name for name in shown if name not in quasi], classes, person),
        [
            diversity_of(classes, column, plan.privacy, person, checking.tallies[name])
            for name, column in checking.sensitive_in(table).items()
        ],
        _repeats(rows, classes, checking),
        list(filter(None, (scan(table[n]) for n in checking.own if n not in checking.ours))),
        checks,
        even,
        risks,
    )


def _risks(rows: pd.DataFrame, classes: Indexes, checking: Checking, share: int) -> Risks | Path:
    """Where people have rows in other classes too, those must meet first."""
    weights = rows[checking.survey].to_numpy(np.float64)
    if WHO not in rows:
        return Risks.of(risks_in_classes(classes, rows.index.to_series(), weights))
    risks = risks_in_classes(classes, rows[WHO], weights)
    return by_value(risks, WHO, checking.shares, checking.scratch / f"risks-{share}")


def _against_source(
    rows: pd.DataFrame, classes: Indexes, checking: Checking, origin: Origin
) -> list[Check]:
    truth, each = pd.DataFrame(under(TRUTH, rows)), np.arange(len(rows))
    drawn = [name for name in checking.own if name in origin.drawn]
    true = [name for name in checking.own if name not in drawn]
    checks = [c for c in source_checks(rows[true], truth, each, origin.labels) if c.code == "cells"]
    if drawn:
        checks.append(treated_check(rows[drawn], truth, each, origin.labels))
    if name := checking.survey:
        written, original = (one[name].to_numpy(np.float64) for one in (rows, truth))
        # These few classes may have no weight at all.
        with np.errstate(invalid="ignore", divide="ignore"):
            checks.append(totals_check(name, written, classes, original, each))
    return checks


def _repeats(rows: pd.DataFrame, classes: Indexes, checking: Checking) -> list[RepeatedPeople]:
    plan = checking.plan
    needed = needed_class(plan.sharing, plan.risk.threshold) if plan.sharing else 0
    least = max((plan.privacy and plan.privacy.k) or 0, needed)
    if plan.columns.person or not least:
        return []
    if checking.origin is None:
        return repeated_people(classes, people_by_column(rows[checking.own]), least)
    # The source's columns, among which withheld IDs show too.
    likely = pd.DataFrame(under(LIKELY, rows))
    return repeated_people(classes, people_by_column(likely, list(likely)), least)
