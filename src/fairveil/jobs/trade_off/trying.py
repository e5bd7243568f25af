"""Tries a plan under a dozen methods and levels, each as `release` would run and judge it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from fairveil.errors import GuaranteeError, InputError
from fairveil.jobs.releasing.evidence import examine, gather_evidence
from fairveil.jobs.trade_off.points import Point, Sample
from fairveil.jobs.trade_off.recommending import best_of
from fairveil.pipeline.checks import check_plan
from fairveil.pipeline.names import bind
from fairveil.pipeline.opening import open_source
from fairveil.pipeline.options import loss_options, options_of
from fairveil.pipeline.registry import DEFAULT_PRIVACY, method_class, methods_of, names_of
from fairveil.pipeline.related.opening import with_related
from fairveil.pipeline.source import Source
from fairveil.plan import Plan
from fairveil.plan.sharing import Sharing
from fairveil.privacy.risk import needed_class
from fairveil.search.candidates import NO_METHOD, Section
from fairveil.table.reading import Remembering, TableLike
from fairveil.table.reading.database import one_snapshot

_CRITERIA = ("l", "c", "t")
_K_FACTORS = (1, 2, 5)
_SIGNING = ("accept", "recipient", "purpose", "assessor")


def sections_of(plan: Plan) -> tuple[Section, Section]:
    keys = plan.to_dict()
    return keys.get("privacy", NO_METHOD), keys.get("fairness", NO_METHOD)


def common_to_all(plan: Plan) -> dict[str, Any]:
    """What the points hang on, besides their own two sections."""
    keys, (privacy, _) = _unsigned(plan).to_dict(), sections_of(plan)
    criteria = {key: privacy[key] for key in _CRITERIA if key in privacy}
    return keys | {"privacy": criteria, "fairness": None}


def privacy_under(plan: Plan, name: str) -> Section:
    """The plan's `[privacy]` for another method, with the options that this one takes too."""
    taken = options_of(method_class("privacy", plan.changed(privacy={"method": name})))
    own = {"k": _least_k(plan)} | sections_of(plan)[0]
    levels = {key: own[key] for key in ("k", *_CRITERIA) if key in own and key in taken}
    return {"method": name} | levels | loss_options(plan, name)


def fairness_under(plan: Plan, name: str) -> Section:
    own = sections_of(plan)[1]
    taken = options_of(method_class("fairness", plan.changed(fairness={"method": name})))
    kept = {key: own[key] for key in ("columns", "weight_column") if key in own and key in taken}
    return own if own["method"] == name else {"method": name} | kept


def trade_off(
    table: TableLike, plan: Plan, seed: int, known: Sequence[Point] = (), *, others: bool = True
) -> Iterator[Point]:
    """The plan's own point first, and then any `others`. None that is `known` is tried again."""
    if methods_of(plan).privacy.spends_budget:
        raise InputError("Choosing by looking at the original rows is outside ε.")
    read = Remembering()
    with one_snapshot():
        source = open_source(table, _unsigned(plan), read=read)
        # Read now, so that every point has the related tables as they were with the main one.
        with_related(source, table, read)
    points, (privacy, fairness) = list(known), sections_of(plan)

    def under(sections: tuple[Section, Section]) -> Source:
        changed = source.plan
        if sections != (privacy, fairness):
            mitigation = None if sections[1] == NO_METHOD else sections[1]
            changed = changed.changed(privacy=sections[0], fairness=mitigation)
            changed = bind(changed, list(source.table), ())
        check_plan(changed)
        # A related table's events are cut by the main table's k.
        return with_related(source.under(changed), table, read).sharing_digest(source)

    def tried(*wanted: tuple[Section, Section]) -> Iterator[Point]:
        for sections in wanted:
            if any((one.privacy, one.fairness) == sections for one in points):
                continue
            try:
                points.append(_point(under(sections), seed, *sections))
            except InputError:
                # A method that refuses this table must not end the rest. The plan's own may.
                if sections == (privacy, fairness):
                    raise
            else:
                yield points[-1]

    yield from tried((privacy, fairness))
    if not others:
        return
    # The mitigations are compared once, and only the best goes on to every method and level.
    hides = bool(plan.columns.quasi)
    main = privacy_under(plan, DEFAULT_PRIVACY) if hides and "k" not in privacy else privacy
    yield from tried(*((main, mitigation) for mitigation in _mitigations(plan)))
    if not hides:
        return
    compared = [one for one in points if one.privacy == main]
    chosen = best_of(compared).fairness if compared else fairness
    yield from tried(*((section, chosen) for section in _levels(plan, main)))


def _unsigned(plan: Plan) -> Plan:
    keys = plan.to_dict()
    for key in _SIGNING:
        keys.get("sharing", {}).pop(key, None)
    return Plan.from_dict(keys)


def _least_k(plan: Plan) -> int:
    """A threshold near 0 asks for classes that no table has."""
    sharing = plan.sharing or Sharing(access="public")
    return needed_class(sharing, max(plan.risk.threshold, 0.001))


def _mitigations(plan: Plan) -> Iterator[Section]:
    """None, and the quick ones that leave every quasi-identifier true."""
    if plan.target and plan.protected:
        yield NO_METHOD
        for name in names_of("fairness"):
            about = methods_of(plan.changed(fairness={"method": name})).fairness
            if about.stage in ("weigh", "relabel") and not (about.searches or about.slow):
                yield fairness_under(plan, name)


def _levels(plan: Plan, main: Section) -> Iterator[Section]:
    """The main method from the least k that the access allows, and each other at two levels."""
    least = _least_k(plan)
    usual = max(least, main["k"])
    yield from (main | {"k": k} for k in (least, *(usual * by for by in _K_FACTORS)))
    for name in names_of("privacy"):
        about = methods_of(plan.changed(privacy={"method": name})).privacy
        section = privacy_under(plan, name)
        as_strong = all(key in section for key in _CRITERIA if key in main)
        comparable = "k" in section and as_strong and not (about.slow or about.spends_budget)
        if name != main["method"] and comparable:
            yield from (section | {"k": usual * by} for by in _K_FACTORS[:2])


def _point(source: Source, seed: int, privacy: Section, fairness: Section) -> Point:
    made = None
    try:
        made, record = gather_evidence(source, seed)
        record = examine(record, made, made.published, made.published_related)
    except GuaranteeError as refusal:
        record = refusal.report._record
    return Point(privacy, fairness, record, Sample.of(made, record) if made else None)
