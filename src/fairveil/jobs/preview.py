"""What a plan comes to while it is being written: its mistakes, and the table's risk today."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from fairveil.errors import InputError, mistakes_in
from fairveil.evaluation.limits import check_limit_names
from fairveil.jobs.inputs.review import Review
from fairveil.pipeline.checks import check_early, check_plan
from fairveil.pipeline.names import leveled
from fairveil.pipeline.opening import open_source
from fairveil.pipeline.related.opening import with_related
from fairveil.pipeline.source import Source
from fairveil.plan import Plan
from fairveil.plan.salvage import Salvage
from fairveil.privacy.records import Risk
from fairveil.privacy.risk import Audience, table_risk, with_drivers
from fairveil.table.reading import Loaded, Remembering, TableLike


@dataclass(frozen=True)
class Preview:
    """`plan` is what is sound in the plan, and `source` the table with its roles and treatments.

    `risk` is of the quasi-identifiers as treated, before any method; `untreated` is without that.
    """

    plan: Plan
    mistakes: list[str]
    loaded: Loaded
    source: Source | None
    risk: Risk | None = None
    untreated: Risk | None = None


def preview(table: TableLike, found: Salvage[Plan], read: Remembering) -> Preview:
    """InputError, if the table cannot be read at all."""
    loaded, plan, mistakes = read(table, found.plan), found.plan, []
    source: Source | None = None
    try:
        with Review(found, loaded.frame).listing_all():
            check_limit_names(plan)
            check_early(plan)
            source = open_source(table, plan, to_publish=True, read=read)
            check_plan(source.plan)
            source = with_related(source, table, read)
        source.check_hierarchies()
    except InputError as error:
        mistakes = mistakes_in(error)
    source = source or next(_in_spite_of_mistakes(table, plan, read), None)
    # Under ε, a table may have no rows.
    if source is None or source.table.empty or not (quasi := source.plan.columns.quasi):
        return Preview(plan, mistakes, loaded, source)
    audience = Audience(source.person, threshold=plan.risk.threshold)
    risk = with_drivers(table_risk(source.table, quasi, audience), source.table, source.person)
    treated = not source.treatments.rules.keys().isdisjoint(quasi)
    untreated = table_risk(source.untreated, quasi, audience) if treated else None
    return Preview(plan, mistakes, loaded, source, risk, untreated)


def _in_spite_of_mistakes(table: TableLike, plan: Plan, read: Remembering) -> Iterator[Source]:
    """The risk hangs on the roles and treatments alone, so a slip elsewhere need not hide it."""
    keys = plan.to_dict()
    own = {key: keys[key] for key in ("input", "treatments", "safe_harbor") if key in keys}
    trees = {n: file for n, file in plan.columns.hierarchies.items() if n in leveled(plan)}
    with suppress(InputError):
        roles = Plan.from_dict(own | {"columns": keys["columns"] | {"hierarchies": trees}})
        yield open_source(table, roles, read=read)
