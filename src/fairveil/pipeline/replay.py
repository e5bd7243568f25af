"""Applies a run's fitted methods to people who were not in it."""

from __future__ import annotations

import numpy as np
import pandas as pd

from fairveil.pipeline.notation import in_notation, pooled
from fairveil.pipeline.records import Run, holding
from fairveil.pipeline.source import Source
from fairveil.privacy.promise import BLOCK
from fairveil.table.assigning import with_columns
from fairveil.table.cells import ANYTHING
from fairveil.table.groups import intersect


def sanitize_others(made: Run, people: Source) -> Source:
    """The people as the run's sanitizer changes them, less those of a group that it never saw."""
    method = made.sanitizer
    if method is None:
        return people
    people = sanitizable(made, people)
    return holding(people.under(made.origin.plan), method.transform(people.used))


def sanitizable(made: Run, people: Source) -> Source:
    if made.sanitizer.latent:
        return people
    groups = intersect(people.groups)
    seen = np.array([key in made.sanitizer.groups_ for key in groups.keys], dtype=bool)
    return people.take(np.flatnonzero(seen[groups.codes]))


def deidentify_others(made: Run, people: Source) -> pd.DataFrame:
    """The cells that the run's de-identifier gives to the people."""
    table = given = people.table[people.released]
    if made.deidentifier is not None:
        if (person := people.plan.columns.person) in people.table:
            table = with_columns(table, {str(person): people.table[person]})
        blocks = {BLOCK: people.guide.blocks} if people.guide else {}
        table = made.deidentifier.transform(with_columns(table, blocks)).drop(columns=list(blocks))
    cells = in_notation(table, made.generalized)
    if not cells.index.equals(given.index):
        # A model must still score everyone, so a row that was suppressed is blanked instead.
        blank = dict.fromkeys(people.plan.columns.quasi, ANYTHING)
        lost = with_columns(in_notation(given.drop(index=cells.index)), blank)
        cells = pd.concat([cells[lost.columns], lost]).loc[given.index]
    return pooled(cells, people)
