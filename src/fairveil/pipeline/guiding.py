"""Works out, before a run, what related tables and earlier releases ask of the main table."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairveil.arrays import Indexes
from fairveil.errors import GuaranteeError
from fairveil.findings import Check
from fairveil.pipeline.options import guarded_by
from fairveil.pipeline.records import Run
from fairveil.pipeline.registry import method_class, methods_of
from fairveil.pipeline.related.plans import events_known
from fairveil.pipeline.related.tracing import event_keys, telling_columns
from fairveil.pipeline.source import Source
from fairveil.pipeline.treating import secret_of, treat
from fairveil.plan import Plan
from fairveil.privacy.criteria import Guarded
from fairveil.privacy.events.trimming import among_first, even_out
from fairveil.privacy.promise import HELD_BACK, Guide, Promise, members_of
from fairveil.privacy.series.holding_back import hold_back


def takes_guide(plan: Plan) -> bool:
    """Whether the plan's method can keep given people apart. That takes Mondrian's cuts."""
    return hasattr(method_class("privacy", plan), "_guide")


def guided(source: Source, seed: int) -> Source:
    plan, known = source.plan, events_known(source.plan)
    crossed = bool(source.earlier) and not methods_of(plan).privacy.spends_budget
    if not (plan.privacy and takes_guide(plan) and (crossed or known)):
        return source
    table, codes = treat(Run.of(source, seed)).table, source.codes_under(secret_of(source, seed))
    guide = Guide(*np.zeros((2, len(table)), dtype=np.intp))
    if crossed:
        guide = hold_back(codes, table[guarded_by(plan)], source.earlier, plan.privacy)
    source, able = replace(source, guide=guide).sharing_digest(source), guide.blocks != HELD_BACK
    if not able.any():
        found = "that all would have to be held back, as too few joined or too many left"
        raise GuaranteeError([Check("k_across", "k across releases", "some people", found, False)])
    if not known:
        return source
    people = np.flatnonzero(able)
    counts = tally_events(source, treated_events(source, seed, able), people)[0]
    parts, blocks = members_of(guide.parts[people], codes[people].argsort()), guide.blocks.copy()
    # People with as many rows share a class, or the rows of most would have to go.
    for number, level in enumerate(even_out(parts, counts, promise_of(source, table[able]))[0]):
        blocks[people[level]] = number
    return replace(source, guide=replace(guide, blocks=blocks)).sharing_digest(source)


def promise_of(source: Source, table: pd.DataFrame) -> Promise:
    """For the people of `table`, which is indexed by their rows in the source."""
    assert source.plan.privacy is not None
    places = np.arange(len(table))
    now = [Guarded.of(table[name], places, len(table)) for name in guarded_by(source.plan)]
    before = source.guide.take(table.index.to_numpy()).earlier if source.guide else ()
    return Promise(source.plan.privacy, [*before, *now])


def treated_events(source: Source, seed: int, released: NDArray[np.bool_]) -> dict[str, Run]:
    """Each related table, treated, with the events of the `released` people up to its limit."""
    secret, runs = secret_of(source, seed), {}
    for name, related in source.related.items():
        made = treat(Run.of(replace(related.source, secret=secret), seed))
        owners, kept = related.owners, released[related.owners]
        if most := source.plan.tables[name].rows_per_person:
            # Those that were released before stay. Of the others, each release drops the same.
            keys = event_keys(related.source, name, telling_columns(related.source), secret)
            order = np.lexsort((keys, related.lineages == 0))
            kept[order] &= among_first(owners[order], most)
        runs[name] = replace(made, table=made.table[kept], notes=())
    return runs


def tally_events(
    source: Source, runs: dict[str, Run], people: Indexes
) -> tuple[Indexes, dict[str, tuple[Indexes, Indexes]]]:
    """How many events of each kind the `people` have, and by table each event's kind and person.

    A kind is a table and a lineage. Only people of one part are compared, so parts share numbers.
    """
    place, found, kinds = np.full(len(source.table), -1), {}, 0
    place[people] = np.arange(len(people))
    parts = source.guide.parts if source.guide else np.zeros(len(place), dtype=np.intp)
    for name, one in runs.items():
        _, owners, lineages = source.related[name]
        owners, lineages = owners[one.source_rows], lineages[one.source_rows]
        ranks = pd.Series(lineages).groupby(parts[owners]).rank("dense", ascending=False)
        found[name] = kinds - 1 + ranks.to_numpy(np.intp), place[owners]
        kinds += int(ranks.to_numpy().max(initial=0))
    counts = np.zeros((kinds, len(people)), dtype=np.intp)
    for cells in found.values():
        np.add.at(counts, cells, 1)
    return counts, found
