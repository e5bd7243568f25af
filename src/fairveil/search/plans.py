"""Tries whole plans on one split, sharing what their lines have in common."""

from __future__ import annotations

import json
from collections.abc import Sequence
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
from fairveil.fairness.formulas import unfairness
from fairveil.fairness.judge import JUDGED, MARGIN, Judge
from fairveil.pipeline.checks import is_weighted
from fairveil.pipeline.line import Protected, basis_of, deidentify, prepare, weigh
from fairveil.pipeline.source import Source
from fairveil.pipeline.verification import audience_of
from fairveil.plan.sections import Attacks
from fairveil.privacy.loss import information_loss
from fairveil.privacy.risk import table_risk
from fairveil.search.candidates import NONE, Section
from fairveil.search.records import PlanTrial
from fairveil.search.resolve import settled


@dataclass(frozen=True)
class Outcome:
    trial: PlanTrial
    recipient: Recipient | None = None
    threshold: float = 0.5


class Bench:
    """Keeps each sanitized and each de-identified table for the plans that start the same way."""

    def __init__(self, people: People, seed: int) -> None:
        self.people, self.seed = people, seed
        self._made: dict[str, Protected] = {}

    def run(self, privacy: Section, fairness: Section, against: Source | None = None) -> Outcome:
        """Judged on the validation people, with margins; or on `against`, with none."""
        plan = self.people.training.plan.changed(privacy=privacy, fairness=fairness)
        training, validation = self.people.training.under(plan), self.people.validation
        try:
            release = self._deidentified(training)
            training = training.under(settled(training, release, validation, self.seed))
            release = weigh(training, release, self.seed)
            recipient = Recipient(training, release, plan.model.estimator, self.seed)
        except (GuaranteeError, Unmeasurable) as reason:
            return Outcome(PlanTrial(privacy, fairness, not_run=str(reason)))
        except InputError as reason:
            # A method that refuses this table must not end the search. The user's own may.
            own = self.people.training.plan.to_dict()
            if privacy == own.get("privacy", NONE) and fairness in (NONE, own.get("fairness")):
                raise
            return Outcome(PlanTrial(privacy, fairness, not_run=str(reason)))
        threshold = threshold_for(validation.under(training.plan), recipient.scores(validation))
        judged, margin = (validation, MARGIN) if against is None else (against, 0)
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
        trial = PlanTrial(privacy, fairness, values, sum(excess.values()), missed)
        return Outcome(trial, recipient, threshold)

    def _deidentified(self, training: Source) -> Protected:
        keys = training.plan.to_dict()
        before = NONE if is_weighted(training.plan) else keys["fairness"]
        first, second = json.dumps(before), json.dumps([before, keys["privacy"]])
        if first not in self._made:
            self._made[first] = prepare(training, self.seed)
        if second not in self._made:
            self._made[second] = deidentify(training, self._made[first], self.seed)
        return self._made[second]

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


def _attacks_for(training: Source) -> Attacks:
    """Those that a limit names, and with no quasi-identifier the one that then measures privacy."""
    plan = training.plan
    own = plan.attacks or Attacks()
    names = {ATTACK_METRICS[name] for name in plan.limits if name in ATTACK_METRICS}
    names |= set() if plan.columns.quasi else {"attribute_inference"}
    run = [name for name in sorted(names) if own.run is None or name in own.run]
    return own.model_copy(update={"run": run})


def standings(trials: Sequence[PlanTrial], axes: dict[str, str]) -> np.ndarray:
    """Each trial's risk, unfairness and error, so that less is better on all three."""
    values = np.array(
        [[t.metrics.get(name) for name in axes.values()] for t in trials], dtype=float
    )
    privacy, fairness, utility = values.T
    risk = -privacy if axes["privacy"] == "balanced_error" else privacy
    costs = np.column_stack([risk, unfairness(axes["fairness"], fairness), 1 - utility])
    return np.nan_to_num(costs, nan=np.inf)


def frontier(trials: Sequence[PlanTrial], axes: dict[str, str]) -> list[int]:
    """The trials that no other matches on all three axes and beats on one. Of equals, the first."""
    costs = standings(trials, axes)
    ran = [index for index, trial in enumerate(trials) if trial.not_run is None]
    return [
        one
        for one in ran
        if not any(
            (costs[other] <= costs[one]).all()
            and (other < one or (costs[other] < costs[one]).any())
            for other in ran
        )
    ]


def winner(trials: Sequence[PlanTrial], axes: dict[str, str]) -> int | None:
    """The most useful within the limits, or the nearest miss. Ties go to the more private."""
    costs = standings(trials, axes)
    ran = [index for index, trial in enumerate(trials) if trial.not_run is None]
    return min(ran, key=lambda i: (trials[i].violation, *costs[i, [2, 0, 1]]), default=None)
