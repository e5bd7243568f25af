"""Verifies every row of a folder of parts. Rows that look alike meet on one worker."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from fairveil.cluster import pieces as exchange
from fairveil.cluster.combining import combined
from fairveil.cluster.pieces import TEXT, Piece, gather, joined, scatter, summed, tally
from fairveil.cluster.reading import Reading, found_in, sample_of
from fairveil.errors import Check
from fairveil.parallel import run_tasks
from fairveil.pipeline.names import bind
from fairveil.plan import Plan
from fairveil.privacy.diversity import diversity_of
from fairveil.privacy.records import Diversity, Risk, Verification
from fairveil.privacy.risk import Audience, classes_of, table_risk
from fairveil.privacy.verifier import judged, weight_check
from fairveil.table.cells import WEIGHT
from fairveil.table.kinds import Kind, distinct, kind_of
from fairveil.table.reading import load


@dataclass(frozen=True)
class Checking:
    """`reading` covers every column of the parts."""

    reading: Reading
    weighted: bool
    scratch: Path
    pieces: int = 0
    places: int = 0
    tallies: dict[str, pd.Series] | None = None


def as_written(plan: Plan, types: Mapping[str, Kind]) -> Reading:
    """Reads parts that fairveil wrote from columns of these types."""
    plan = plan.changed(input=None, columns={"missing": []})
    written = {name: "category" if name in plan.columns.quasi else types[name] for name in types}
    cells = [name for name, kind in written.items() if kind == "category"]
    return Reading(plan, written, cells=cells)


def as_found(pieces: list[Piece], plan: Plan, stated: Mapping[str, Kind] | None) -> Reading:
    """Reads any parts. They may hold columns besides those that their package has `stated`."""
    names = pieces[0].columns()
    plan = bind(plan, names, [*plan.columns.quasi, *plan.columns.sensitive], "the file")
    if stated is not None:
        return as_written(plan, {name: stated.get(name, "category") for name in names})
    quasi, sensitive, drawn = plan.columns.quasi, plan.columns.sensitive, sample_of(pieces, 0)
    with found_in(f"a sample of {len(drawn):,} rows"):
        typed = load(drawn, plan, cells=quasi, used=sensitive).frame
    types = {name: kind_of(column) for name, column in typed.items()}
    # Other columns are only compared, so their text need not be understood.
    types |= {n: "category" for n in names if n not in sensitive and drawn[n].type == TEXT}
    return Reading(plan, types, sensitive, quasi)


def verify_parts(
    pieces: list[Piece], checking: Checking, against_source: Sequence[Check] = ()
) -> Verification:
    rows, plan = sum(piece.rows for piece in pieces), checking.reading.plan
    checking = replace(checking, pieces=len(pieces), places=math.ceil(rows / exchange.ROWS_AT_ONCE))
    sent = run_tasks("Sorting rows into classes", _send, checking, pieces)
    tallies = {name: summed([one[name] for one, _ in sent]) for name in plan.columns.sensitive}
    checking.reading.check_spellings(tallies)
    checking = replace(checking, tallies=tallies)
    found = [one for one in run_tasks("Verifying", _count, checking, range(checking.places)) if one]
    risk = combined([risk for risk, _, _ in found])
    checks = list(against_source)
    if checking.weighted:
        checks.insert(0, weight_check(joined([looks for _, looks in sent]), plan))
    own = [name for name in checking.reading.types if not (checking.weighted and name == WEIGHT)]
    return judged(
        plan,
        own,
        rows=rows,
        k=round(1 / risk.prosecutor_max),
        sensitive=[_worst(each) for each in zip(*(one for _, _, one in found), strict=True)],
        risk=risk,
        risk_with_all_columns=combined([risk for _, risk, _ in found]),
        further=checks,
        with_source=bool(against_source),
    )


def _sent(checking: Checking, piece: int) -> Path:
    return checking.scratch / f"checked-{piece}.arrow"


def _send(checking: Checking, piece: Piece) -> tuple[dict[str, pd.Series], pd.DataFrame]:
    plan, frame = checking.reading.plan, checking.reading(piece)
    mixed = np.zeros(len(frame), dtype=np.uint64)
    for name in plan.columns.quasi:
        rows, texts = distinct(frame[name])
        mixed = mixed * np.uint64(1_000_003) + pd.util.hash_array(np.array(texts, object))[rows]
    places = (mixed >> np.uint64(20)).astype(np.intp) % checking.places
    scatter(frame, places, checking.places, _sent(checking, piece.number))
    visible = [*(plan.protected or plan.columns.quasi), plan.target and plan.target.column, WEIGHT]
    looks = frame[[name for name in frame if checking.weighted and name in visible]]
    tallies = {name: tally(frame[name]) for name in plan.columns.sensitive}
    return tallies, looks.drop_duplicates() if checking.weighted else looks[:0]


def _count(checking: Checking, place: int) -> tuple[Risk, Risk, list[Diversity]] | None:
    plan, asked = checking.reading.plan, checking.reading.plan.privacy
    table = gather([_sent(checking, piece) for piece in range(checking.pieces)], [place])
    if not len(table):
        return None
    classes, audience = (
        classes_of(table, plan.columns.quasi),
        Audience(threshold=plan.risk.threshold),
    )
    recursive = asked.l if asked and asked.c is not None else None
    own = [name for name in table if not (checking.weighted and name == WEIGHT)]
    return (
        table_risk(table, plan.columns.quasi, audience),
        table_risk(table, own),
        [
            diversity_of(classes, table[name], recursive, whole=whole)
            for name, whole in (checking.tallies or {}).items()
        ],
    )


def _worst(each: Sequence[Diversity]) -> Diversity:
    ratios = [one.c for one in each if one.c is not None]
    c = max(ratios) if len(ratios) == len(each) else None
    return Diversity(each[0].column, min(one.l for one in each), max(one.t for one in each), c)
