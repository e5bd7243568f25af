"""A trial: the line run on training people only, and judged on the others."""

from __future__ import annotations

from dataclasses import dataclass, replace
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


def run_trial(source: Source, seed: int) -> Trial:
    people, estimator = People.of(source, seed), source.plan.model.estimator
    sizes = [len(part.table) for part in (people.training, people.validation, people.test)]
    trial = Trial(estimator, sizes[0], sizes[1], sizes[2], stages=[], sampled=people.sampled)
    if not all(sizes):
        return replace(trial, not_run="there are too few rows to hold some out")
    try:
        with step("Releasing the training people"), listening(None):
            releases = releases_by_stage(people.training, seed)
        with step("Training a recipient's model", len(releases)) as advance:
            for name, release in releases.items():
                recipient = Recipient(people.training, release, estimator, seed)
                trial.stages.append(_judge(name, recipient, people, seed))
                advance()
    except GuaranteeError:
        return replace(trial, not_run="the training rows alone cannot meet the guarantee")
    except Unmeasurable as reason:
        return replace(trial, stages=[], not_run=str(reason))
    return trial


def _judge(name: StageName, recipient: Recipient, people: People, seed: int) -> Stage:
    threshold = threshold_for(people.validation, recipient.scores(people.validation))
    decisions = recipient.scores(people.test) >= threshold
    assert people.test.outcomes is not None
    measured = measure(people.test.outcomes, decisions, people.test.groups, seed=seed)
    return Stage(name, threshold, measured)
