"""One privacy level on one split, under each mitigation: Chester's (2021) assessments."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairveil.arrays import Floats
from fairveil.errors import GuaranteeError
from fairveil.evaluation.figures import ALL, Figures, decision_figures, loss_figures
from fairveil.evaluation.protection import Sanitized, protection_figures
from fairveil.evaluation.recipient import Recipient, Unmeasurable
from fairveil.evaluation.records import TestedOn
from fairveil.evaluation.runs import DP, NONE, Point, Run, Section, Sweep, Where
from fairveil.evaluation.trial import People, threshold_for
from fairveil.fairness.judge import Judge
from fairveil.models.classifiers import THRESHOLDS
from fairveil.pipeline.checks import is_weighted
from fairveil.pipeline.line import Protected, basis_of, deidentify, protect, replay, weigh
from fairveil.pipeline.sanitizing import sanitizer_class
from fairveil.pipeline.source import Source
from fairveil.table.cells import WEIGHT
from fairveil.table.groups import NO_OUTCOME, intersect

CURVES = (
    "accuracy",
    "balanced_accuracy",
    "selection_rate",
    "true_positive_rate",
    "disparate_impact",
    "recall_ratio",
)


def strength_of(section: Section) -> float | None:
    return None if section["method"] == NONE else float(section.get("strength", 1))


# The sanitizers that were fitted for one seed, by method and strength.
Fitted = dict[tuple[str, float | None], Sanitized]


def run_points(sweep: Sweep, points: Sequence[Point]) -> list[Run | str]:
    """The points are of one seed, so they share its split and its fitted sanitizers."""
    people, fitted = People.of(sweep.source, points[0].seed), Fitted()
    return [found for point in points for found in _run_point(sweep, point, people, fitted)]


def _run_point(sweep: Sweep, point: Point, people: People, fitted: Fitted) -> list[Run | str]:
    """A run for each mitigation and test set, or the reason why there is none."""
    runner = _Private if point.privacy == DP else _File if point.privacy in sweep.files else _Own
    found: list[Run | str] = []
    trial = runner(sweep, point, people, fitted)
    for section in sweep.mitigations:
        fairness = section["method"]
        try:
            people.require_rows()
            found += trial.runs(section)
        except (GuaranteeError, Unmeasurable) as reason:
            level = "" if point.level is None else f" at {point.level:g}"
            found.append(f"{point.privacy}{level} with mitigation {fairness}: {reason}")
    return found


class _Own:
    """The table as it is, or de-identified by one of our methods."""

    def __init__(self, sweep: Sweep, point: Point, people: People, fitted: Fitted) -> None:
        self.sweep, self.point, self.people, self.fitted = sweep, point, people, fitted
        self.unmitigated: Protected | None = None
        self.plan = people.training.plan

    def runs(self, section: Section) -> Iterator[Run]:
        people, privacy = self.people, None
        if self.point.level is not None:
            privacy = self.sweep.privacy[self.point.privacy] | {"k": self.point.level}
        plan = people.training.plan.changed(privacy=privacy, fairness=section)
        training = people.training.under(plan)
        if is_weighted(plan):
            untreated = self.release(training.under(plan.changed(fairness=None)))
            plan = self.sweep.settle(training, untreated, people.validation, self.point.seed)
        self.plan, training = plan, training.under(plan)
        if sanitizer_class(plan) and self.point.privacy not in self.sweep.files:
            yield from self.sanitized_runs(section, training)
            return
        release = self.release(training)
        recipient = Recipient(training, release, self.sweep.estimator, self.point.seed)
        losses = loss_figures(training, release) if self.point.privacy != NONE else {}
        held_out = people.held_out
        if (
            self.sweep.sanitizes
            and section["method"] == NONE
            and self.point.privacy not in self.sweep.files
        ):
            losses |= protection_figures(release, list(held_out), self.point.seed)
        if recipient.reads_exact_rows(people.test):
            scored = [(part, recipient.scores(part)) for part in held_out]
            yield self.run(section, "original", scored, losses)
        if self.point.privacy != NONE:
            parts = self.deidentified(release)
            scored = [(part, recipient.scores_of(cells)) for part, cells in parts]
            yield self.run(section, "deidentified", scored, losses)

    def sanitized_runs(self, section: Section, training: Source) -> Iterator[Run]:
        """Scenarios 3, 2 and 4 of Taillandier's (2020) Table 4.1."""
        seed, key = self.point.seed, (section["method"], strength_of(section))
        if key not in self.fitted:
            self.fitted[key] = Sanitized.of(training, self.people, seed)
        sanitized = self.fitted[key]
        release = deidentify(training, sanitized.release, seed)
        recipient = Recipient(training, release, self.sweep.estimator, seed)
        more = sanitized.figures | protection_figures(release, sanitized.held_out, seed)
        if self.point.privacy != NONE:
            more |= loss_figures(basis_of(training, release), release)
        scored = [(part, recipient.scores(part)) for part in self.people.held_out]
        yield self.run(section, "original", scored, more)
        scored = [(part, recipient.scores_of(replay(release, part))) for part in sanitized.held_out]
        yield self.run(section, "deidentified", scored, more)
        if self.point.privacy == NONE and not recipient.encodes:
            untreated = training.under(training.plan.changed(fairness=None))
            recipient = Recipient(untreated, self.release(untreated), self.sweep.estimator, seed)
            scored = [(part, recipient.scores(part)) for part in sanitized.held_out]
            yield self.run(section, "sanitized_only", scored, more)

    def release(self, training: Source) -> Protected:
        plan, seed = training.plan, self.point.seed
        if plan.fairness and plan.fairness.method != NONE and not is_weighted(plan):
            return protect(training, seed)
        if self.unmitigated is None:
            self.unmitigated = protect(training.under(plan.changed(fairness=None)), seed)
        return weigh(training, self.unmitigated, seed)

    def deidentified(self, release: Protected) -> list[tuple[Source, pd.DataFrame]]:
        return [
            (part, replay(release, part)) for part in (self.people.validation, self.people.test)
        ]

    def run(
        self, section: Section, tested: TestedOn, scored: list[tuple[Source, Floats]], more: Figures
    ) -> Run:
        (validation, to_choose), (test, scores) = scored
        assert test.outcomes is not None
        threshold = threshold_for(validation.under(self.plan), to_choose)
        figures = decision_figures(test, scores >= threshold) | {(ALL, "threshold"): threshold}
        curves = Judge(test.outcomes, test.groups, {})(scores, THRESHOLDS).metrics
        where = Where(
            self.point.privacy, self.point.level, section["method"], tested, strength_of(section)
        )
        return Run(where, self.point.seed, figures | more, {name: curves[name] for name in CURVES})


class _File(_Own):
    """Another tool's file. It was de-identified whole, and is split afterwards."""

    def release(self, training: Source) -> Protected:
        whole, rows = self.sweep.files[self.point.privacy], self.people.rows.training
        places, cells = self._within(rows)
        absent = np.flatnonzero(np.isin(rows, whole.suppressed))
        release = replace(whole, table=cells.set_axis(places), suppressed=absent)
        plan = training.plan
        if plan.fairness is None or plan.fairness.method == NONE:
            return release
        if not is_weighted(plan) or not {*plan.protected, plan.target and plan.target.column} <= {
            *cells.columns
        }:
            raise Unmeasurable(
                "a finished file can only be weighted, by the protected columns and target in it"
            )
        if release.weighted:
            release = replace(release, table=release.table.drop(columns=WEIGHT), weighted=False)
        return weigh(training, release, self.point.seed)

    def deidentified(self, release: Protected) -> list[tuple[Source, pd.DataFrame]]:
        people = self.people
        parts = [self._within(rows) for rows in (people.rows.validation, people.rows.test)]
        return [
            (part.take(places), cells)
            for part, (places, cells) in zip((people.validation, people.test), parts, strict=True)
        ]

    def _within(self, rows: NDArray[np.intp]) -> tuple[NDArray[np.intp], pd.DataFrame]:
        """Which of `rows` the file has, and their cells."""
        table = self.sweep.files[self.point.privacy].table
        at = table.index.get_indexer(rows)
        if not (at >= 0).any():
            raise Unmeasurable("the file has too few rows to split")
        return np.flatnonzero(at >= 0), table.take(at[at >= 0])


class _Private(_Own):
    """Naive Bayes with noise, trained on exact rows. With no level it has no noise."""

    def runs(self, section: Section) -> Iterator[Run]:
        from fairveil.privacy.naive_bayes import PrivateNaiveBayes

        if (fairness := section["method"]) not in (NONE, "reweigh"):
            raise Unmeasurable("only plain reweighing can be done within the privacy budget")
        training = self.people.training
        assert training.outcomes is not None
        known, groups = training.outcomes != NO_OUTCOME, intersect(training.groups)
        size, codes = (None, None) if fairness == NONE else (len(groups.names), groups.codes[known])
        epsilon, strength = self.point.level or np.inf, section.get("strength", 1.0)
        model = PrivateNaiveBayes(
            epsilon, self.sweep.domains, [0, 1], n_groups=size, strength=strength
        )
        model.fit(training.table.loc[known, training.features], training.outcomes[known], codes)
        scored = [
            (part, model.predict_proba(part.table[training.features])[:, 1])
            for part in (self.people.validation, self.people.test)
        ]
        yield self.run(section, "original", scored, {})
