"""Tries whole plans on one split, sharing what their lines have in common."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from fairveil.attacks.suite import run_attacks
from fairveil.errors import GuaranteeError, InputError
from fairveil.estimates import Estimate
from fairveil.evaluation.audit import ATTACK_METRICS, attack_metrics, attack_parts, exposure_of
from fairveil.evaluation.limits import check_limits, table_metrics
from fairveil.evaluation.recipient import Recipient, Unmeasurable
from fairveil.evaluation.sanitizing import sanitizing_metrics, sanitizing_of
from fairveil.evaluation.trial import People, threshold_for
from fairveil.fairness.judge import JUDGED, MARGIN, Judge
from fairveil.pipeline.checks import is_weighted
from fairveil.pipeline.line import Protected, basis_of, deidentify, prepare, weigh
from fairveil.pipeline.source import Source
from fairveil.pipeline.verification import audience_of
from fairveil.plan import Plan
from fairveil.plan.sections import Attacks
from fairveil.privacy.loss import information_loss
from fairveil.privacy.risk import table_risk
from fairveil.search.candidates import NO_METHOD, Section
from fairveil.search.records import PlanTrial
from fairveil.search.resolve import needs_search, search_weights, with_weights

# A plan's `[privacy]` and `[fairness]`.
Sections = tuple[Section, Section]


@dataclass(frozen=True)
class Outcome:
    trial: PlanTrial
    recipient: Recipient | None = None
    threshold: float = 0.5


class Bench:
    """Keeps the last sanitized and the last de-identified table, for a next plan that shares them.

    `batches` puts such plans next to each other.
    """

    def __init__(self, people: People, seed: int) -> None:
        self.people, self.seed = people, seed
        self._last: dict[str, tuple[str, Protected]] = {}

    def batches(self, sections: Sequence[Sections]) -> list[list[Sections]]:
        """Each batch shares its costly step: a sanitizer or, without one, de-identification."""
        found: dict[str, list[Sections]] = {}
        for privacy, fairness in sections:
            before, whole = _steps(self._plan(privacy, fairness))
            shared = whole if before == json.dumps(NO_METHOD) else before
            found.setdefault(shared, []).append((privacy, fairness))
        return list(found.values())

    def run(self, privacy: Section, fairness: Section) -> PlanTrial:
        """Judged on the validation people, with margins."""
        plan = self._plan(privacy, fairness)
        return self._outcome(plan, privacy, fairness, self.people.validation, MARGIN).trial

    def test(self, trial: PlanTrial) -> Outcome:
        """The plan that `trial` would be written as, judged on the test people with no margin."""
        plan = plan_of(self.people.training.plan, trial)
        return self._outcome(plan, trial.privacy, trial.fairness, self.people.test, 0)

    def _plan(self, privacy: Section, fairness: Section) -> Plan:
        return self.people.training.plan.changed(privacy=privacy, fairness=fairness)

    def _outcome(
        self, plan: Plan, privacy: Section, fairness: Section, judged: Source, margin: float
    ) -> Outcome:
        training, validation = self.people.training.under(plan), self.people.validation
        try:
            release, weights = self._deidentified(training), None
            if needs_search(plan):
                settled, search = search_weights(training, release, validation, self.seed)
                training, weights = training.under(settled), search.trials[search.best].weights
            release = weigh(training, release, self.seed)
            recipient = Recipient(training, release, plan.model.estimator, self.seed)
        except (GuaranteeError, Unmeasurable) as reason:
            return Outcome(PlanTrial(privacy, fairness, not_run=str(reason)))
        except InputError as reason:
            # A method that refuses this table must not end the search. The user's own may.
            own = self.people.training.plan.to_dict()
            if privacy == own.get("privacy", NO_METHOD) and fairness in (
                NO_METHOD,
                own.get("fairness"),
            ):
                raise
            return Outcome(PlanTrial(privacy, fairness, not_run=str(reason)))
        threshold = threshold_for(validation.under(training.plan), recipient.scores(validation))
        assert judged.outcomes is not None
        of_model = {name: bounds for name, bounds in plan.limits.items() if name in JUDGED}
        judge = Judge(judged.outcomes, judged.groups, of_model, margin)
        verdict = judge(recipient.scores(judged), np.array([threshold]))
        excess = {name: float(values[0]) for name, values in verdict.excess.items()}
        metrics, parts = self._table_metrics(training, release, judged)
        for name, (lowest, highest) in plan.limits.items():
            if (
                name not in JUDGED
                and not check_limits({name: (lowest, highest)}, metrics, parts)[0].passed
            ):
                value = metrics[name].value
                excess[name] = 1.0 if value is None else max(lowest - value, value - highest, 1e-6)
        values = verdict.values(0) | {name: found.value for name, found in metrics.items()}
        missed = [name for name, amount in excess.items() if amount]
        trial = PlanTrial(
            privacy,
            fairness,
            values,
            sum(excess.values()),
            missed,
            weights=weights,
            found={name: told(0) for name, told in verdict.nearest.items()},
        )
        return Outcome(trial, recipient, threshold)

    def _deidentified(self, training: Source) -> Protected:
        before, whole = _steps(training.plan)
        prepared = self._kept("prepared", before, lambda: prepare(training, self.seed))
        return self._kept("deidentified", whole, lambda: deidentify(training, prepared, self.seed))

    def _kept(self, step: str, key: str, make: Callable[[], Protected]) -> Protected:
        # Read once, as a cluster's threads may share a bench.
        last = self._last.get(step)
        if last is None or last[0] != key:
            last = self._last[step] = key, make()
        return last[1]

    def _table_metrics(
        self, training: Source, release: Protected, control: Source
    ) -> tuple[dict[str, Estimate], dict[str, Any]]:
        basis = basis_of(training, release)
        quasi, risk, loss = basis.plan.columns.quasi, None, None
        if quasi:
            rows = release.source_rows
            risk = table_risk(release.table, quasi, audience_of(training, rows))
            cells = release.cells(quasi)
            loss = information_loss(basis.table, cells, rows, release.suppressed, [], basis.labels)
        metrics = table_metrics(risk, loss, len(release.suppressed) / len(training.table))
        metrics |= sanitizing_metrics(sanitizing_of(training, release))
        if not (asked := _attacks_for(training)).run and not set(training.plan.limits) & set(
            ATTACK_METRICS
        ):
            return metrics, {}
        exposure = cache(lambda: exposure_of(training, release, control))
        attacks = run_attacks(exposure, exposure, asked, seed=self.seed, quick=True)
        return metrics | attack_metrics(attacks), attack_parts(attacks)


def plan_of(plan: Plan, trial: PlanTrial) -> Plan:
    """`plan` as it was tried. It holds any weights that were found, so nothing searches again."""
    tried = plan.changed(privacy=trial.privacy, fairness=trial.fairness)
    return tried if trial.weights is None else with_weights(tried, trial.weights)


def _steps(plan: Plan) -> tuple[str, str]:
    """What decides the table before de-identification, and what decides it after."""
    keys = plan.to_dict()
    before = NO_METHOD if is_weighted(plan) else keys["fairness"]
    return json.dumps(before), json.dumps([before, keys["privacy"]])


def _attacks_for(training: Source) -> Attacks:
    """Those that a limit names, and with no quasi-identifier the one that then measures privacy."""
    plan = training.plan
    own = plan.attacks or Attacks()
    names = {ATTACK_METRICS[name] for name in plan.limits if name in ATTACK_METRICS}
    names |= set() if plan.columns.quasi else {"attribute_inference"}
    run = [name for name in sorted(names) if own.run is None or name in own.run]
    return own.model_copy(update={"run": run})
