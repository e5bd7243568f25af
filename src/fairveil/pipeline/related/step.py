"""The run's step for related tables: treat, trim, generalize and shuffle their events."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from fairveil.errors import GuaranteeError
from fairveil.findings import Check
from fairveil.pipeline.guiding import promise_of, tally_events, treated_events
from fairveil.pipeline.notation import in_notation
from fairveil.pipeline.options import guarded_by
from fairveil.pipeline.records import Run
from fairveil.pipeline.related.plans import events_known
from fairveil.pipeline.source import Source
from fairveil.pipeline.treating import unshifted
from fairveil.privacy.events.generalizing import Events, generalize
from fairveil.privacy.events.trimming import among_first, even_out
from fairveil.privacy.promise import members_of
from fairveil.progress import step
from fairveil.table.assigning import with_columns
from fairveil.table.combinations import combinations


def relate(made: Run) -> Run:
    """Release the events of the people who are released."""
    source = made.source
    if not source.related:
        return made
    assert made.codes is not None
    released = np.isin(np.arange(len(source.table)), made.source_rows)
    with step("Releasing related tables"):
        runs = treated_events(source, made.seed, released)
        if events_known(source.plan):
            runs = _hidden(made, runs)
    for name, events in runs.items():
        if not len(events.table):
            found = f"none, as too few people have any. Take [tables.{name}] out of the plan"
            raise GuaranteeError([Check("rows", f"rows in {name}", "at least one", found, False)])
        rng = np.random.default_rng([made.seed, source.digest, events.source.digest])
        table = in_notation(events.table, events.generalized).take(
            rng.permutation(len(events.table))
        )
        codes = made.codes.take(source.related[name].owners).reset_index(drop=True)
        runs[name] = replace(events, table=table, codes=codes)
    notes = unshifted([source, *(one.source for one in source.related.values())])
    return replace(made, related=runs, notes=(*made.notes, *notes))


def shares_histories(source: Source) -> bool:
    """Whether people must share all their events, however few an outsider is taken to know.

    The people whom a few events fit are in no fixed groups. So l and t could not be kept for them,
    nor could a later release keep them together.
    """
    return bool(source.secret or source.earlier or guarded_by(source.plan))


def _hidden(made: Run, runs: dict[str, Run]) -> dict[str, Run]:
    source, people = made.source, len(made.table)
    promise = promise_of(source, made.table)
    alike = [
        pd.factorize(made.table[n], use_na_sentinel=False)[0] for n in source.plan.columns.quasi
    ]
    alike += [source.guide.parts[made.source_rows]] if source.guide else []
    counts, tallied = tally_events(source, runs, made.source_rows)
    members, counts = even_out(members_of(combinations(alike)), counts, promise)
    groups = np.empty(people, dtype=np.intp)
    groups[np.concatenate(members)] = np.repeat(np.arange(len(members)), list(map(len, members)))
    found, tables = {}, {}
    for name, one in runs.items():
        (kinds, owners), quasi = tallied[name], one.source.plan.columns.quasi
        kept = among_first(owners * len(counts) + kinds, counts[kinds, owners])
        found[name] = one = replace(one, table=one.table[kept], suppressed=one.source_rows[~kept])
        if quasi and kept.any():
            trees = one.source.hierarchies
            tables[name] = Events(one.table[quasi], owners[kept], people, trees, kinds[kept])
    known = None if shares_histories(source) else events_known(source.plan)
    for name, cells in zip(
        tables, generalize([*tables.values()], groups, promise, known), strict=True
    ):
        table = with_columns(found[name].table, cells)
        found[name] = replace(found[name], table=table, generalized=tuple(cells))
    return found
