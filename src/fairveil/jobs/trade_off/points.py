"""One release that was tried, and where it stands on risk, usefulness and fairness."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from fairveil.attacks.suite import CONTROLLED
from fairveil.findings import UNACCEPTED, Caution, Check
from fairveil.formats import Style, count, decimal, percent
from fairveil.pipeline.records import Run
from fairveil.privacy.risk import classes_of, highest_risk
from fairveil.report import brief
from fairveil.report.topics import ends, metric_of
from fairveil.results import ReleaseRecord
from fairveil.search.candidates import Section
from fairveil.table.kinds import spell
from fairveil.verdict.attacks import ATTACKS
from fairveil.verdict.context import Context
from fairveil.verdict.fairness import usual_mark

_RANKS, _SAMPLE_COLUMNS = (0, 0.01, 0.1, 0.5, 1), 30


class Figure(NamedTuple):
    title: str
    value: float
    style: Style

    def __str__(self) -> str:
        return self.style(self.value)


@dataclass(frozen=True)
class Sample:
    """A few rows. Unless `drawn`, each of `after` is one of `before`, or None if left out."""

    columns: list[str]
    before: list[list[str]]
    after: list[list[str] | None]
    drawn: bool

    @classmethod
    def of(cls, made: Run, record: ReleaseRecord) -> Sample:
        source, drawn = made.source, made.synthetic is not None
        apart = source.plan.columns.sensitive if record.methods.privacy.cells == "separate" else []
        shown = [name for name in made.table if name not in apart]
        names = sorted(shown, key=lambda name: name not in source.plan.columns.quasi)
        names = names[:_SAMPLE_COLUMNS]

        def cells(table: pd.DataFrame, row: int) -> list[str]:
            return [spell(table.at[row, name]) if name in table else "" for name in names]

        # The same people for every release, from the rarest to the commonest.
        classes = classes_of(source.table, source.plan.columns.quasi)
        rarest_first = np.argsort(np.bincount(classes)[classes], kind="stable")
        rows = rarest_first[np.unique((np.array(_RANKS) * (len(classes) - 1)).astype(int))]
        theirs = made.table.index[: len(rows)] if drawn else rows
        after = [cells(made.table, row) if row in made.table.index else None for row in theirs]
        return cls(names, [cells(source.untreated, row) for row in rows], after, drawn)


@dataclass(frozen=True)
class Point:
    """`record` is what `release` reports with these sections and seed, and nothing accepted."""

    privacy: Section
    fairness: Section
    record: ReleaseRecord
    sample: Sample | None

    @cached_property
    def risk(self) -> Figure | None:
        """The highest of the figures that the verdict holds to the threshold."""
        found, attacks = self.record.verification, self.record.attacks
        context, risks = Context.of(self.record.plan), {}
        if found and found.risk and self.record.methods.privacy.cells != "drawn":
            risks["re-identification"] = context.judged(found.risk_in_context or found.risk)
        for name in CONTROLLED if attacks else ():
            attack = attacks and attacks.in_context.get(name, getattr(attacks, name))
            if attack and (value := (attack.difference or attack.risk).value) is not None:
                risks[ATTACKS[name].title.lower()] = max(value, 0)
        if not risks:
            return None
        worst = max(risks, key=risks.__getitem__)
        return Figure(worst, risks[worst] * context.attempt, percent)

    @property
    def is_over(self) -> bool:
        """Whether its risk, as estimated, passes the threshold. It may be too unsure to refuse."""
        threshold = Context.of(self.record.plan).threshold
        return bool(self.risk and round(self.risk.value - highest_risk(threshold), 9) > 0)

    @cached_property
    def score(self) -> Figure | None:
        pairs = self.record.marginals
        return Figure("Pairs of columns kept, of 1,000", pairs.score, count) if pairs else None

    @cached_property
    def skill(self) -> Figure | None:
        """Of a model that is trained on the release."""
        for name, title, style in (
            ("balanced_accuracy", "Balanced accuracy of a model", percent),
            ("r2", "R² of a model", decimal),
        ):
            if (found := metric_of(ends(self.record)[1], name)) and found.value is not None:
                return Figure(title, found.value, style)
        return None

    @cached_property
    def gap(self) -> float | None:
        """The headline metric between groups."""
        found = metric_of(ends(self.record)[1], usual_mark(self.record.plan)[0])
        return found.value if found else None

    @cached_property
    def statements(self) -> list[brief.Statement]:
        return brief.statements(self.record)

    @property
    def fairness_grade(self) -> brief.Grade:
        return self.statements[1].grade

    @property
    def failed(self) -> list[Check]:
        """The checks that no acceptance can make up for."""
        return [one for one in self.record.checks if not one.passed and one.code != UNACCEPTED]

    def unsettled(self, accepted: Collection[str]) -> list[Caution]:
        return [one for one in self.record.cautions if one.binding and one.code not in accepted]
