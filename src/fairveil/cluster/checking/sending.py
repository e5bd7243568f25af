"""The first pass, a task for each piece: rows that look alike are sent to one share."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from fairveil.cluster.carried import ROW, WHO
from fairveil.cluster.checking.inputs import Checking
from fairveil.cluster.checking.people import (
    WORD,
    by_value,
)
from fairveil.cluster.exchange import gather, scatter
from fairveil.cluster.pieces import Piece, tally
from fairveil.cluster.reading import found_in
from fairveil.pipeline.source import person_ids
from fairveil.privacy.risk import (
    classes_of,
)
from fairveil.privacy.treatments.checking import are_pseudonyms
from fairveil.table.assigning import with_columns
from fairveil.table.kinds import kind_of
from fairveil.table.weights import survey_weights_in


class Sent(NamedTuple):
    file: Path
    by_person: Path | None
    tallies: dict[str, pd.Series]
    looks: pd.DataFrame
    ours: list[str]
    has_weight: bool
    sampled: pd.DataFrame


def send(checking: Checking, piece: Piece) -> Sent:
    plan, table, survey = checking.plan, checking.reading(piece), checking.survey
    with found_in(piece.place):
        if survey and not (table[survey] == 0).all():
            table = with_columns(table, {survey: survey_weights_in(table, plan)})
        rows = with_columns(table, _known_of(table, piece, checking))
    words = np.zeros(len(table), dtype=np.uint64)
    for name in plan.columns.quasi:
        cells = pd.util.hash_pandas_object(table[name], index=False).to_numpy()
        words = pd.util.hash_array(words * np.uint64(1_000_003) + cells)
    shares = ((words >> np.uint64(20)) % checking.shares).astype(np.intp)
    file, by_person = checking.scratch / f"checked-{piece.number}", None
    scatter(
        rows.drop(columns=[ROW, checking.coded], errors="ignore"), shares, checking.shares, file
    )
    sensitive = checking.sensitive_in(table)
    if WHO in rows:
        theirs = sensitive | {name: rows[name] for name in (WHO, *checking.linking)}
        by_person = checking.scratch / f"theirs-{piece.number}"
        by_value(pd.DataFrame(theirs | {WORD: words}), WHO, checking.shares, by_person)
    sampled = table[:0]
    if checking.origin:
        sampled = table.set_axis(rows[ROW])[np.isin(rows[ROW], checking.origin.sampled)]
    return Sent(
        file,
        by_person,
        {name: tally(column) for name, column in sensitive.items() if by_person is None},
        _without_categories(_looks(table, checking)),
        [name for name in checking.pseudonymous if are_pseudonyms(table[name])],
        bool(survey and table[survey].any()),
        _without_categories(sampled),
    )


def _known_of(table: pd.DataFrame, piece: Piece, checking: Checking) -> dict[str, pd.Series]:
    """What is known of the rows beside their cells."""
    if checking.origin:
        truth = gather([checking.origin.truth[piece.part.name]], [0])[piece.skipped :]
        return dict(truth[: piece.rows].reset_index(drop=True).items())
    if checking.plan.columns.person not in table:
        return {}
    whose, ids = person_ids(table, checking.plan)
    return {WHO: pd.Series(pd.Categorical.from_codes(whose, ids))}


def _without_categories(rows: pd.DataFrame) -> pd.DataFrame:
    """A few rows would carry the categories of all the others."""
    texts = {name: column for name, column in rows.items() if kind_of(column) == "category"}
    return with_columns(
        rows, {n: one.cat.remove_unused_categories().astype(object) for n, one in texts.items()}
    )


def _looks(table: pd.DataFrame, checking: Checking) -> pd.DataFrame:
    """Of the rows that look alike, those whose weights differ most. They stand for the others."""
    plan, weights, survey = checking.plan, checking.weights, checking.survey
    if weights is None:
        return table.iloc[:0, :0]
    named = [*(plan.protected or plan.columns.quasi), plan.target and plan.target.column]
    visible = [name for name in table if name in named]
    rows = table[[*visible, weights, *filter(None, [survey])]]
    if survey:
        given = pd.to_numeric(rows[weights].astype(object), errors="coerce").fillna(np.inf)
        # A row with no weight of either kind has no ratio, and is as asked.
        rows = rows.loc[(given / rows[survey]).dropna().sort_values().index]
    else:
        rows = rows.drop_duplicates()
    looks = pd.Series(classes_of(rows, visible))
    return rows[(~looks.duplicated() | ~looks.duplicated(keep="last")).to_numpy()]
