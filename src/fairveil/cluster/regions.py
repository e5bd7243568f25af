"""Top cuts from a sample, rows sent to their regions, and the one kernel in each region."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from fairveil.cluster import pieces as exchange
from fairveil.cluster.pieces import Piece, gather, scatter
from fairveil.cluster.reading import Reading
from fairveil.cluster.survey import Survey
from fairveil.errors import GuaranteeError
from fairveil.parallel import run_tasks
from fairveil.pipeline.line import in_notation
from fairveil.pipeline.registry import build
from fairveil.privacy.loss import information_loss
from fairveil.privacy.mondrian.regional import RegionalMondrian
from fairveil.privacy.records import InformationLoss, Risk
from fairveil.privacy.risk import Audience, table_risk
from fairveil.table.cells import Labels, as_cells
from fairveil.table.groups import (
    Groups,
    each_column,
    groups_of,
    intersect,
    outcomes,
    with_intersections,
)
from fairveil.table.kinds import kind_of

# Columns that travel with the rows. A header has no outer spaces, so these cannot clash.
ROW, TRUTH = " row", " true "


@dataclass(frozen=True)
class Cutting:
    """What each worker needs: counts, and the top cuts with the sample's distinct values."""

    reading: Reading
    top: RegionalMondrian
    method: RegionalMondrian
    tallies: dict[str, pd.Series]
    labels: dict[str, Labels]
    group_names: dict[str, dict[str, str]]
    scratch: Path
    pieces: int
    parts: int
    entropy: list[int]


@dataclass(frozen=True)
class Region:
    """`outcomes` counts rows by released group and outcome."""

    file: Path
    rows: int
    risk_before: Risk
    risk: Risk
    loss: InformationLoss
    outcomes: Counter[tuple[str, int]]
    group_names: dict[str, str]
    labels_used: dict[str, set[str]]
    merged: bool


def cut_regions(
    pieces: list[Piece], found: Survey, scratch: Path, seed: int
) -> tuple[Cutting, list[Region]]:
    sample, parts = found.sample, math.ceil(found.rows / exchange.ROWS_AT_ONCE)
    options = build("privacy", sample, seed).get_params()
    method, top = RegionalMondrian(**options), RegionalMondrian(**options)
    top.k = min(max(len(sample.table) // (2 * parts), method.k), len(sample.table))
    top.fit(sample.table[sample.released])
    entropy = [seed, found.digest]
    cutting = Cutting(
        found.reading,
        top,
        method,
        found.tallies,
        sample.labels,
        _group_names(found),
        scratch,
        len(pieces),
        parts,
        entropy,
    )
    run_tasks("Sending rows to their regions", _route, cutting, pieces)
    spans: list[tuple[int, ...]] = [(region,) for region in range(len(top.partition_.starts))]
    done: dict[tuple[int, ...], Region | GuaranteeError] = {}
    while True:
        waiting = [span for span in spans if span not in done]
        done |= zip(waiting, run_tasks("De-identifying", _cut, cutting, waiting), strict=True)
        short = [at for at, span in enumerate(spans) if isinstance(done[span], GuaranteeError)]
        if not short:
            return cutting, [one for span in spans if isinstance(one := done[span], Region)]
        if len(spans) == 1:
            raise next(one for one in reversed(done.values()) if isinstance(one, GuaranteeError))
        # The sample misled: a region that falls short of the criteria joins its neighbour.
        at = min(short[0], len(spans) - 2)
        spans[at : at + 2] = [spans[at] + spans[at + 1]]


def _group_names(found: Survey) -> dict[str, dict[str, str]]:
    """A side's name depends on the values that occur, so it is taken from the whole table."""
    names = {}
    for name, rule in found.reading.plan.protected.items():
        if rule.privileged is not None:
            groups = groups_of(as_cells(pd.Series(found.tallies[name].index, name=name)), rule)
            names[name] = dict(zip(groups.keys, groups.names, strict=True))
    return names


def _named(groups: Groups, names: Mapping[str, Mapping[str, str]]) -> Groups:
    whole = names.get(groups.title, {})
    return replace(groups, names=tuple(map(whole.get, groups.keys, groups.names)))


def _routed(cutting: Cutting, piece: int) -> Path:
    return cutting.scratch / f"routed-{piece}.arrow"


def _route(cutting: Cutting, piece: Piece) -> None:
    frame = cutting.reading(piece)
    regions = cutting.top.locate(frame)
    frame[ROW] = np.arange(piece.start, piece.start + len(frame))
    scatter(frame, regions, len(cutting.top.partition_.starts), _routed(cutting, piece.number))


def _cut(cutting: Cutting, span: tuple[int, ...]) -> Region | GuaranteeError:
    plan, labels = cutting.reading.plan, cutting.labels
    rows = gather([_routed(cutting, piece) for piece in range(cutting.pieces)], span)
    released, quasi = [name for name in rows if name in plan.released], plan.columns.quasi
    method = RegionalMondrian(**cutting.method.get_params())
    try:
        cells = in_notation(method.fit_region(rows[released], cutting.tallies), tuple(quasi))
    except GuaranteeError as shortfall:
        return shortfall
    good = outcomes(cells[plan.target.column], plan.target) if plan.target else None
    true_groups = with_intersections(
        [
            _named(groups_of(as_cells(rows[name]), rule), cutting.group_names)
            for name, rule in plan.protected.items()
        ]
    )
    audience = Audience(groups=true_groups, threshold=plan.risk.threshold)
    known = {name: _all_values(rows[name], cutting.tallies[name]) for name in quasi}
    everyone = np.arange(len(rows))
    loss = information_loss(known, cells[quasi], everyone, everyone[:0], true_groups, labels, good)
    counts: Counter[tuple[str, int]] = Counter()
    names = {}
    if plan.target and plan.protected and set(plan.protected) <= set(released):
        shown = each_column(cells, plan.protected, labels)
        groups = intersect([_named(one, cutting.group_names) for one in shown])
        pairs = pd.Series(good).groupby(groups.codes)
        counts.update(
            {(groups.keys[g], int(y)): int(n) for (g, y), n in pairs.value_counts().items()}
        )
        names = dict(zip(groups.keys, groups.names, strict=True))
    # Each row goes to a random part, so that no part mirrors a region or the source's order.
    parts = np.random.default_rng([*cutting.entropy, 0, span[0]]).integers(
        cutting.parts, size=len(rows)
    )
    carried = {ROW: rows[ROW]} | {TRUTH + name: rows[name] for name in released}
    file = cutting.scratch / f"cut-{span[0]}-{span[-1]}.arrow"
    scatter(cells.assign(**carried), parts, cutting.parts, file)
    return Region(
        file=file,
        rows=len(rows),
        risk_before=table_risk(rows, quasi, audience),
        risk=table_risk(cells, quasi, audience),
        loss=loss,
        outcomes=counts,
        group_names=names,
        labels_used={
            name: set(known) & set(cells[name].unique()) for name, known in labels.items()
        },
        merged=any("merge" in note for note in method.notes_),
    )


def _all_values(column: pd.Series, whole: pd.Series) -> pd.Series:
    """A label loses all that it covers in the table, and not only what this region holds."""
    values = pd.Series(whole.index)
    return values if kind_of(column) == "category" else pd.concat([values, column])
