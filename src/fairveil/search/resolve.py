"""Turns a plan that names Mitiband into one with fixed weights, searching on a trial's people."""

from __future__ import annotations

import numpy as np

from fairveil.errors import Check, GuaranteeError, InputError, suggest
from fairveil.evaluation.recipient import Recipient, Unmeasurable
from fairveil.evaluation.records import Trial
from fairveil.evaluation.trial import People
from fairveil.fairness.formulas import CONTRASTS, default_fairness_metric, unfairness
from fairveil.fairness.judge import JUDGED, Judge, no_worse_than
from fairveil.pipeline.line import Protected, in_notation, protect
from fairveil.pipeline.registry import build
from fairveil.pipeline.source import Source
from fairveil.plan import Plan
from fairveil.progress import listening
from fairveil.search.engine import Options, Search
from fairveil.search.records import WeightSearch
from fairveil.search.trainers import Data
from fairveil.table.encoding import CellEncoder
from fairveil.table.groups import NO_OUTCOME, each_column, intersect


def needs_search(plan: Plan) -> bool:
    section = plan.fairness
    return section is not None and section.method == "mitiband" and "weights" not in section.options


def resolve(source: Source, people: People, seed: int) -> tuple[Plan, WeightSearch]:
    try:
        people.require_rows()
        with listening(None):
            release = protect(people.training.under(source.plan.changed(fairness=None)), seed)
        return search_weights(people.training.under(source.plan), release, people.validation, seed)
    except Unmeasurable as reason:
        raise GuaranteeError(
            [Check("the search", "rows to search on", str(reason), False)]
        ) from None


def search_weights(
    training: Source, release: Protected, validation: Source, seed: int
) -> tuple[Plan, WeightSearch]:
    """The test people play no part. A recipient is given weights and no threshold, so the weights
    are made for a fixed one: the plan's number, or 0.5."""
    plan, method = training.plan, build("fairness", training, seed)
    if method.threshold is not None:
        raise InputError("[fairness] threshold goes with weights. Set it under [model] instead.")
    assert training.outcomes is not None
    assert validation.outcomes is not None
    outcomes = training.outcomes[release.source_rows]
    table, outcomes = release.table[outcomes != NO_OUTCOME], outcomes[outcomes != NO_OUTCOME]
    if len(np.unique(outcomes)) < 2:
        raise Unmeasurable("the training rows have one outcome only")
    features = [name for name in training.features if name in table]
    encoder = CellEncoder(types=training.types, labels=training.labels).fit(table[features])
    groups = intersect(each_column(table, plan.protected, training.labels))
    held = encoder.transform(in_notation(validation.table[features], ())).to_numpy()
    data = Data(encoder.transform(table).to_numpy(), groups.codes * 2 + outcomes, held)

    balanced = _aims_at_balance(plan)
    threshold = _threshold_of(plan)
    limits = {name: bounds for name, bounds in plan.limits.items() if name in JUDGED}
    fairness = _fairness_metric(plan)
    if method.no_worse:
        lowest, highest = no_worse_than(
            fairness, _before(training, validation, fairness, seed, threshold)
        )
        asked = limits.get(fairness, [-np.inf, np.inf])
        limits[fairness] = [max(lowest, asked[0]), min(highest, asked[1])]
    options = Options.of(
        method,
        estimator=plan.model.estimator,
        utility_metric=method.utility_metric or ("balanced_accuracy" if balanced else "accuracy"),
        fairness_metric=fairness,
        threshold=threshold,
        # Weighing the outcomes equally moves the balanced threshold to 0.5.
        shift=float(np.log(1 / outcomes.mean() - 1)) if balanced else 0.0,
    )
    judge = Judge(validation.outcomes, validation.groups, limits)
    record = Search(data, groups.keys, judge, options, seed).record
    return with_weights(plan, record.trials[record.best].weights), record


def with_weights(plan: Plan, weights: dict[str, list[float]]) -> Plan:
    """The plan with the weights that a search found for it, and the threshold they are made for."""
    threshold = _threshold_of(plan)
    section = plan.to_dict()["fairness"] | {"weights": weights, "threshold": threshold}
    # The unmitigated model is judged at the same aim, or a loss could look like a gain.
    aim = "balanced" if _aims_at_balance(plan) else threshold
    return plan.changed(fairness=section, model={"threshold": aim})


def _aims_at_balance(plan: Plan) -> bool:
    return "threshold" in plan.model.model_fields_set and plan.model.threshold == "balanced"


def _threshold_of(plan: Plan) -> float:
    return 0.5 if plan.model.threshold == "balanced" else plan.model.threshold


def _fairness_metric(plan: Plan) -> str:
    assert plan.fairness is not None
    name: str = plan.fairness.options.get("fairness_metric") or default_fairness_metric(plan.limits)
    if name not in CONTRASTS:
        raise InputError(f"fairness_metric cannot be {name!r}. {suggest(name, CONTRASTS)}")
    return name


def asks_no_worse(plan: Plan) -> bool:
    section = plan.fairness
    return bool(section and section.method == "mitiband" and section.options.get("no_worse"))


def _before(
    training: Source, validation: Source, metric: str, seed: int, threshold: float
) -> float | None:
    untouched = training.under(training.plan.changed(privacy=None, fairness=None))
    recipient = Recipient(untouched, protect(untouched, seed), training.plan.model.estimator, seed)
    assert validation.outcomes is not None
    judge = Judge(validation.outcomes, validation.groups, {})
    return judge(recipient.scores(validation), np.array([threshold])).values(0)[metric]


def search_checks(plan: Plan, search: WeightSearch | None, trial: Trial | None) -> list[Check]:
    """The search's own checks, if there was one, and "no worse than before" on the test people."""
    checks = search.checks if search else []
    if not asks_no_worse(plan):
        return checks
    name, stages = _fairness_metric(plan), trial.stages if trial else []
    values = [stage.measured.metrics[name].value for stage in (*stages[:1], *stages[-1:])]
    before, after = values or (None, None)
    asked = "no worse than before de-identification"
    if before is None or after is None:
        return [*checks, Check(name, asked, "no value", False)]
    passed = bool(unfairness(name, after) <= unfairness(name, before))
    return [*checks, Check(name, asked, f"{after:.4g}, and {before:.4g} before", passed)]


def settled(training: Source, unmitigated: Protected, validation: Source, seed: int) -> Plan:
    """The plan with fixed weights, searched for if it needs them."""
    if not needs_search(training.plan):
        return training.plan
    return search_weights(training, unmitigated, validation, seed)[0]
