"""The cautions that related tables draw."""

from __future__ import annotations

from collections.abc import Iterator

from fairveil.findings import Caution, Mend
from fairveil.formats import counted, listed, percent
from fairveil.pipeline.related.plans import in_its_terms
from fairveil.privacy.events.records import EventRisk, EventTable, Fit
from fairveil.privacy.risk import SMALLEST_CLASS, needed_class
from fairveil.verdict import mends
from fairveil.verdict.contents import of_identifiers
from fairveil.verdict.context import Context

LINKED_EVENTS = "linked_events"


def of_events(found: EventRisk, context: Context) -> Iterator[Caution]:
    for name, table in found.tables.items():
        for one in _of_table(table, found):
            columns = tuple(f"{name}.{column}" for column in one.columns)
            # Its mends would be of the main table.
            yield Caution(one.code, in_its_terms(one.text, name), columns)
    fit, names = found.judged, tuple(found.tables)
    # Under `events_known`, to fall short of k fails a check.
    if (fit.share_below and not found.known) or not _allows(fit, context):
        mend = "Set [sharing] events_known, which generalizes events until they fit k people."
        title = f"Guard against one who knows {counted(fit.known, 'event')}"
        offered = Mend(title, {("sharing", "events_known"): fit.known})
        if found.known and context.sharing:
            k = needed_class(context.sharing, context.threshold)
            mend, offered = f"Set [privacy] k = {k}.", mends.raise_k(k)
        text = f"Events can single people out. {told(fit, found.crowd)}"
        yield Caution(LINKED_EVENTS, text, names).advising(mend, offered)
    elif (fit := found.in_context or fit) is not found.judged and not _allows(fit, context):
        text = (
            f"With the exact columns of outsider_knows, events can single people out. "
            f"{told(fit, found.crowd)} Move those columns to quasi, or withhold them."
        )
        yield Caution(LINKED_EVENTS, text, names)


def told(fit: Fit, crowd: int) -> str:
    known = f"To an outsider who knows their number of rows and {counted(fit.known, 'event')}"
    if not fit.share_below:
        return f"{known}, everyone is one of at least {counted(fit.smallest, 'person', 'people')}."
    return (
        f"{known}, {percent(fit.share_below)} of people are among fewer than {crowd}, and "
        f"{percent(fit.unique_share)} are unique."
    )


def _allows(fit: Fit, context: Context) -> bool:
    """By the rule for the plan's kind of access."""
    if context.sharing is None:
        return True
    if context.is_public:
        return not context.exceeds(1 / fit.smallest)
    return fit.smallest >= SMALLEST_CLASS and not context.exceeds(fit.mean_risk)


def _of_table(table: EventTable, risk: EventRisk) -> Iterator[Caution]:
    yield from of_identifiers(table.identifiers)
    if table.unlisted:
        text = (
            f"The file has {listed(table.unlisted)}, which the plan does not release. No guarantee "
            "covers such columns. Drop them, or give them a role."
        )
        yield Caution("unlisted_columns", text, tuple(table.unlisted))
    alike = {name: rows for name, rows in table.homogeneous_rows.items() if rows}
    # Where events single people out, that says it all.
    if alike and not risk.judged.share_below:
        which = listed([f"{name} ({counted(rows, 'row')})" for name, rows in alike.items()])
        text = (
            f"Some events that look alike all share one value of {which}, so an outsider can learn "
            "it without finding the row. l and t do not cover events. Raise [privacy] k, or move "
            "what is no secret to keep."
        )
        yield Caution("homogeneous", text, tuple(alike))
