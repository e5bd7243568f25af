"""For a sweep: a fitted sanitizer with its held-out people, and how well it hides the group."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fairveil.attacks.exposure import NotRun
from fairveil.attacks.guessing import guess_group
from fairveil.evaluation.figures import ALL, Figures, group_key
from fairveil.evaluation.recipient import Unmeasurable
from fairveil.evaluation.sanitizing import SANITIZING_METRICS, sanitizing_of
from fairveil.evaluation.trial import People
from fairveil.pipeline.line import Protected, prepare, replay, sanitize_others
from fairveil.pipeline.source import Source


@dataclass(frozen=True)
class Sanitized:
    """All of a run that is the same at every privacy level."""

    release: Protected
    held_out: list[Source]
    figures: Figures

    @classmethod
    def of(cls, training: Source, people: People, seed: int) -> Sanitized:
        release = prepare(training, seed)
        held_out = [sanitize_others(release, part) for part in people.held_out]
        if not all(len(part.table) for part in held_out):
            raise Unmeasurable("the held-out rows are all in groups that no training row is in")
        found = sanitizing_of(training, release)
        assert found is not None
        parts = [(group_key(training, one.protected, one.group), one) for one in found.by_group]
        figures = {
            (key, name): value
            for key, part in [(ALL, found), *parts]
            for name in SANITIZING_METRICS
            if (value := getattr(part, name)) is not None
        }
        return cls(release, held_out, figures)


def protection_figures(release: Protected, held_out: list[Source], seed: int) -> Figures:
    """The quick attackers' error on the cells that held-out people get. `all` is the worst leak."""
    plan = held_out[0].plan
    allowed = plan.attacks.run if plan.attacks else None
    if allowed is not None and "attribute_inference" not in allowed:
        return {}
    table = pd.concat([part.table for part in held_out], ignore_index=True)
    people = replace(held_out[0], table=table)
    shown = [name for name in people.features if name not in plan.protected]
    cells = replay(release, people)[shown]
    rows = np.arange(len(table)) if people.person is None else people.person
    figures: Figures = {}
    found = []
    for index, own in enumerate(people.groups):
        groups = replace(own, codes=np.concatenate([part.groups[index].codes for part in held_out]))
        try:
            guess = guess_group(
                cells, groups, rows, types=people.types, labels=people.labels, seed=seed, quick=True
            )
        except NotRun:
            continue
        errors = {group_key(people, own.title, name): e for name, e in guess.by_group.items()}
        if len(people.groups) > 1:
            errors[f"{own.title}="] = guess.balanced_error
        figures |= {(key, "balanced_error"): e.value or 0.0 for key, e in errors.items()}
        found.append((guess.balanced_error.value or 0.0, 1 - 1 / len(guess.by_group)))
    # A column that could not be attacked might be the worst.
    if found and len(found) == len(people.groups):
        error, chance = max(found, key=lambda pair: abs(pair[0] - pair[1]))
        figures |= {(ALL, "balanced_error"): error, (ALL, "chance_error"): chance}
    return figures
