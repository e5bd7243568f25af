"""Checks a table against a plan from its cells alone. It shares no grouping with the methods."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairveil.errors import Check, InputError
from fairveil.plan import Plan
from fairveil.plan.sections import Privacy
from fairveil.privacy.diversity import diversity_of
from fairveil.privacy.records import Diversity, Risk, Verification
from fairveil.privacy.risk import (
    Audience,
    class_sizes,
    classes_of,
    linked_unique_share,
    table_risk,
    with_drivers,
)
from fairveil.privacy.separate import CLASS, share_check
from fairveil.table.cells import WEIGHT, Labels, parse
from fairveil.table.coverage import Coverage
from fairveil.table.domain import Domain
from fairveil.table.kinds import distinct, kind_of, loose

_ROUNDING = 1e-11


def verify_table(
    table: pd.DataFrame,
    plan: Plan,
    *,
    weighted: bool,
    against_source: Sequence[Check] = (),
    audience: Audience | None = None,
    separate: bool = False,
) -> Verification:
    """`weighted` says that the column `weight` holds weights, and is not one of the source's.

    `separate` says that the classes are anatomy's, in the column `class`.
    """
    if not len(table):
        raise InputError("The table has no rows, so there is nothing to verify.")
    quasi, asked = plan.columns.quasi, plan.privacy or Privacy(method="none")
    audience = audience or Audience()
    coded = plan.columns.person if plan.columns.person_codes else None
    if coded in table and audience.person is None:
        audience = replace(audience, person=classes_of(table, [str(coded)]))
    person, classes = audience.person, classes_of(table, quasi)
    k = int(class_sizes(classes, person).min())
    diverse = classes_of(table, [CLASS]) if separate else classes
    sensitive = [
        diversity_of(
            diverse,
            _unpooled(table[name], audience.labels.get(name)),
            asked.l if asked.c is not None else None,
            person,
        )
        for name in plan.columns.sensitive
    ]
    checks = []
    if separate and asked.l:
        checks += [share_check(table, name, asked.l) for name in plan.columns.sensitive]
    added = (WEIGHT if weighted else None, CLASS if separate else None, coded)
    own = [name for name in table.columns if name not in added]
    shown = [name for name in own if not (separate and name in plan.columns.sensitive)]
    if weighted:
        checks.append(weight_check(table, plan))
    found = judged(
        plan,
        own,
        rows=len(table),
        k=k,
        sensitive=sensitive,
        risk=with_drivers(table_risk(table, quasi, audience), table, person) if quasi else None,
        risk_with_all_columns=table_risk(table, shown, Audience(person)),
        further=[*checks, *against_source],
        with_source=bool(against_source),
        by_person=person is not None,
    )
    found = replace(
        found, anatomy=separate, people=None if person is None else len(pd.unique(person))
    )
    if coded in table and person is not None:
        return replace(found, linked_unique_share=linked_unique_share(classes, person))
    return found


def judged(
    plan: Plan,
    columns: Sequence[str],
    *,
    rows: int,
    k: int,
    sensitive: list[Diversity],
    risk: Risk | None,
    risk_with_all_columns: Risk,
    further: Sequence[Check],
    with_source: bool,
    by_person: bool = False,
) -> Verification:
    """What was counted, against what the plan asks."""
    asked, checks = plan.privacy or Privacy(method="none"), []
    if asked.k is not None:
        checks.append(Check("k", f"at least {asked.k}", str(k), k >= asked.k))
    for found in sensitive:
        checks += _diversity_checks(found, asked)
    checks += [_withheld_check(columns, plan), *further]
    return Verification(
        passed=all(check.passed for check in checks),
        rows=rows,
        counted="people" if by_person else "rows",
        k=k if plan.columns.quasi else None,
        l=min((found.l for found in sensitive), default=None),
        t=max((found.t for found in sensitive), default=None),
        sensitive=sensitive,
        risk=risk,
        risk_with_all_columns=risk_with_all_columns,
        checks=checks,
        notes=_notes(plan, with_source, by_person),
        unlisted=[
            name for name in columns if name not in (*plan.released, *plan.columns.identifiers)
        ],
    )


def _unpooled(column: pd.Series, labels: Labels | None) -> pd.Series:
    """A sensitive number has labels only where Safe Harbor pooled it. `90+` is still a number."""
    if not labels:
        return column
    rows, texts = distinct(column)
    ends = [parse(text, labels).bounds() or (np.nan,) for text in texts]
    return pd.Series(np.array([end[0] for end in ends])[rows], name=column.name)


def _diversity_checks(found: Diversity, asked: Privacy) -> list[Check]:
    checks, name = [], found.column
    if asked.l is not None:
        checks.append(
            Check(f"l of {name}", f"at least {asked.l}", str(found.l), found.l >= asked.l)
        )
    if asked.c is not None:
        ratio = "a class with too few values" if found.c is None else f"{found.c:.4g}"
        passed = found.c is not None and found.c < asked.c
        checks.append(Check(f"c of {name}", f"a ratio under {asked.c:g}", ratio, passed))
    if asked.t is not None:
        passed = found.t <= asked.t + _ROUNDING
        checks.append(Check(f"t of {name}", f"at most {asked.t:g}", f"{found.t:.4g}", passed))
    return checks


def _withheld_check(columns: Sequence[str], plan: Plan) -> Check:
    withheld = {
        loose(name) for name in (*plan.columns.identifiers, *plan.protected, plan.columns.person)
    }
    present = [name for name in columns if loose(name) in withheld and name not in plan.released]
    found = ", ".join(map(repr, present)) or "none"
    return Check("withheld columns", "none in the file", found, not present)


def weight_check(table: pd.DataFrame, plan: Plan) -> Check:
    """Rows that look alike in group and outcome must weigh alike, or the weight tells on them."""
    shown = [name for name in plan.protected if name in table.columns]
    if not plan.protected:
        shown = plan.columns.quasi
    visible = [*shown, *([plan.target.column] if plan.target else [])]
    visible = [name for name in visible if name in table.columns]
    looks, weighs = (classes_of(table, names).max() for names in (visible, [*visible, WEIGHT]))
    passed = bool(looks == weighs)
    found = (
        "one each"
        if passed
        else (
            "weights that differ, and so reveal more than the cells do (if `weight` is one of the "
            "table's own columns, name it under [columns])"
        )
    )
    return Check("weights", "one for each released group and outcome", found, passed)


def source_checks(
    table: pd.DataFrame,
    original: pd.DataFrame,
    source_rows: NDArray[np.intp],
    labels: Mapping[str, Labels],
) -> list[Check]:
    """Each released row stands for a source row of its own, and each cell is true of that row."""
    copies = len(source_rows) - np.count_nonzero(np.bincount(source_rows))
    return [
        Check("source rows", "each used once at most", f"{copies or 'no'} copies", not copies),
        Check("cells", "each true of its person", *_truth(table, original, source_rows, labels)),
    ]


def sanitized_check(
    table: pd.DataFrame,
    sanitized: pd.DataFrame,
    source_rows: NDArray[np.intp],
    labels: Mapping[str, Labels],
) -> Check:
    asked = "each true of its row in the sanitized table, not of its person"
    return Check("sanitized cells", asked, *_truth(table, sanitized, source_rows, labels))


def _truth(
    table: pd.DataFrame,
    original: pd.DataFrame,
    source_rows: NDArray[np.intp],
    labels: Mapping[str, Labels],
) -> tuple[str, bool]:
    untrue = {}
    for name, column in table.items():
        truth = original[name].take(source_rows)
        if kind_of(column) == kind_of(truth) != "category":
            ours, theirs = column.array, truth.array
            if (pd.Series(ours == theirs).fillna(False) | (ours.isna() & theirs.isna())).all():
                continue
        coverage = Coverage(column, Domain(original[name]), labels.get(name))
        if wrong := len(truth) - coverage.true_of(truth).sum():
            untrue[name] = wrong
    found = ", ".join(f"{count:,} untrue in {name!r}" for name, count in untrue.items())
    return found or "all true", not untrue


def _notes(plan: Plan, with_source: bool, by_person: bool) -> list[str]:
    notes = []
    if plan.privacy is None or not plan.privacy.options:
        notes.append("The plan asks for no k, so the figures were measured and not judged.")
    if not with_source:
        counted = "" if by_person else "k counts rows and not people, and "
        notes.append(
            f"Without the original table and the key, {counted}whether the cells are true is not "
            "checked."
        )
    if plan.columns.person and not by_person and plan.privacy and plan.privacy.options:
        notes.append(
            "The plan counts people, and the file does not say whose row each is. Counted by rows, "
            "k can pass where it should fail, and c and t can err either way."
        )
    return notes
