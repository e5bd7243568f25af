"""A trial: the line run on training people only, and judged on the others."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from fairveil.errors import GuaranteeError
from fairveil.evaluation.recipient import Recipient, Unmeasurable
from fairveil.evaluation.records import Stage, Trial
from fairveil.fairness.metrics import measure
from fairveil.models.classifiers import balanced_threshold
from fairveil.models.splits import Split, split
from fairveil.pipeline.checks import is_weighted
from fairveil.pipeline.line import Protected, protect, weigh
from fairveil.pipeline.registry import method_class
from fairveil.pipeline.source import Source
from fairveil.progress import listening, step
from fairveil.table.groups import NO_OUTCOME, intersect

MAX_TRIAL_ROWS = 100_000

StageName = Literal["original", "deidentified", "mitigated"]


@dataclass(frozen=True)
class People:
    """Validation and test people all have an outcome, where the plan has a target."""

    training: Source
    validation: Source
    test: Source
    rows: Split
    sampled: bool

    @classmethod
    def of(cls, source: Source, seed: int) -> People:
        strata = np.zeros(len(source.table), dtype=np.intp)
        if source.groups:
            strata += intersect(source.groups).codes * 3
        if source.outcomes is not None:
            strata += source.outcomes
        training, *others = split(strata, seed, MAX_TRIAL_ROWS)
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
    chosen = validation.plan.model.threshold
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

    @cached_property
    def releases(self) -> dict[StageName, Protected]:
        if not all(map(len, self.people.rows)):
            raise Unmeasurable("there are too few rows to hold some out")
        try:
            with step("Releasing the training people"), listening(None):
                return releases_by_stage(self.people.training, self.seed)
        except GuaranteeError:
            raise Unmeasurable("the training rows alone cannot meet the guarantee") from None


def run_trial(rehearsal: Rehearsal) -> Trial:
    people, seed = rehearsal.people, rehearsal.seed
    estimator, sizes = rehearsal.source.plan.model.estimator, [len(rows) for rows in people.rows]
    trial = Trial(estimator, sizes[0], sizes[1], sizes[2], stages=[], sampled=people.sampled)
    try:
        with step("Training a recipient's model", len(rehearsal.releases)) as advance:
            for name, release in rehearsal.releases.items():
                recipient = Recipient(people.training, release, estimator, seed)
                trial.stages.append(_judge(name, recipient, people, seed))
                advance()
    except Unmeasurable as reason:
        return replace(trial, stages=[], not_run=str(reason))
    return trial


def _judge(name: StageName, recipient: Recipient, people: People, seed: int) -> Stage:
    threshold = threshold_for(people.validation, recipient.scores(people.validation))
    decisions = recipient.scores(people.test) >= threshold
    assert people.test.outcomes is not None
    measured = measure(people.test.outcomes, decisions, people.test.groups, seed=seed)
    return Stage(name, threshold, measured)
