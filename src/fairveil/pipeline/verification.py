"""Hands a table to the verifier, with what its plan lets one expect of each column."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairveil.errors import Check
from fairveil.pipeline.line import in_notation, pooled
from fairveil.pipeline.registry import guarantee_of, method_class
from fairveil.pipeline.source import Source
from fairveil.plan import Plan
from fairveil.privacy.risk import Audience, classes_of
from fairveil.privacy.separate import values_check
from fairveil.table.groups import with_intersections


def is_separate(plan: Plan) -> bool:
    return guarantee_of(plan) == "anatomy"


def blurred_columns(plan: Plan) -> list[str]:
    """Those whose cells the privacy method makes true of a class, and not of each row."""
    if is_separate(plan):
        return plan.columns.sensitive
    method = method_class("privacy", plan)
    return plan.columns.quasi if method and not method.truthful else []


def audience_of(source: Source, rows: NDArray[np.intp] | slice = slice(None)) -> Audience:
    return Audience(
        person=None if source.person is None else source.person[rows],
        groups=[groups.take(rows) for groups in with_intersections(source.groups)],
        population=source.population,
        labels=source.labels,
        threshold=source.plan.risk.threshold,
    )


def linking_checks(
    table: pd.DataFrame, source: Source, rows: NDArray[np.intp], skipped: Sequence[str] = ()
) -> list[Check]:
    """Checks of what ties rows together: anatomy's classes, and person codes."""
    checks, columns = [], source.plan.columns
    if is_separate(source.plan):
        names = [name for name in columns.sensitive if name not in skipped]
        truth = pooled(in_notation(source.table[names].take(rows), ()), source)
        checks.append(values_check(table, truth))
    if columns.person_codes and columns.person in table and source.person is not None:
        pairs = pd.DataFrame({"code": table[columns.person].to_numpy(), "who": source.person[rows]})
        same = len({classes_of(pairs, names).max() for names in (["code"], ["who"], pairs.columns)})
        real = set(source.table[columns.person].astype(str)) & set(pairs.code.astype(str))
        passed = same == 1 and not real
        found = "as asked" if passed else "codes that are not"
        checks.append(Check("person codes", "one each, and none a real one", found, passed))
    return checks
