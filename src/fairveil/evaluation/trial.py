"""A trial: the line run on training people only, and judged on the others."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fairveil.errors import GuaranteeError
from fairveil.evaluation.recipient import Recipient, Unmeasurable
from fairveil.evaluation.records import Stage, StageName, Trial
from fairveil.fairness.metrics import measure
from fairveil.models.classifiers import balanced_threshold
from fairveil.models.splits import Split, split
from fairveil.pipeline.checks import is_weighted
from fairveil.pipeline.line import Protected, protect, replay, sanitize_others, weigh
from fairveil.pipeline.registry import method_class
from fairveil.pipeline.source import Source
from fairveil.progress import listening, step
from fairveil.table.groups import NO_OUTCOME, intersect

MAX_TRIAL_ROWS = 100_000

# The validation people and then the test people, each with a model's scores.
Scored = list[tuple[Source, NDArray[np.float64]]]


@dataclass(frozen=True)
class People:
    """Validation and test people all have an outcome, where the plan has a target."""

    training: Source
    validation: Source
    test: Source
    rows: Split
    sampled: bool

    @property
    def held_out(self) -> tuple[Source, Source]:
        return self.validation, self.test

    def require_rows(self) -> None:
        if not all(map(len, self.rows)):
            raise Unmeasurable("there are too few rows to hold some out")

    @classmethod
    def of(cls, source: Source, seed: int) -> People:
        strata = np.zeros(len(source.table), dtype=np.intp)
        if source.groups:
            strata += intersect(source.groups).codes * 3
        if source.outcomes is not None:
            strata += source.outcomes
        training, *others = split(strata, seed, MAX_TRIAL_ROWS, source.person)
        if source.outcomes is not None:
            others = [rows[source.outcomes[rows] != NO_OUTCOME] for rows in others]
        validation, test = map(source.take, others)
        sampled = len(strata) > MAX_TRIAL_ROWS
        return cls(source.take(training), validation, test, Split(training, *others), sampled)


def releases_by_stage(training: Source, seed: int) -> dict[StageName, Protected]:
    plan = training.plan
    unmitigated = plan.changed(fairness=None)
    release = protect(training.under(unmitigated.changed(privacy=None)), seed)
    stages: dict[StageName, Protected] = {"original": release}
    if method_class("privacy", plan):
        stages["deidentified"] = release = protect(training.under(unmitigated), seed)
    if is_weighted(plan):
        stages["mitigated"] = weigh(training, release, seed)
    elif method_class("fairness", plan):
        stages["mitigated"] = protect(training, seed)
    return stages


def threshold_for(validation: Source, predicted: NDArray[np.float64]) -> float:
    """Searched weights are made for one threshold, which the recipient is told to use."""
    plan = validation.plan
    fixed = plan.fairness.options.get("threshold") if plan.fairness and is_weighted(plan) else None
    chosen = plan.model.threshold if fixed is None else fixed
    assert validation.outcomes is not None
    return balanced_threshold(predicted, validation.outcomes) if chosen == "balanced" else chosen


class Rehearsal:
    """The split, and the training people's release at each stage, made when first needed."""

    def __init__(self, source: Source, seed: int) -> None:
        self.source, self.seed = source, seed

    @cached_property
    def people(self) -> People:
        return People.of(self.source, self.seed)

    @property
    def held_out(self) -> Source:
        return self.source.take(np.concatenate(self.people.rows[1:]))

    @property
    def releases(self) -> dict[StageName, Protected]:
        if isinstance(self._attempt, str):
            raise Unmeasurable(self._attempt)
        return self._attempt

    @cached_property
    def _attempt(self) -> dict[StageName, Protected] | str:
        """A failure is kept too, or each attack would train the sanitizer again."""
        try:
            self.people.require_rows()
            with step("Releasing the training people"), listening(None):
                return releases_by_stage(self.people.training, self.seed)
        except Unmeasurable as reason:
            return str(reason)
        except GuaranteeError:
            return "the training rows alone cannot meet the guarantee"


def run_trial(rehearsal: Rehearsal) -> Trial:
    people, seed = rehearsal.people, rehearsal.seed
    estimator, sizes = rehearsal.source.plan.model.estimator, [len(rows) for rows in people.rows]
    trial = Trial(estimator, sizes[0], sizes[1], sizes[2], stages=[], sampled=people.sampled)
    try:
        with step("Training a recipient's model", len(rehearsal.releases)) as advance:
            for name, release in rehearsal.releases.items():
                recipient = Recipient(people.training, release, estimator, seed)
                scored = [(part, recipient.scores(part)) for part in people.held_out]
                trial.stages.append(_judge(name, scored, seed))
                if release.sanitizer is not None:
                    trial = _on_sanitized(trial, recipient, people, seed)
                advance()
    except Unmeasurable as reason:
        return replace(trial, stages=[], not_run=str(reason))
    return trial


def _on_sanitized(trial: Trial, recipient: Recipient, people: People, seed: int) -> Trial:
    parts = [sanitize_others(recipient.release, part) for part in people.held_out]
    left_out = trial.validation_rows + trial.test_rows - sum(len(part.table) for part in parts)
    stage = None
    if all(len(part.table) for part in parts):
        scored = [(part, recipient.scores_of(replay(recipient.release, part))) for part in parts]
        stage = _judge("mitigated", scored, seed)
    return replace(trial, on_sanitized=stage, unsanitizable=left_out)


def _judge(name: StageName, scored: Scored, seed: int) -> Stage:
    (validation, to_choose), (test, scores) = scored
    if name != "mitigated":
        validation = validation.under(validation.plan.changed(fairness=None))
    threshold = threshold_for(validation, to_choose)
    assert test.outcomes is not None
    return Stage(
        name,
        threshold,
        measure(test.outcomes, scores >= threshold, test.groups, seed=seed, person=test.person),
    )
