"""Sets a release before the attacks."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from fairveil.attacks.inputs import AttackInput, Cohort, NotRun
from fairveil.attacks.records import Attacks
from fairveil.attacks.suite import CONTROLLED, run_attacks
from fairveil.evaluation.evaluate import Evaluation
from fairveil.evaluation.holdout import MAX_ROWS
from fairveil.pipeline.records import Run
from fairveil.pipeline.registry import methods_of
from fairveil.pipeline.sanitizing import latent_among, sanitizes_target
from fairveil.pipeline.source import Source
from fairveil.plan import sections
from fairveil.plan.sharing import Sharing
from fairveil.table.kinds import Kind

# Each sensitive column is a search of its own, so many would make a release slow.
_FEW_SECRETS = 4


def attack_input(release: Run, control: Source | None = None) -> AttackInput:
    source, cells = release.source, release.without_weights().table.reset_index(drop=True)
    latent: dict[str, Kind] = dict.fromkeys(latent_among(cells), "number")
    return AttackInput(
        released=cells,
        weights=release.weights if release.survey is None else release.sample_weight,
        members=_cohort(source if release.synthetic else source.take(release.source_rows)),
        control=None if control is None else _cohort(control),
        quasi=[n for n in source.plan.columns.quasi if n not in source.pseudonymous],
        sensitive=[n for n in source.plan.columns.sensitive if n not in source.pseudonymous],
        target=source.plan.target.column if source.plan.target else None,
        target_sanitized=sanitizes_target(source.plan),
        types=latent | source.types,
        labels=source.labels,
    )


def _cohort(source: Source) -> Cohort:
    person = np.arange(len(source.table)) if source.person is None else source.person
    return Cohort(source.as_known, source.groups, person)


def row_by_row(release: Run, given: Callable[[], AttackInput]) -> AttackInput:
    """The input for the attacks that score each released row against its person."""
    if release.synthetic:
        raise NotRun("no synthetic row stands for a person")
    return given()


def quick_attacks(
    release: Run,
    evaluation: Callable[[], Evaluation],
    asked: sections.Attacks | None,
    sharing: Sharing | None = None,
) -> Attacks:
    """The attacks that run inside a release.

    A release of everyone has no control, so those that need one attack the evaluation's run.
    `evaluation` is called only then, and may raise NotRun.
    """

    @cache
    def with_control() -> AttackInput:
        found = evaluation()
        return attack_input(found.run, found.holdout.control)

    # The release is shuffled, so its first rows are a random sample.
    sample = cache(lambda: attack_input(replace(release, table=release.table.head(MAX_ROWS))))
    return run_attacks(
        lambda: row_by_row(release, sample),
        with_control,
        asked,
        seed=release.seed,
        quick=not _in_full(release),
        sharing=sharing,
    )


def attacked_again(found: Attacks, release: Run, asked: sections.Attacks | None) -> Attacks:
    """With the attacks that need no control made on these cells instead."""

    def no_control() -> Evaluation:
        raise NotRun("it was made already")

    again = quick_attacks(release, no_control, asked)
    kept = {name: getattr(found, name) for name in (*CONTROLLED, "in_context")}
    return replace(again, **kept)


def _in_full(release: Run) -> bool:
    """Drawn rows with no guarantee have only the attacks to speak for them."""
    plan = release.source.plan
    about = methods_of(plan).privacy
    few = len(plan.columns.sensitive) <= _FEW_SECRETS
    return about.cells == "drawn" and about.guarantee is None and few
