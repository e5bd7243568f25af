"""Verifies every row of a folder of parts. Rows that look alike meet on one worker."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from fairveil.cluster import pieces as exchange
from fairveil.cluster.pieces import Piece, conformed, gather, joined, scatter, summed, tally
from fairveil.errors import Check
from fairveil.parallel import run_tasks
from fairveil.plan import Plan
from fairveil.privacy.diversity import diversity_of
from fairveil.privacy.records import Diversity, Risk, Verification
from fairveil.privacy.risk import Audience, classes_of, table_risk
from fairveil.privacy.verifier import judged, weight_check
from fairveil.table.cells import WEIGHT
from fairveil.table.kinds import Kind, distinct
from fairveil.table.reading import load


@dataclass(frozen=True)
class Checking:
    """`types` has every column of the parts, with those that hold cells as categories."""

    plan: Plan
    types: dict[str, Kind]
    weighted: bool
    scratch: Path
    pieces: int = 0
    places: int = 0
    tallies: dict[str, pd.Series] | None = None


def verify_parts(
    pieces: list[Piece], checking: Checking, against_source: Sequence[Check] = ()
) -> Verification:
    rows, plan = sum(piece.rows for piece in pieces), checking.plan
    checking = replace(checking, pieces=len(pieces), places=math.ceil(rows / exchange.ROWS_AT_ONCE))
    sent = run_tasks("Sorting rows into classes", _send, checking, pieces)
    tallies = {name: summed([one[name] for one, _ in sent]) for name in plan.columns.sensitive}
    checking = replace(checking, tallies=tallies)
    found = [one for one in run_tasks("Verifying", _count, checking, range(checking.places)) if one]
    risk = combined([risk for risk, _, _ in found])
    checks = list(against_source)
    if checking.weighted:
        checks.insert(0, weight_check(joined([looks for _, looks in sent]), plan))
    own = [name for name in checking.types if not (checking.weighted and name == WEIGHT)]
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
    plan, text = checking.plan, [n for n, kind in checking.types.items() if kind == "category"]
    read = load(piece.read(), plan.changed(columns={"categorical": text}), cells=plan.columns.quasi)
    frame = conformed(read.frame, checking.types)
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
    plan, asked = checking.plan, checking.plan.privacy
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


def combined(risks: Sequence[Risk]) -> Risk:
    """The risk of a table from that of its parts, where no class spans two of them."""
    rows = [sum(risk.rows_by_class_size.values()) for risk in risks]
    means = ("unique_share", "prosecutor_mean", "marketer", "share_above_threshold")
    highest = max(risk.prosecutor_max for risk in risks)
    return replace(
        risks[0],
        classes=sum(risk.classes for risk in risks),
        prosecutor_max=highest,
        journalist_max=highest,
        rows_by_class_size={
            size: sum(risk.rows_by_class_size[size] for risk in risks)
            for size in risks[0].rows_by_class_size
        },
        **{
            name: np.average([getattr(r, name) for r in risks], weights=rows).item()
            for name in means
        },
    )
