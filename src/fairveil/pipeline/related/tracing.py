"""Follows each event from one release to the next.

An event's rows can be matched across releases by its exact columns, as a person's can. So the cells
that it had before, its *lineage*, must be as common as those that it has now.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairveil.findings import UNMATCHED, Caution
from fairveil.formats import counted, listed
from fairveil.pipeline.names import require
from fairveil.pipeline.related.plans import events_known
from fairveil.pipeline.source import Source, person_ids
from fairveil.privacy.secret import Secret
from fairveil.privacy.series.records import ITEM, OWNER, TABLE
from fairveil.table.combinations import combinations
from fairveil.table.kinds import distinct, loose

_MIX = np.uint64(0x9E3779B97F4A7C15)


def telling_columns(events: Source) -> list[str]:
    """Those that tell an event from its person's others: its ID, or else all that are released."""
    columns, table = events.plan.columns, events.untreated
    ids = [n for n in columns.identifiers if n != columns.person and table[n].is_unique]
    return ids[:1] or events.released


def event_keys(events: Source, name: str, by: Sequence[str], secret: Secret) -> NDArray[np.int64]:
    """A number for each event, the same in every release while the columns `by` are."""
    whose, ids = person_ids(events.table, events.plan)
    keys = secret.numbers(ids, "event", name.lower())[whose]
    for column in by:
        where = f"An earlier release, to tell the events of [tables.{name}] apart,"
        rows, texts = distinct(events.untreated[require(column, list(events.table), where)])
        keys = keys * _MIX + secret.numbers(map(loose, texts), "event")[rows]
    repeats = pd.Series(keys).groupby(keys).cumcount().to_numpy(np.uint64)
    return ((keys + repeats) * _MIX).view(np.int64)


def with_lineages(source: Source, secret: Secret) -> Source:
    """Each event's lineage is a number, and 0 for one that was never released."""
    if not events_known(source.plan):
        return source
    codes = source.codes_under(secret)
    related, doubts = dict(source.related), list(_renamed(source))
    for name, one in source.related.items():
        # The first line stands for no event, so that its lineage comes out as 0.
        items, lost = [np.zeros(1 + len(one.owners), dtype=np.intp)], set[str]()
        for release in source.earlier:
            if (by := release.told_by.get(name.lower())) is not None:
                before = release.events[release.events[TABLE] == name.lower()]
                keys = event_keys(one.source, name, by, secret)
                items.append(np.append(0, 1 + before[ITEM].reindex(keys, fill_value=-1)))
                lost |= set(before[OWNER][~before.index.isin(keys)])
        related[name] = one = one._replace(lineages=combinations(items)[1:])
        if both := len(lost.intersection(codes[one.owners[one.lineages == 0]])):
            text = (
                f"In {name}, {counted(both, 'person has', 'people have')} lost events since an "
                "earlier release, and gained others. If those are the same events, changed, their "
                "two rows together can single a person out. Restore their IDs and values, or "
                "accept this if they are other events."
            )
            doubts.append(Caution(UNMATCHED, text, (name,)))
    return replace(source, related=related, doubts=(*source.doubts, *doubts)).sharing_digest(source)


def _renamed(source: Source) -> Iterator[Caution]:
    before = {name for release in source.earlier for name in release.told_by}
    new = [name for name in source.related if name.lower() not in before]
    if new and (gone := sorted(before - set(map(str.lower, source.related)))):
        text = (
            f"An earlier release had {listed(gone)}, and this one has {listed(new)}. If a table "
            "was renamed, its events' two rows together can single a person out. Restore its name."
        )
        yield Caution(UNMATCHED, text, tuple(new))
