"""The third pass: the run's own de-identification in each region, and what it lost there."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fairveil.arrays import Floats, Indexes
from fairveil.cluster.carried import EXACT, KNOWN, ROW, TRUTH, WHO, own_columns, under
from fairveil.cluster.dealing import Dealing, Dealt, named, pass_on
from fairveil.cluster.exchange import gather, remove
from fairveil.cluster.routing import Routed
from fairveil.errors import GuaranteeError
from fairveil.findings import Check, Note
from fairveil.parallel import run_tasks
from fairveil.pipeline import steps
from fairveil.pipeline.records import Run
from fairveil.pipeline.registry import with_registered
from fairveil.pipeline.source import Source, source_of
from fairveil.privacy.loss import information_loss
from fairveil.privacy.outliers import stray_rows
from fairveil.privacy.records import InformationLoss, Risk
from fairveil.privacy.risk import Audience, table_risk
from fairveil.privacy.treatments.cells import treated_losses
from fairveil.table.assigning import with_columns
from fairveil.table.groups import with_intersections
from fairveil.table.kinds import distinct, kind_of
from fairveil.table.reading.text import Text


@dataclass(frozen=True)
class Cutting:
    """What each worker needs. `exact` outlines the treated quasi-identifiers as they were."""

    dealing: Dealing
    routed: Routed
    exact: dict[str, pd.Series]
    seed: int

    @property
    def pooled(self) -> list[str]:
        """The columns in which some row reaches Safe Harbor's pool, so that all are text."""
        pools, tallies = self.dealing.blank.pools, self.routed.tallies
        values = {name: pd.Series(tallies[name].index) for name in pools if name in tallies}
        return [n for n, one in values.items() if kind_of(pools[n].respell(one)) == "category"]


@dataclass(frozen=True)
class Region:
    """`shown` has the cells of each column whose labels or values the recipient is told of."""

    dealt: Dealt
    rows: int
    risk_before: Risk
    risk: Risk
    loss: InformationLoss
    shown: dict[str, set[str]]
    notes: tuple[Note, ...]
    strays: dict[str, Indexes]


def cut_regions(cutting: Cutting) -> list[Region]:
    spans: list[tuple[int, ...]] = [(region,) for region in range(cutting.routed.regions)]
    done: dict[tuple[int, ...], Region | GuaranteeError] = {}
    while True:
        waiting = [span for span in spans if span not in done]
        cut = run_tasks("De-identifying", with_registered(_cut), cutting, waiting)
        done |= zip(waiting, cut, strict=True)
        short = [at for at, span in enumerate(spans) if isinstance(done[span], GuaranteeError)]
        if not short:
            remove(cutting.routed.files)
            return [one for span in spans if isinstance(one := done[span], Region)]
        if len(spans) == 1:
            raise next(one for one in reversed(done.values()) if isinstance(one, GuaranteeError))
        # The sample misled: a region that falls short of the criteria joins its neighbour.
        at = min(short[0], len(spans) - 2)
        spans[at : at + 2] = [spans[at] + spans[at + 1]]


def _cut(cutting: Cutting, span: tuple[int, ...]) -> Region | GuaranteeError:
    rows, tallies = gather(cutting.routed.files, span), cutting.routed.tallies
    if not len(rows):
        return GuaranteeError([Check("rows", "rows", "some in every region", "none", False)])
    source = _source(rows, cutting.dealing.blank)
    plan, quasi = source.plan, source.plan.columns.quasi
    try:
        made = steps.spell(steps.deidentify(Run.of(source, cutting.seed), tallies))
    except GuaranteeError as shortfall:
        return shortfall
    cells = made.table.sort_index()
    texts = {name: Text.of(cells[name]).to_category() for name in cutting.pooled if name in cells}
    cells = with_columns(cells, texts)

    groups = with_intersections([named(one, cutting.dealing.group_names) for one in source.groups])
    person = pd.factorize(rows[WHO])[0] if plan.columns.person else None
    audience = Audience(person, groups, threshold=plan.risk.threshold)
    known = {name: _all_values(rows[name], tallies[name]) for name in quasi}
    treated = {n: _treated_loss(cells[n], rows[EXACT + n], cutting) for n in cutting.exact}
    everyone = np.arange(len(rows))
    loss = information_loss(
        known, cells[quasi], everyone, everyone[:0], groups, source.labels, source.outcomes, treated
    )
    true = [*cells, *plan.columns.design]
    carried = {n: rows[n] for n in rows if n[0] == " " and not n.startswith((EXACT, KNOWN))}
    carried |= {TRUTH + name: rows[name] for name in true}
    return Region(
        dealt=pass_on(cutting.dealing, with_columns(cells, carried), span),
        rows=len(rows),
        risk_before=table_risk(with_columns(rows, under(EXACT, rows)), quasi, audience),
        risk=table_risk(cells, quasi, audience),
        loss=loss,
        shown=_shown(cells, source),
        notes=made.notes,
        strays={
            name: rows[ROW].to_numpy()[stray_rows(rows[name], pd.Series(tallies[name].index))]
            for name in quasi
        },
    )


def _source(rows: pd.DataFrame, blank: Source) -> Source:
    """As after the run's treatments, which leave people in their true groups."""
    person = blank.plan.columns.person
    table = with_columns(own_columns(rows), {person: rows[WHO]} if person else {})
    source = source_of(table, blank)
    if known := under(KNOWN, rows):
        return replace(source, groups=source_of(with_columns(table, known), source).groups)
    return source


def _all_values(column: pd.Series, whole: pd.Series) -> pd.Series:
    """A label loses all that it covers in the table, and not only what this region holds."""
    values = pd.Series(whole.index)
    return values if kind_of(column) == "category" else pd.concat([values, column])


def _treated_loss(cells: pd.Series, exact: pd.Series, cutting: Cutting) -> tuple[Floats, Floats]:
    name, blank = str(cells.name), cutting.dealing.blank
    # The region's rows come first, as the cells are indexed by them.
    values = pd.concat([exact, pd.Series(cutting.exact[name].index)], ignore_index=True)
    values = values.rename(name).astype(
        "category" if kind_of(exact) == "category" else values.dtype
    )
    return treated_losses(cells, blank.treatments.coarsen(values), values, blank.labels.get(name))


def _shown(cells: pd.DataFrame, source: Source) -> dict[str, set[str]]:
    rules, labels = source.treatments.rules, source.labels
    told = [name for name in rules if rules[name].among("level", "pram")]
    found = {name: set(distinct(cells[name])[1]) for name in cells if name in (*told, *labels)}
    return {n: texts if n in told else texts & set(labels[n]) for n, texts in found.items()}
