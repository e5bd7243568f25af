"""Reads a column of predictions as favorable or not, and refuses one that could be misread."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairveil.errors import InputError
from fairveil.pipeline.source import with_table_values
from fairveil.plan import Plan
from fairveil.plan.sections import Target
from fairveil.table.groups import outcomes
from fairveil.table.kinds import distinct, kind_of, loose, position, positions

_PLAIN = {"0": False, "1": True, "false": False, "true": True}
_YES_OR_NO = _PLAIN | {"no": False, "yes": True, "n": False, "y": True}


def read_decisions(
    column: pd.Series, truth: pd.Series, target: Target, threshold: float | None
) -> tuple[NDArray[np.int8], str]:
    """Each row's decision, coded as outcomes are, and a sentence on how it was read."""
    name = str(column.name)
    if column.isna().all():
        raise InputError(f"The prediction column {name!r} is empty.")
    if threshold is not None:
        if kind_of(column) != "number":
            raise InputError(f"--threshold needs a column of numbers, and {name!r} is not one.")
        decisions = outcomes(column, Target(column=name, at_least=threshold))
        return decisions, f"A score of {threshold:g} or more in {name!r} counts as favorable."
    if _is_plain(column, truth, target):
        decisions = outcomes(column, Target(column=name, favorable=["1", "true"]))
        return decisions, f"In {name!r}, 1 or true counts as favorable."
    return outcomes(column, target), f"{name!r} is read by the rule of [target]."


def read_named(column: pd.Series, favorable: list[Any]) -> tuple[NDArray[np.int8], str]:
    """The same, where the user names the favorable values. Each must occur."""
    keys = {"columns": {}, "target": {"column": column.name, "favorable": favorable}}
    rule = with_table_values(Plan.from_dict(keys), column.to_frame()).target
    assert rule is not None
    how = f"In {column.name!r}, the values named by --favorable count as favorable."
    return outcomes(column, rule), how


def _is_plain(column: pd.Series, truth: pd.Series, target: Target) -> bool:
    """True for a plain 0/1 or true/false, False for the target's own terms; else an error."""
    said = _values(column)
    plain = said is not None and said <= _PLAIN.keys()
    if target.at_least is None:
        favorable = {loose(value) for value in target.favorable or ()}
        own = {loose(text) for text in distinct(truth)[1] if text}
        if said is not None and said <= own:
            return False
        codes = [value for value in own if value in _YES_OR_NO or position(value) is not None]
        if plain and all(_YES_OR_NO.get(value) == (value in favorable) for value in codes):
            return True
    elif kind_of(column) != "number":
        if plain:
            return True
    else:
        values, known = (positions(each.dropna()) for each in (column, truth))
        if plain:
            alike = 0 < target.at_least <= 1 or (said == {"0"} and target.at_least > 0)
            if alike or values.min() < known.min() or values.max() > known.max():
                return True
        elif np.isin(values, known).all() or _on_scale(values, known, target.at_least):
            return False
    if plain:
        raise InputError(
            f"{column.name!r} holds 0/1 or true/false, which could be misread beside the values of "
            f"{target.column!r}. Write it in that column's values or, if it is 0/1 and 1 means "
            "favorable, add --threshold 1."
        )
    raise InputError(
        f"{column.name!r} holds values that are not those of {target.column!r}. If they are "
        "scores, add --threshold X to count X or more as favorable. Otherwise name the "
        "favorable one with --favorable, and any spelling of missing under [columns] missing."
    )


def _values(column: pd.Series) -> set[str] | None:
    """None for numbers too varied to be labels, which would be slow to spell."""
    if kind_of(column) == "number" and column.nunique() > 10_000:
        return None
    return {loose(text) for text in distinct(column)[1] if text}


def _on_scale(values: NDArray[np.float64], known: NDArray[np.float64], at_least: float) -> bool:
    """Whether the numbers are estimates of the target, and not chances or other scores."""

    def fractions(numbers: NDArray[np.float64]) -> bool:
        return bool(numbers.min() >= 0 and numbers.max() <= 1 and (numbers % 1).any())

    return bool(values.min() < at_least <= values.max()) and (
        fractions(known) or not fractions(values)
    )
