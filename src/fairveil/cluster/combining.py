"""The figures and checks of a table from those of its parts, where no class spans two of them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fairveil.findings import Check
from fairveil.privacy.identifiers.records import Identifier
from fairveil.privacy.records import GroupRisk, InformationLoss, RepeatedPeople, Risk

_RISK_MEANS = ("prosecutor_mean", "share_above_threshold")
_LOSS_MEANS = ("ncp", "mean_class_size", "discernibility", "classification_metric")


def combined(risks: Sequence[Risk]) -> Risk:
    rows = [sum(risk.rows_by_class_size.values()) for risk in risks]
    highest = max(risk.prosecutor_max for risk in risks)
    return replace(
        risks[0],
        classes=sum(risk.classes for risk in risks),
        prosecutor_max=highest,
        journalist_max=highest,
        rows_by_class_size={
            size: sum(risk.rows_by_class_size[size] for risk in risks)
            for size in risks[0].rows_by_class_size
        },
        by_group=[],
        **_means(risks, rows, (*_RISK_MEANS, "unique_share", "marketer")),
    )


def combined_loss(losses: Sequence[InformationLoss], rows: Sequence[int]) -> InformationLoss:
    by_column = {
        name: np.average([loss.by_column[name] for loss in losses], weights=rows).item()
        for name in losses[0].by_column
    }
    by_group = [
        replace(each[0], rows=sum(sizes), **_means(each, sizes, _LOSS_MEANS))
        for each, sizes in _each_group(losses, losses)
    ]
    return InformationLoss(
        by_column=by_column,
        by_group=by_group,
        **_means(losses, rows, (*_LOSS_MEANS, "trimmed_ncp")),
    )


def risk_by_group(risks: Sequence[Risk], losses: Sequence[InformationLoss]) -> list[GroupRisk]:
    """`losses` are of the same parts, and tell how many rows of each group these hold."""
    return [
        replace(max(each, key=lambda one: one.prosecutor_max), **_means(each, sizes, _RISK_MEANS))
        for each, sizes in _each_group(risks, losses)
    ]


def _each_group(
    parts: Sequence[Risk | InformationLoss], losses: Sequence[InformationLoss]
) -> list[tuple[list[Any], list[int]]]:
    """For each group, its records from the parts that hold it, and its rows in each."""
    found: dict[tuple[int, str], tuple[list[Any], list[int]]] = defaultdict(lambda: ([], []))
    titles = list(dict.fromkeys(one.protected for one in losses[0].by_group))
    for part, loss in zip(parts, losses, strict=True):
        for one, counted in zip(part.by_group, loss.by_group, strict=True):
            records, rows = found[titles.index(counted.protected), counted.group]
            records.append(one)
            rows.append(counted.rows)
    return [found[key] for key in sorted(found)]


def _means(records: Sequence[Any], rows: Sequence[int], names: Sequence[str]) -> dict[str, Any]:
    return {
        name: np.average([getattr(one, name) for one in records], weights=rows).item()
        for name in names
        if getattr(records[0], name) is not None
    }


def combined_checks(checks: Sequence[Check]) -> list[Check]:
    """One of each kind. What a failed one counts is of some classes, and says so."""
    worst = {one.code: one for one in checks}
    failed = (one for one in checks if not one.passed)
    worst |= {one.code: replace(one, found=f"in some classes, {one.found}") for one in failed}
    return list(worst.values())


def combined_repeats(found: list[RepeatedPeople]) -> list[RepeatedPeople]:
    columns = {one.column: [o for o in found if o.column == one.column] for one in found}
    return [
        RepeatedPeople(name, min(one.k for one in each), sum(one.rows for one in each))
        for name, each in columns.items()
    ]


def combined_identifiers(found: list[Identifier]) -> list[Identifier]:
    """For each column, the kind that one piece had most of, with the rows of all."""
    rows = {one.column: sum(o.rows for o in found if o.column == one.column) for one in found}
    most = {one.column: one for one in sorted(found, key=lambda one: one.rows)}
    return [replace(most[name], rows=count) for name, count in rows.items()]
