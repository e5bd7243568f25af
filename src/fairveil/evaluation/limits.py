"""The metrics that `[limits]` can name, and the check of each against its bounds."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

from fairveil.errors import Check, InputError, suggest
from fairveil.estimates import Estimate
from fairveil.evaluation.audit import ATTACK_METRICS
from fairveil.evaluation.records import Trial
from fairveil.evaluation.sanitizing import SANITIZING_METRICS
from fairveil.fairness.formulas import CONTRASTS, OVERALL
from fairveil.plan import Plan
from fairveil.privacy.records import InformationLoss, Risk

MODEL_METRICS = (*OVERALL, *CONTRASTS)
RISK_METRICS = (
    "prosecutor_max",
    "prosecutor_mean",
    "unique_share",
    "journalist_max",
    "marketer",
    "share_above_threshold",
)
METRICS = (
    *MODEL_METRICS,
    *RISK_METRICS,
    "ncp",
    "suppressed_share",
    *SANITIZING_METRICS,
    *ATTACK_METRICS,
)


def check_limit_names(plan: Plan) -> None:
    for name in plan.limits:
        if name not in METRICS:
            raise InputError(f"[limits] {name} is not a reported metric. {suggest(name, METRICS)}")


def model_metrics(trial: Trial | None) -> dict[str, Estimate]:
    if trial is None or not trial.stages:
        reason = (trial and trial.not_run) or "the plan has no [target]"
        return dict.fromkeys(MODEL_METRICS, Estimate.undefined(reason))
    lacking = Estimate.undefined("the plan has no [protected] column")
    return dict.fromkeys(MODEL_METRICS, lacking) | trial.stages[-1].measured.metrics


def table_metrics(
    risk: Risk | None, loss: InformationLoss | None, suppressed_share: float
) -> dict[str, Estimate]:
    lacking = Estimate.undefined("the plan has no quasi-identifier")
    metrics = {
        name: Estimate.exact(getattr(risk, name)) if risk else lacking for name in RISK_METRICS
    }
    metrics["ncp"] = Estimate.exact(loss.ncp) if loss else lacking
    return metrics | {"suppressed_share": Estimate.exact(suppressed_share)}


def model_parts(trial: Trial | None) -> dict[str, dict[str, Estimate]]:
    """Each between-group metric, for each protected column and intersection."""
    parts = trial.stages[-1].measured.by_protected if trial and trial.stages else {}
    return {name: {title: found[name] for title, found in parts.items()} for name in CONTRASTS}


def check_limits(
    limits: Mapping[str, Sequence[float]],
    metrics: Mapping[str, Estimate],
    parts: Mapping[str, Mapping[str, Estimate]],
) -> list[Check]:
    """Bounds need not be even about parity, so each of a metric's `parts` is checked itself."""
    checks = []
    for name, (lowest, highest) in limits.items():
        asked, overall = _range(lowest, highest), metrics[name]
        if overall.value is None:
            checks.append(Check(name, asked, f"no value, as {overall.reason}", False))
            continue
        values = [(overall.value, "")]
        if len(parts.get(name, ())) > 1:
            each = ((found.value, f" for {title}") for title, found in parts[name].items())
            values = [(value, where) for value, where in each if value is not None]
        value, where = max(values, key=lambda pair: max(lowest - pair[0], pair[0] - highest))
        checks.append(Check(name, asked, f"{value:.4g}{where}", lowest <= value <= highest))
    return checks


def _range(lowest: float, highest: float) -> str:
    if math.isinf(highest):
        return f"at least {lowest:g}"
    return f"at most {highest:g}" if math.isinf(lowest) else f"{lowest:g} to {highest:g}"
