"""Which column holds the weights to train with, and the reading of any weights."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np
import pandas as pd

from fairveil.arrays import Floats
from fairveil.compat import as_text
from fairveil.errors import InputError
from fairveil.formats import counted
from fairveil.plan import Plan
from fairveil.table.cells import WEIGHT
from fairveil.table.kinds import kind_of, positions
from fairveil.table.package import Package

# More people than anyone stands for, and few enough for sums of squares.
_HEAVIEST = 1e15


def planned_weights(plan: Plan) -> str:
    """The name that the plan's weights have, if it makes any."""
    return (plan.fairness and plan.fairness.weight_column) or WEIGHT


def weights_among(headers: Collection[str], plan: Plan, package: Package | None) -> str | None:
    """The weights of a file that is held to a plan. No column that the plan releases is them."""
    names = (package and package.weights, planned_weights(plan), WEIGHT)
    own = (*plan.released, *plan.columns.design)
    return next((n for n in names if n and n in headers and n not in own), None)


def survey_weights_in(table: pd.DataFrame, plan: Plan) -> Floats | None:
    """None where the plan or the table has none. A bad weight is an error that names its row."""
    if (name := plan.columns.survey_weight) not in table:
        return None
    column, where = table[name], f"[columns] survey_weight: {name!r}"
    if kind_of(column) == "number":
        values = positions(column)
    else:
        values = pd.to_numeric(as_text(column), errors="coerce").to_numpy(np.float64)
    fix = "Give each row the number of people that it stands for."
    if (
        kind_of(column) == "category"
        and as_text(column).str.fullmatch(r"[0-9.]+,[0-9.,]+", na=False).any()
    ):
        fix += " For numbers with commas, set [input] decimal."
    faults = {
        "is not a number": np.isnan(values) & column.notna().to_numpy(),
        "is missing": np.isnan(values),
        "is negative": values < 0,
        "is too large for a weight": values > _HEAVIEST,
    }
    for fault, bad in faults.items():
        if bad.any():
            raise InputError(
                f"{where} {fault} in {counted(int(bad.sum()), 'row')}, first in data row "
                f"{bad.argmax() + 1:,}. {fix}"
            )
    if len(values) and not values.any():
        raise InputError(f"{where} is 0 in every row. Name another column, or remove the key.")
    return values


def relative(weights: Floats | None) -> Floats | None:
    """With a mean of 1, as a model's penalty and a count of rows expect."""
    if weights is None:
        return None
    return weights / weights.mean() if weights.any() else np.ones(len(weights))
