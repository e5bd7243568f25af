"""Cautions about the models that recipients would train."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from fairveil.estimates import Estimate
from fairveil.evaluation.limits import TOO_CLOSE
from fairveil.evaluation.records import ModelStage, RecipientResult
from fairveil.fairness.formulas import BETWEEN, default_fairness_metric, is_ratio, unfairness
from fairveil.fairness.records import GroupMetrics
from fairveil.fairness.target_records import EVEN, GAPS, HEADLINES, MARKS
from fairveil.findings import Caution, Mend, Note
from fairveil.formats import FOUR_FIFTHS, decimal, percent, ratio
from fairveil.pipeline.registry import NONE
from fairveil.plan.sections import TargetKind
from fairveil.results import ReleaseRecord
from fairveil.verdict import mends

_IMPACT = "disparate_impact"
# A gap that grows by less is not worth a caution, however sure it is.
_LEAST_WIDENING = 0.05


def fairness_cautions(record: ReleaseRecord) -> Iterator[Caution]:
    protected = tuple(record.plan.get("protected", ()))
    if not (record.trial and protected):
        return
    stage, stages = record.methods.fairness.stage, record.trial.stages
    if not stages:
        text = (
            "No model was trained, so what the mitigation does for a recipient is unknown. Give it "
            "more rows, or remove [fairness]."
        )
        yield from [Caution("no_model", text)] * bool(stage)
        return
    last = stages[-1]
    kind, headline = _kind(record.plan), usual_mark(record.plan)[0]
    yield from () if kind else _of_unknown_groups(last.measured, protected)
    if last.useless and kind:
        text = (
            "The model is not clearly better than one guess for everyone. A guess treats all "
            "groups alike, and is not fair for that. Release columns that predict the target."
        )
        yield Caution("useless_model", text, protected)
    elif last.useless:
        mend, offered = "Release more that predicts the target, or blur and sanitize less.", []
        if stage == "relabel":
            mend = "Set [model] threshold near the share that is favorable."
        elif record.plan.get("model", {}).get("threshold", "balanced") != "balanced":
            mend = 'Set [model] threshold = "balanced".'
            offered = [Mend("Judge at a balanced threshold", {("model", "threshold"): None})]
        text = (
            f"At the threshold {decimal(last.threshold)} the model approves "
            f"{percent(last.approved)} of people. One that decides nothing treats all groups "
            "alike, and is not fair for that."
        )
        yield Caution("useless_model", text, protected).advising(mend, *offered)
    if stage and last.measured.metrics[headline].value is None:
        text = (
            f"The {headline.replace('_', ' ')} of a model’s predictions is undefined, so it "
            "could not be judged. Make the groups larger under [protected]."
        )
        yield Caution("fairness_undefined", text, protected)
    if stage:
        yield from _made_worse(stages[-2], last, record.plan)
    yield from _unfair_recipients(record)


def fairness_notes(record: ReleaseRecord) -> Iterator[Note]:
    for check in record.checks:
        if check.passed and TOO_CLOSE in check.found:
            text = (
                f"The limit on {check.name} is met, but it is too close to call: the interval "
                'crosses it. With [model] bound = "interval", that would refuse.'
            )
            yield Note("too_close", text)


def _kind(plan: Mapping[str, Any]) -> TargetKind | None:
    kind: TargetKind | None = plan.get("target", {}).get("kind")
    return kind


def usual_mark(plan: Mapping[str, Any]) -> tuple[str, tuple[float, float], str]:
    """The headline metric, the bounds within which it counts as even, and their name."""
    if kind := _kind(plan):
        return HEADLINES[kind], EVEN[kind], MARKS[kind]
    return _IMPACT, FOUR_FIFTHS, "four fifths"


def bounds_of(plan: Mapping[str, Any], *, four_fifths: bool) -> dict[str, tuple[float, float]]:
    """The plan's limits between groups, narrowed to `four_fifths` if that is asked."""
    between = GAPS[kind] if (kind := _kind(plan)) else BETWEEN
    own = {
        name: (ends[0], ends[1]) for name, ends in plan.get("limits", {}).items() if name in between
    }
    name, usual, _ = usual_mark(plan)
    low, high = own.get(name, usual)
    return own | ({name: (max(low, usual[0]), min(high, usual[1]))} if four_fifths else {})


def is_outside(found: Estimate, bounds: tuple[float, float] = FOUR_FIFTHS) -> bool:
    """Whether the whole interval is, so that noise cannot explain it."""
    return found.is_outside(*bounds)


def is_fair(one: RecipientResult, plan: Mapping[str, Any]) -> bool:
    """Whether it decides something, with every estimate within its bounds."""
    mitigated = plan.get("fairness", {}).get("method", NONE) != NONE
    bounds = bounds_of(plan, four_fifths=mitigated or not bounds_of(plan, four_fifths=False))
    values = ((one.metrics[name].value, ends) for name, ends in bounds.items())
    return not one.useless and all(v is not None and b[0] <= v <= b[1] for v, b in values)


def _unfair_recipients(record: ReleaseRecord) -> Iterator[Caution]:
    bounds = bounds_of(record.plan, four_fifths=bool(record.methods.fairness.stage))
    missed = [
        (float(unfairness(name, one.metrics[name].value or 0)), name, place)
        for place, one in enumerate(record.recipients)
        for name, ends in bounds.items()
        if is_outside(one.metrics[name], ends)
    ]
    if not missed:
        return
    _, name, place = max(missed)
    worst, count = record.recipients[place], len({place for *_, place in missed})
    own = bounds_of(record.plan, four_fifths=False)
    marks = ["the limits"] * bool(own) + [usual_mark(record.plan)[2]] * (bounds != own)
    beyond = " or ".join(marks)
    ignores = not worst.weighted and any(one.weighted for one in record.recipients)
    fix, offered = "Release fewer columns that stand in for the group, or lower [privacy] k.", []
    if _kind(record.plan) or record.plan.get("columns", {}).get("survey_weight"):
        fix = "Release fewer columns that stand in for the group, or try another [fairness] method."
    elif record.methods.fairness.stage != "relabel":
        fix = 'Set [fairness] method = "relabel".'
        offered = [mends.mitigate("Change the few outcomes that teach the gap", "relabel")]
    between = f", {pair.told()}" if (pair := worst.pairs.get(name)) else ""
    text = (
        f"{count} of the {len(record.recipients)} models that a recipient might train are outside "
        f"{beyond}. The worst ({worst.title}{', ignoring the weights' * ignores}) has a "
        f"{name.replace('_', ' ')} of {ratio(worst.metrics[name].value)}{between}."
    )
    yield Caution("unfair_recipient", text, tuple(record.plan["protected"])).advising(fix, *offered)


def _made_worse(
    before: ModelStage, after: ModelStage, plan: Mapping[str, Any]
) -> Iterator[Caution]:
    kind = _kind(plan)
    name = HEADLINES[kind] if kind else default_fairness_metric(plan.get("limits", {}))
    old, new = (_gap(name, stage.measured.metrics[name]) for stage in (before, after))
    if (
        old
        and new
        and new[1] - old[1] > max(math.hypot(new[1] - new[0], old[2] - old[1]), _LEAST_WIDENING)
    ):
        was, now = (ratio(stage.measured.metrics[name].value) for stage in (before, after))
        shown = set(plan["protected"]) & {
            n for r in ("quasi", "sensitive", "keep") for n in plan["columns"].get(r, ())
        }
        fix = "Withhold the protected column, or try" if shown else "Try"
        text = (
            f"The mitigation widened the gap: it took the {name.replace('_', ' ')} of a model’s "
            f"predictions from {was} to {now}. {fix} another [fairness] method."
        )
        yield Caution("made_worse", text, tuple(plan["protected"]))


def _gap(name: str, found: Estimate) -> tuple[float, float, float] | None:
    """The least, the estimated and the greatest distance from parity."""
    if found.value is None or found.low is None or found.high is None:
        return None
    nearest = min(max(found.low, float(is_ratio(name))), found.high)
    least, value, *ends = (
        float(unfairness(name, v)) for v in (nearest, found.value, found.low, found.high)
    )
    return least, value, max(ends)


def _of_unknown_groups(measured: GroupMetrics, protected: Iterable[str]) -> Iterator[Caution]:
    """No limit covers people whose group is unknown, so a wide gap of theirs is told here."""
    for name in protected:
        groups = [one for one in measured.groups.get(name, ()) if not one.too_small]
        if not (known := [one for one in groups if one.compared]):
            continue
        reference = max(known, key=lambda one: (one.privileged, one.rows))
        theirs = reference.rates["selection_rate"].value
        for one in groups:
            rate = one.rates["selection_rate"]
            if not one.compared and theirs and is_outside(rate, (theirs * 0.8, theirs * 1.25)):
                text = (
                    f"People whose {name} is unknown are outside every limit, and the model favors "
                    f"{percent(rate.value)} of them, against {percent(theirs)} of the reference "
                    "group. To count them as a group, spell their value out in the table."
                )
                yield Caution("unknown_group", text, (name,))
