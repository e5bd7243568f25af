"""The run's step for related tables: treat, trim, generalize and shuffle their events."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from fairveil.arrays import Indexes
from fairveil.errors import GuaranteeError
from fairveil.findings import Check
from fairveil.pipeline.guiding import guarded_by, promise_of, treated_events
from fairveil.pipeline.notation import in_notation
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
    place = np.full(len(source.table), -1)
    place[made.source_rows] = np.arange(len(made.table))
    with step("Releasing related tables"):
        runs = treated_events(source, made.seed, place >= 0)
        if events_known(source.plan):
            runs = _hidden(made, runs, place)
    for name, events in runs.items():
        if not len(events.table):
            raise GuaranteeError([Check("rows", f"rows in {name}", "at least one", "none", False)])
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


def _hidden(made: Run, runs: dict[str, Run], place: Indexes) -> dict[str, Run]:
    source, people = made.source, len(made.table)
    promise = promise_of(source, made.table)
    alike = [
        pd.factorize(made.table[n], use_na_sentinel=False)[0] for n in source.plan.columns.quasi
    ]
    alike += [source.guide.parts[made.source_rows]] if source.guide else []
    owners = {n: place[source.related[n].owners[one.source_rows]] for n, one in runs.items()}
    counts = np.stack([np.bincount(own, minlength=people) for own in owners.values()])
    members, counts = even_out(members_of(combinations(alike)), counts, promise)
    groups = np.empty(people, dtype=np.intp)
    groups[np.concatenate(members)] = np.repeat(np.arange(len(members)), list(map(len, members)))
    found, tables = {}, {}
    for (name, one), most in zip(runs.items(), counts, strict=True):
        # The last rows go first. Where a table grows, the others are those released before.
        kept, quasi = among_first(owners[name], most[owners[name]]), one.source.plan.columns.quasi
        found[name] = one = replace(one, table=one.table[kept], suppressed=one.source_rows[~kept])
        if quasi and kept.any():
            tables[name] = Events(
                one.table[quasi], owners[name][kept], people, one.source.hierarchies
            )
    known = None if shares_histories(source) else events_known(source.plan)
    for name, cells in zip(
        tables, generalize([*tables.values()], groups, promise, known), strict=True
    ):
        table = with_columns(found[name].table, cells)
        found[name] = replace(found[name], table=table, generalized=tuple(cells))
    return found
