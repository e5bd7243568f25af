"""Draws a table with a chosen imbalance and disparity (Chester 2021, sections 3.4.1 and 4.4.1)."""

from __future__ import annotations

import bisect
import math
from numbers import Integral, Real

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairveil.errors import InputError
from fairveil.plan import Plan, PlanLike, as_plan
from fairveil.table.groups import column_of, groups_of, outcomes
from fairveil.table.reading import TableLike, load

_STRATA = (
    "privileged rows with a favorable outcome",
    "privileged rows with an unfavorable outcome",
    "unprivileged rows with a favorable outcome",
    "unprivileged rows with an unfavorable outcome",
)


def subsample(
    table: TableLike,
    plan: PlanLike,
    *,
    rows: int = 8000,
    imbalance: float = 1.0,
    privileged_rate: float,
    unprivileged_rate: float,
    seed: int | None = None,
) -> pd.DataFrame:
    """Draw rows with a chosen imbalance between two groups, and chosen favorable rates.

    Rows are drawn without replacement, in random order, and counts are rounded to whole rows.

    Parameters
    ----------
    table : DataFrame or path
        The table to draw from.
    plan : Plan, dict or path
        It gives the target and one protected column. A row that lacks either is never drawn.
    rows : int, default 8000
        How many rows to draw. If the table cannot supply them, InputError says how many it can.
    imbalance : float, default 1.0
        How many privileged rows there are to each unprivileged one.
    privileged_rate : float
        The share of favorable outcomes in the privileged group.
    unprivileged_rate : float
        That share among the others.
    seed : int, default None
        Repeats a draw.

    Examples
    --------
    >>> import pandas as pd
    >>> from fairveil.datasets import subsample
    >>> table = pd.DataFrame({"sex": list("FFMM") * 50, "hired": [0, 1] * 100})
    >>> plan = {
    ...     "columns": {},
    ...     "target": {"column": "hired", "favorable": [1]},
    ...     "protected": {"sex": {"privileged": ["M"]}},
    ... }
    >>> drawn = subsample(table, plan, rows=40, privileged_rate=0.8, unprivileged_rate=0.2)
    >>> drawn.groupby("sex", observed=True)["hired"].mean().to_dict()
    {'F': 0.2, 'M': 0.8}
    """
    if not isinstance(rows, Integral) or rows < 2:
        raise InputError(f"rows should be a whole number, at least 2, not {rows!r}.")
    if not isinstance(imbalance, Real) or not 0 < imbalance < math.inf:
        raise InputError(f"imbalance should be a number above 0, not {imbalance!r}.")
    rates = {"privileged_rate": privileged_rate, "unprivileged_rate": unprivileged_rate}
    for name, rate in rates.items():
        if not isinstance(rate, Real) or not 0 <= rate <= 1:
            raise InputError(f"{name} should be a share from 0 to 1, not {rate!r}.")
    if seed is not None and (not isinstance(seed, Integral) or seed < 0):
        raise InputError(f"seed should be a whole number, at least 0, not {seed!r}.")

    def counts(size: int) -> list[int]:
        first = math.floor(size * (imbalance / (1 + imbalance)) + 0.5)
        found = []
        for group, rate in zip((first, size - first), rates.values(), strict=True):
            favorable = math.floor(group * rate + 0.5)
            found += [favorable, group - favorable]
        return found

    def both_groups(size: int) -> bool:
        return 0 < sum(counts(size)[:2]) < size

    def shortages(size: int) -> list[str]:
        return [
            f"{needed:,} {name} are needed, and it has {len(pool):,}"
            for name, needed, pool in zip(_STRATA, counts(size), pools, strict=True)
            if needed > len(pool)
        ]

    if not both_groups(rows):
        raise InputError(
            f"With {rows:,} rows, an imbalance of {imbalance:g} leaves one group empty. "
            "Ask for more rows, or for an imbalance nearer 1."
        )
    frame, pools = _strata(table, as_plan(plan))
    if short := shortages(rows):
        # No count falls as the size grows, so the sizes that fit come first.
        sizes = range(1, len(frame) + 1)
        most = bisect.bisect_left(sizes, True, key=lambda size: bool(shortages(size)))
        fix = (
            f"The most it can supply with these settings is rows={most}."
            if both_groups(most)
            else "No size fits these settings: change the rates or the imbalance."
        )
        raise InputError(f"The table cannot supply {rows:,} rows: {'; '.join(short)}. {fix}")
    rng = np.random.default_rng(seed)
    drawn = [rng.choice(p, n, replace=False) for p, n in zip(pools, counts(rows), strict=True)]
    return frame.iloc[rng.permutation(np.concatenate(drawn))].reset_index(drop=True)


def _strata(table: TableLike, plan: Plan) -> tuple[pd.DataFrame, list[NDArray[np.intp]]]:
    """The typed table, and the positions of its rows in each of the four strata."""
    if plan.target is None or len(plan.protected) != 1:
        raise InputError("subsample needs a plan with a [target] and one [protected] column.")
    ((name, rule),) = plan.protected.items()
    frame = load(table, plan, used=[name, plan.target.column]).frame
    groups = groups_of(column_of(frame, name), rule)
    if groups.privileged is None or groups.has_reference:
        raise InputError(
            f"No row of {name!r} is privileged. Under [protected], give it privileged = [...] or "
            "at_least = NUMBER, to match the table."
        )
    outcome = outcomes(column_of(frame, plan.target.column), plan.target)
    privileged = groups.codes == groups.privileged
    sides = (privileged, groups.known[groups.codes] & ~privileged)
    return frame, [np.flatnonzero(side & (outcome == label)) for side in sides for label in (1, 0)]
