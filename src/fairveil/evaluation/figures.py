"""The figures of one run of a sweep, keyed by group and metric. NaN is undefined."""

from __future__ import annotations

from dataclasses import asdict

import numpy as np
from numpy.typing import NDArray

from fairveil.estimates import Estimate
from fairveil.fairness.bias import confusion, delta_difference, deltas
from fairveil.fairness.metrics import measure
from fairveil.pipeline.line import Protected
from fairveil.pipeline.source import Source
from fairveil.privacy.loss import information_loss
from fairveil.table.groups import with_intersections

ALL = "all"
Figures = dict[tuple[str, str], float]

LOSSES = ("ncp", "discernibility", "mean_class_size", "classification_metric", "suppressed_share")


def group_key(source: Source, title: str, group: str) -> str:
    """A group's own name, with its column's where that alone would be ambiguous."""
    return group if len(source.groups) == 1 and group != ALL else f"{title}={group}"


def decision_figures(people: Source, decisions: NDArray[np.bool_]) -> Figures:
    outcomes = people.outcomes
    assert outcomes is not None
    measured = measure(outcomes, decisions, people.groups, intervals=False)
    figures = {(ALL, name): _value(found) for name, found in measured.metrics.items()}
    figures[ALL, "selection_rate"] = float(decisions.mean())
    favorable = decisions[outcomes == 1]
    figures[ALL, "true_positive_rate"] = float(favorable.mean()) if len(favorable) else np.nan
    differences = {}
    for groups in with_intersections(people.groups):
        counts, title = confusion(outcomes, decisions, groups), groups.title
        delta = dict(zip(groups.names, deltas(counts), strict=True))
        for one in measured.groups[title]:
            key = group_key(people, title, one.group)
            figures |= {(key, name): _value(found) for name, found in one.rates.items()}
            figures[key, "delta"] = float(delta[one.group])
        difference = delta_difference(counts, groups)
        if len(groups.columns) == 1 or not np.isnan(difference):
            differences[title] = difference
        if len(people.groups) > 1:
            between = measured.by_protected[title]
            figures |= {(f"{title}=", name): _value(found) for name, found in between.items()}
            figures[f"{title}=", "delta_difference"] = difference
    figures[ALL, "delta_difference"] = largest(list(differences.values()))
    return figures


def largest(values: list[float]) -> float:
    """The one furthest from 0, and undefined if any is."""
    return float(values[np.abs(values).argmax()]) if values else np.nan


def loss_figures(training: Source, release: Protected) -> Figures:
    quasi = [name for name in training.plan.columns.quasi if name in release.table]
    if not quasi:
        return {}
    loss = information_loss(
        training.table,
        release.cells(quasi),
        release.source_rows,
        release.suppressed,
        with_intersections(training.groups),
        training.labels,
        training.outcomes,
    )
    parts = {ALL: asdict(loss)} | {
        group_key(training, one.protected, one.group): asdict(one) for one in loss.by_group
    }
    return {
        (key, name): np.nan if part[name] is None else part[name]
        for key, part in parts.items()
        for name in LOSSES
    }


def _value(estimate: Estimate) -> float:
    return np.nan if estimate.value is None else estimate.value
