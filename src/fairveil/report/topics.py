"""A release's headline figures: risk, fairness and utility, before and after."""

from __future__ import annotations

from dataclasses import dataclass

from fairveil.estimates import Estimate
from fairveil.fairness.records import GroupMetrics
from fairveil.privacy.records import Risk
from fairveil.report.formats import (
    Style,
    percent,
)
from fairveil.report.methods import method_of
from fairveil.report.terms import METRICS
from fairveil.results import ReleaseRecord


@dataclass(frozen=True)
class Change:
    label: str
    before: Estimate | None
    after: Estimate | None
    style: Style


@dataclass(frozen=True)
class Topic:
    """Before and after for risk, fairness or utility. With no changes, `absent` says why."""

    name: str
    question: str
    changes: list[Change]
    absent: str


def is_synthetic(record: ReleaseRecord) -> bool:
    return method_of(record.plan.get("privacy")) == "synthetic"


def topics(record: ReleaseRecord) -> list[Topic]:
    before, after = record.risk_before, record.verification.risk if record.verification else None
    risk = [
        Change(label, _figure(before, name), _figure(after, name), percent)
        for name, label in [
            ("prosecutor_max", "Highest chance of being picked out"),
            ("unique_share", "Rows that are unique"),
        ]
    ]
    first, last = ends(record)
    no_risk = "the plan names no quasi-identifier"
    if is_synthetic(record):
        risk, no_risk = [], "no row is a person, so ε bounds the risk instead"

    def change(name: str, label: str, old: GroupMetrics | None, new: GroupMetrics | None) -> Change:
        return Change(label, metric_of(old, name), metric_of(new, name), METRICS[name].style)

    labels = record.labels_before, record.labels_after
    fairness = [
        change("disparate_impact", "Disparate impact of predictions", first, last),
        change("disparate_impact", "Disparate impact of labels", *labels),
    ]
    utility = [
        change("accuracy", "Accuracy of predictions", first, last),
        change("balanced_accuracy", "Balanced accuracy", first, last),
    ]
    if record.sanitizing and record.sanitizing.cells_changed is not None:
        changed = Estimate(record.sanitizing.cells_changed)
        utility.append(Change("Cells changed", Estimate(0.0), changed, percent))
    # What anatomy loses is the tie between its tables, which NCP does not see.
    if record.information_loss and method_of(record.plan.get("privacy")) != "anatomy":
        lost = Estimate(record.information_loss.ncp)
        utility.append(Change("Detail lost", Estimate(0.0), lost, percent))

    stopped = "the run stopped first" if not record.passed else "no model was trained"
    no_target = "" if record.plan.get("target") else "the plan names no target"
    no_groups = "" if record.plan.get("protected") else "the plan names no protected column"
    return [
        Topic(name, question, [c for c in changes if c.before or c.after], f"Not measured: {why}.")
        for name, question, changes, why in [
            ("Risk", "Can a person be found?", risk, no_risk),
            ("Fairness", "Are groups treated alike?", fairness, no_target or no_groups or stopped),
            ("Utility", "Is it still useful?", utility, no_target or stopped),
        ]
    ]


def _figure(risk: Risk | None, name: str) -> Estimate | None:
    return Estimate(getattr(risk, name)) if risk else None


def metric_of(measured: GroupMetrics | None, name: str) -> Estimate | None:
    return measured.metrics.get(name) if measured else None


def ends(record: ReleaseRecord) -> tuple[GroupMetrics | None, GroupMetrics | None]:
    """The model's figures on the original table and on the one released."""
    stages = record.trial.stages if record.trial else []
    return (stages[0].measured, stages[-1].measured) if stages else (None, None)
